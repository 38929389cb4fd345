#!/bin/bash
# The first process of the guest: it runs a test's script, and turns the guest off.
#
# The script has cgroup v2, `rex` and the test binary `suites` on its PATH, and the functions below.
# `/tmp` is in memory, and `/mnt` is the test's sandbox on the host.

export PATH=/run/bin:/usr/sbin:/usr/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mountpoint -q /dev || mount -t devtmpfs devtmpfs /dev
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
for folder in /run /tmp /srv /var/lib/nfs; do mount -t tmpfs tmpfs $folder; done
mkdir -p /run/bin /run/lib/modules
ln -s /usr/lib/uml/modules/* /run/lib/modules/
ip link set lo up

for name in rex suites; do
    read -r program
    mkdir /run/$name
    mount -t hostfs -o "${program%/*}" none /run/$name
    ln -s "/run/$name/${program##*/}" /run/bin/$name
done </mnt/.guest/programs

# start_nfs   Serves /srv, and mounts it as /run/a and /run/b. The two share no cache and no locks, like two hosts.
start_nfs() {
    modprobe -d /run -a nfsd nfs nfsv4
    mount -t nfsd nfsd /proc/fs/nfsd
    mkdir /var/lib/nfs/v4recovery
    touch /var/lib/nfs/{etab,rmtab}
    rpcbind
    exportfs -o rw,no_root_squash,fsid=0,no_subtree_check 127.0.0.0/8:/srv
    echo 10 >/proc/fs/nfsd/nfsv4gracetime
    # Version 3 would bring its lock daemon, which grants no lock in its first minute.
    rpc.mountd --no-nfs-version 3 2>/dev/null
    rpc.nfsd --no-nfs-version 3 2
    # With one host name or one address, the server would take them for one client, and never tell one of the other's writes.
    mkdir /run/a /run/b
    on a mount -t nfs4 127.0.0.2:/ /run/a
    on b mount -t nfs4 127.0.0.3:/ /run/b
}

# on HOST COMMAND...   Runs a command on host a or b: under that host name, in its mount, with the store there.
on() {
    # shellcheck disable=SC2016
    REX_STORE=/run/$1/store unshare --uts --wd "/run/$1" sh -c 'hostname "$0" && exec "$@"' "$@"
}

# start_xfs   Mounts an empty file system that can clone files, as /run/xfs.
start_xfs() {
    modprobe -d /run -a loop xfs
    truncate -s 320M /mnt/.guest/xfs
    mkfs.xfs -q /mnt/.guest/xfs
    mkdir /run/xfs
    mount -o loop /mnt/.guest/xfs /run/xfs
}

# eventually COMMAND...   Waits until a command succeeds.
eventually() {
    for _ in {1..1800}; do
        "$@" && return
        sleep 0.05
    done
    return 1
}

export -f start_nfs on start_xfs eventually
cd /mnt || exit
# shellcheck disable=SC2016
bash -Eeuo pipefail -c 'trap '\''echo "line $LINENO failed: $BASH_COMMAND" >&2'\'' ERR; . .guest/script' \
    >.guest/stdout 2>.guest/stderr </dev/null
echo $? >.guest/status
sync -f /mnt
echo o >/proc/sysrq-trigger
sleep 60
