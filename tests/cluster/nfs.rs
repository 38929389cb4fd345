//! The driver on one host and its agents on another, over real NFS. Slurm's commands are stand-ins here.

use libtest_mimic::Trial;

use crate::support::{Sandbox, guest, images, suite};

pub fn trials() -> Vec<Trial> {
    let trials =
        suite!("cluster::nfs": jobs_cross_hosts_and_outlive_their_driver, locks_of_one_host_are_refused);
    guest::needed(images::needed_with("native", trials))
}

fn output_of(script: &str) -> Vec<String> {
    images::built(&["base", "--provider", "native"]);
    let data = std::env::var_os("XDG_DATA_HOME")
        .map_or(std::env::home_dir().unwrap().join(".local/share"), Into::into);
    let sandbox = Sandbox::new();
    sandbox.write("sh.rex", include_str!("data/sh.rex"));
    let script = format!("data={data:?}\n{}\n{script}", include_str!("data/two-hosts.sh"));
    guest::run(&sandbox, &script).exits(0).stdout.lines().map(Into::into).collect()
}

/// Each job's input is the output of the one before, so each host must see at once what the other has written.
fn jobs_cross_hosts_and_outlive_their_driver() {
    let script = r#"
        workflow 'get_string (foldl (\file n -> S.file "echo $(cat $0)x > $1" file) (put_string "") [1, 2, 3, 4])'
        at a rex run /tmp/main.rex

        workflow 'S.small "touch /tmp/gate; until [ -s /tmp/go ]; do sleep 0.2; done; cat /tmp/go"'
        at a sh -c 'echo $$ > /tmp/pid; exec rex run /tmp/main.rex' &
        eventually sh -c 'find /tmp/scratch -name gate | grep . > /tmp/gate'
        kill -KILL $(cat /tmp/pid); wait $! || true
        at a rex run /tmp/main.rex 2> /tmp/stderr &
        eventually grep -qs 'left running' /tmp/stderr
        echo kept > "$(dirname "$(cat /tmp/gate)")/go"
        wait $!
        wc -l < /tmp/submissions"#;
    assert_eq!(output_of(script), [r#""xxxx\n""#, r#""kept\n""#, "2"]);
}

fn locks_of_one_host_are_refused() {
    let script = r#"
        mkdir /run/c; (cd /; unshare --uts sh -c 'hostname c; modprobe -d /run nfsv3; mount -t nfs -o vers=3,nolock 127.0.0.4:/srv /run/c')
        refusal() { ! "$@" 2> /tmp/stderr && grep -o -m1 "$words" /tmp/stderr; }
        workflow 'S.small "true"'
        words='is mounted with nolock' refusal at c rex run /tmp/main.rex
        echo c > /tmp/node
        words='on c, .* does not share its locks' refusal at a rex run /tmp/main.rex

        # Such a host takes a live process elsewhere for dead, and must not remove its files.
        mkfifo /tmp/pipe
        at a rex store import /tmp/pipe > /tmp/hash &
        exec 3> /tmp/pipe
        head -c 1000000 /dev/zero >&3
        eventually sh -c 'find /srv/store/.rex/tmp -type f | grep -q .'
        words='may be using it' refusal at c rex store gc --older-than 0 3>&-
        exec 3>&-; wait $!
        at c rex store gc --older-than 1d > /dev/null
        at c rex store cat $(cat /tmp/hash) | wc -c"#;
    let on_node = "on c, the file system of the store /run/shared/store does not share its locks";
    assert_eq!(output_of(script), ["is mounted with nolock", on_node, "may be using it", "1000000"]);
}
