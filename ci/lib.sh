# shellcheck shell=bash
# What the scripts in ci/ share. Each `need_` function installs only what is missing, and says so first.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
export REX_PEER_DIR=${REX_PEER_DIR:-$CARGO_TARGET_DIR/peer/bin}

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }

# need_packages COMMAND:PACKAGE...   The Debian package of each command that is missing.
need_packages() {
    local pair missing=() root=()
    for pair; do has "${pair%:*}" || missing+=("${pair#*:}"); done
    ((${#missing[@]})) || return 0
    has apt-get || die "install the equivalents of these Debian packages, then run this again: ${missing[*]}"
    ((EUID == 0)) || root=(sudo)
    say "Installing with apt-get: ${missing[*]}"
    "${root[@]}" apt-get update -qq >&2
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# need_venv NAME   The Python packages of ci/NAME.txt, in $CARGO_TARGET_DIR/NAME.
need_venv() {
    local wanted=ci/$1.txt venv=$CARGO_TARGET_DIR/$1
    need_packages python3:python3
    cmp -s "$wanted" "$venv/installed.txt" && return
    python3 -c 'import ensurepip' 2>/dev/null || need_packages ensurepip:python3-venv
    say "Installing with pip, in $venv: $(xargs <"$wanted")"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --requirement "$wanted" >&2
    cp "$wanted" "$venv/installed.txt"
}

# Exports CARGO_BUILD_TARGET: a static target for this machine's processor.
need_rust() {
    has cargo || die "Rust is not installed; get it from https://rustup.rs"
    need_packages cc:build-essential musl-gcc:musl-tools
    local host musl
    host=$(rustc --print host-tuple)
    musl=${host%%-*}-unknown-linux-musl
    export CARGO_BUILD_TARGET=$musl
    [[ -d $(rustc --print target-libdir --target "$musl") ]] && return
    say "Installing with rustup: $musl"
    rustup target add "$musl" >&2 && return
    say "rustup cannot add $musl, so this build links glibc statically: it works alike, but is not for release"
    export CARGO_BUILD_TARGET=$host
    host=${host^^}
    export "CARGO_TARGET_${host//-/_}_RUSTFLAGS=-C target-feature=+crt-static"
}

# Builds the release binary, and sets REX_BINARY to it.
build_rex() {
    need_rust
    say "Building rex"
    cargo build --release --locked --bin rex
    export REX_BINARY=$CARGO_TARGET_DIR/$CARGO_BUILD_TARGET/release/rex
}

# The rex 4.0.0 crate, and a tool built on its SDK, in REX_PEER_DIR.
need_peer() {
    local install=(cargo install --quiet --root "${REX_PEER_DIR%/bin}" --target "$(rustc --print host-tuple)")
    local build=$CARGO_TARGET_DIR/peer-build
    if [[ ! -x $REX_PEER_DIR/rex ]]; then
        say "Installing rex 4.0.0, to compare with, in $REX_PEER_DIR (several minutes, once)"
        "${install[@]}" --target-dir "$build" rex@4.0.0
    fi
    if [[ ! -x $REX_PEER_DIR/rex-tool-baseline ]]; then
        say "Installing ci/baseline-tool in $REX_PEER_DIR"
        "${install[@]}" --target-dir "$build" --path ci/baseline-tool
    fi
}
