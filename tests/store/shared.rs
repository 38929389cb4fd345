//! One store on NFS, used from two hosts, and one on a file system that clones.

use libtest_mimic::Trial;

use crate::support::{Sandbox, guest, suite};

pub fn trials() -> Vec<Trial> {
    guest::needed(suite!("store::guest":
        each_host_sees_at_once_what_the_other_did,
        gc_spares_what_a_live_process_on_another_host_uses,
        a_key_is_locked_on_all_hosts,
        two_hosts_import_and_export_beside_gc,
        nothing_is_read_twice_over_nfs,
        files_are_cloned_where_they_can_be,
    ))
}

#[track_caller]
fn output_of(script: &str) -> Vec<String> {
    let helpers = r#"
        probe() { on "$1" suites --store-probe "${@:2}"; }
        fails() { if "$@" >/dev/null 2>&1; then return 1; fi; }
        hash_of() { rex --store-path /tmp/scratch store import "$1"; }
        # How many whole MiB a command reads or writes: `moved rchar COMMAND...`.
        moved() { ("${@:2}" >/dev/null; awk -v key="$1:" '$1 == key { print int($2 / 1048576) }' /proc/$BASHPID/io); }"#;
    guest::run(&Sandbox::new(), &format!("{helpers}\n{script}"))
        .exits(0)
        .stdout
        .lines()
        .map(Into::into)
        .collect()
}

/// Each step follows a look that leaves the opposite answer in the client's cache.
fn each_host_sees_at_once_what_the_other_did() {
    let script = r#"
        start_nfs
        echo first >/tmp/first; echo second >/tmp/second
        first=$(hash_of /tmp/first) second=$(hash_of /tmp/second)
        fails on b rex store cat $first
        on a rex store import /tmp/first >/dev/null
        on b rex store cat $first
        fails on b rex store cat $second
        fails on b rex store cat ${second:0:8}
        on a rex store import /tmp/second >/dev/null
        on b rex store cat ${second:0:8}
        probe b get; probe a put one; probe b get; probe a put two; probe b get

        on b rex store pin; on b rex store gc --older-than 1d >/dev/null
        on a rex store pin $first
        on b rex store gc --older-than 0 | cut -d' ' -f1-3
        probe a get
        on a rex store import /tmp/second >/dev/null
        on b rex store cat $first; on b rex store cat $second

        # The name is gone, but the file lives on under a link, as an input of a job does.
        on a ln store/$second link; on a stat store/$second >/dev/null
        on b rex store gc --older-than 0 >/dev/null
        on a rex store import /tmp/second >/dev/null
        cat /srv/store/$second"#;
    assert_eq!(
        output_of(script),
        ["first", "second", "miss", "one", "two", "removed 3 objects,", "miss", "first", "second", "second"]
    );
}

fn gc_spares_what_a_live_process_on_another_host_uses() {
    let script = r#"
        start_nfs
        echo used >/tmp/used; echo unused >/tmp/unused
        used=$(on a rex store import /tmp/used) unused=$(on a rex store import /tmp/unused)
        touch -d '2 days ago' /srv/store/$used /srv/store/$unused
        on b rex store gc --older-than 1d --dry-run | tail -1 | cut -d' ' -f1-4

        # Host b has both old times in its cache when host a imports one of the objects again.
        on b stat store/$used store/$unused >/dev/null
        on a rex store import /tmp/used >/dev/null
        on b rex store gc --older-than 1d | cut -d' ' -f1-3
        cat /srv/store/$used

        mkfifo /tmp/pipe
        on a rex store import /tmp/pipe >/tmp/hash &
        exec 3>/tmp/pipe
        head -c 1000000 /dev/zero >&3
        eventually sh -c 'find /srv/store/.rex/tmp -type f | grep -q .'
        on b rex store import /tmp/unused >/dev/null
        on b rex store gc --older-than 0 >/dev/null
        exec 3>&-; wait $!
        on b rex store cat $(cat /tmp/hash) | wc -c
        cat /srv/store/$unused

        on a rex store import /tmp/pipe &
        exec 3>/tmp/pipe
        head -c 1000000 /dev/urandom >&3
        eventually sh -c 'find /srv/store/.rex/tmp -type f | grep -q .'
        read -r pid host </srv/store/.rex/leases/[0-9]*; echo $host
        kill -KILL $pid; wait $! || true
        swept() { on b rex store gc --older-than 0 >/dev/null && [[ -z $(ls /srv/store) ]]; }
        eventually swept
        eventually sh -c '! find /srv/store/.rex/tmp /srv/store/.rex/leases -mindepth 1 | grep -q .'"#;
    assert_eq!(
        output_of(script),
        ["would remove 2 objects,", "removed 1 object,", "used", "1000000", "unused", "a"]
    );
}

fn a_key_is_locked_on_all_hosts() {
    let script = r#"
        start_nfs
        probe b try-lock; probe a try-lock
        mkfifo /tmp/pipe
        probe a lock </tmp/pipe >/tmp/holder &
        exec 3>/tmp/pipe
        eventually grep -qs locked /tmp/holder
        read -r _ _ pid </tmp/holder
        probe b try-lock; probe a try-lock
        on b rex store gc --older-than 0 >/dev/null
        probe b try-lock

        probe b lock </dev/null >/tmp/waiter 3>&- &
        eventually grep -qs waiting /tmp/waiter
        kill -KILL $pid; wait $!
        sed "s/process $pid/process PID/; s/by .*//" /tmp/waiter
        probe a try-lock"#;
    let waited = "waiting for process PID on a, which is running the same job";
    assert_eq!(output_of(script), ["taken", "taken", "held", "held", "held", waited, "locked ", "taken"]);
}

fn two_hosts_import_and_export_beside_gc() {
    let script = r#"
        start_nfs
        for host in a b; do
            mkdir -p /tmp/$host/sub /tmp/$host/empty
            for i in {1..10}; do echo $i >/tmp/$host/$i; echo $host$i >/tmp/$host/sub/$i; done
        done
        work() {
            for round in {1..4}; do
                tree=$(on $1 rex store import /tmp/$1 --pin)
                on $2 rex store export $tree out-$1
                on $2 rm out-$1/1
                on $1 rex store export $tree out-$1
                diff -r /tmp/$1 /srv/out-$1
                on $2 rm -r out-$1
                on $2 rex store unpin $tree
            done
        }
        collect() { until [[ -e /tmp/done ]]; do on $1 rex store gc --older-than 0 >/dev/null; done; }
        collect a & first=$!; collect b & second=$!
        work a b & third=$!; work b a
        wait $third; touch /tmp/done; wait $first; wait $second
        on a rex store verify | cut -d' ' -f1
        ls -A /srv"#;
    assert_eq!(output_of(script), ["verified", "store"]);
}

fn nothing_is_read_twice_over_nfs() {
    let script = r#"
        start_nfs
        head -c 20M /dev/urandom >/srv/input
        moved rchar on a rex store import input
        moved rchar on a rex store import input
        before=$(on a rex store import input)

        touch -r /srv/input /tmp/time
        printf edited | on b dd of=input bs=1 seek=5000 conv=notrunc status=none
        on b touch -r /tmp/time input
        after=$(on a rex store import input)
        [[ $after != $before && $after == $(hash_of /srv/input) ]]

        printf damage | on b dd of=store/$after bs=1 seek=5000 conv=notrunc status=none
        on a rex store import input >/dev/null
        cmp /srv/input /srv/store/$after"#;
    assert_eq!(output_of(script), ["20", "0"]);
}

fn files_are_cloned_where_they_can_be() {
    let script = r#"
        start_xfs; cd /run/xfs; export REX_STORE=$PWD/store
        head -c 20M /dev/urandom >input
        echo 'fn main (file: Hash) -> Hash = file;' >same.rex
        moved wchar rex store import input
        moved rchar rex run same.rex --input file=@input --out out
        cmp input out/result.bin

        hash=$(rex store import input)
        echo edited >>out/result.bin; echo edited >>input
        rex store verify | cut -d' ' -f1
        printf damage | dd of=store/$hash bs=1 seek=5000 conv=notrunc status=none
        fails rex store export $hash copy
        [[ ! -e copy ]]"#;
    assert_eq!(output_of(script), ["0", "0", "verified"]);
}
