//! How the binary is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The table of addresses that each start must adjust shrinks to a fiftieth, and a container starts rex twice.
    // The musl that comes with Rust reads this form. Another C library may not.
    if std::env::var("TARGET").is_ok_and(|target| target == "x86_64-unknown-linux-musl") {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
