//! Compiles the seccomp filters of the native provider, from the allow-list that runc is given.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use seccompiler::{BpfProgram, TargetArch, compile_from_json, sock_filter};
use serde_json::{Value, json};

const POLICY: &str = "../../policies/seccomp.json";
const EPERM: u32 = 1;
const ENOSYS: u32 = 38;
const RETURN_ALLOW: u32 = 0x7fff_0000;
const RETURN_ERRNO: u32 = 0x0005_0000;
/// Each of seccompiler's programs checks the architecture and loads the call's number, and then has its rules.
const FIRST_RULE: usize = 4;

/// Not on the allow-list either. They are named only to give the error that Docker gives.
const PRIVILEGED: [&str; 16] = [
    "unshare",
    "setns",
    "mount",
    "umount2",
    "pivot_root",
    "chroot",
    "keyctl",
    "add_key",
    "request_key",
    "bpf",
    "perf_event_open",
    "userfaultfd",
    "sethostname",
    "io_uring_setup",
    "io_uring_enter",
    "io_uring_register",
];

fn main() {
    println!("cargo::rerun-if-changed={POLICY}");
    let arch = TargetArch::try_from(&*env::var("CARGO_CFG_TARGET_ARCH").unwrap()).unwrap();
    let policy: Value = serde_json::from_str(&fs::read_to_string(POLICY).unwrap()).unwrap();
    let compile = |rules: Vec<Value>, on_match: Value, otherwise: Value| {
        let filter =
            json!({ "it": { "match_action": on_match, "mismatch_action": otherwise, "filter": rules } });
        compile_from_json(filter.to_string().as_bytes(), arch)
            .map(|mut filters| filters.remove("it").unwrap())
    };
    let allow = |rules| compile(rules, json!("allow"), json!({ "errno": ENOSYS }));
    let forbid = |rules| compile(rules, json!({ "errno": EPERM }), json!("allow")).unwrap();

    let mut allowed = allowed_rules(&policy);
    // The list serves every architecture, and each has only some of the calls.
    allowed.retain(|rule| allow(vec![rule.clone()]).is_ok());
    let (conditional, plain): (Vec<_>, Vec<_>) =
        allowed.into_iter().partition(|rule| rule["args"].is_array());
    let number_of = |rule| allow(vec![rule]).unwrap()[FIRST_RULE].k;
    let plain = plain.into_iter().map(number_of).collect();
    let privileged = PRIVILEGED.map(|name| number_of(json!({ "syscall": name }))).into();
    let ranges =
        [answer_ranges(plain, RETURN_ALLOW), answer_ranges(privileged, RETURN_ERRNO | EPERM)].concat();
    let mut allowed = allow(conditional).unwrap();
    allowed.splice(FIRST_RULE..FIRST_RULE, ranges);

    // Without a network namespace, any socket that can be given an address could reach the host's. A pair of
    // connected stream sockets cannot. Type 2 is SOCK_DGRAM, and 3 is SOCK_RAW, which Linux takes to mean the same.
    let by_type = |kind| json!({ "syscall": "socketpair", "args": [{ "index": 1, "type": "dword", "op": { "masked_eq": 15 }, "val": kind }] });
    let sockets = ["socket", "bind", "connect", "listen"].map(|name| json!({ "syscall": name }));
    let without_network = sockets.into_iter().chain([by_type(2), by_type(3)]);

    let filters = [("ALLOWED", allowed), ("WITHOUT_NETWORK", forbid(without_network.collect()))];
    let source: String = filters.iter().map(|(name, program)| constant(name, program)).collect();
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("filters.rs"), source).unwrap();
}

/// Gives these calls one answer, by ranges of their numbers.
///
/// seccompiler spends five instructions on each call, which the kernel would take 1 ms to load for every job.
fn answer_ranges(mut numbers: Vec<u32>, answer: u32) -> BpfProgram {
    const IF_AT_LEAST: u16 = 0x35;
    const IF_ABOVE: u16 = 0x25;
    const RETURN: u16 = 0x06;
    numbers.sort_unstable();
    // `jt` and `jf` are how many instructions to skip if the test is true, and if it is false.
    let answer_range = |range: &[u32]| {
        [
            sock_filter { code: IF_AT_LEAST, k: range[0], jt: 0, jf: 2 },
            sock_filter { code: IF_ABOVE, k: range[range.len() - 1], jt: 1, jf: 0 },
            sock_filter { code: RETURN, k: answer, jt: 0, jf: 0 },
        ]
    };
    numbers.chunk_by(|one, next| one + 1 == *next).flat_map(answer_range).collect()
}

/// The allowing rules of an OCI profile, in seccompiler's form.
fn allowed_rules(policy: &Value) -> Vec<Value> {
    let mut rules = Vec::new();
    let mut unconditional = BTreeSet::new();
    for group in policy["syscalls"].as_array().unwrap().iter().filter(|it| it["action"] == "SCMP_ACT_ALLOW") {
        let conditions = group["args"].as_array().map(|all| all.iter().map(condition).collect::<Vec<_>>());
        for name in group["names"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
            assert!(!PRIVILEGED.contains(&name), "{name} must not be allowed");
            match &conditions {
                Some(conditions) => rules.push(json!({ "syscall": name, "args": conditions })),
                None => assert!(unconditional.insert(name), "{name} is listed twice"),
            }
        }
    }
    rules.extend(unconditional.into_iter().map(|name| json!({ "syscall": name })));
    rules
}

/// Every argument that the list tests is a 32-bit number, whose upper half the kernel ignores.
fn condition(oci: &Value) -> Value {
    let (operator, value) = match oci["op"].as_str().unwrap() {
        "SCMP_CMP_EQ" => (json!("eq"), &oci["value"]),
        "SCMP_CMP_MASKED_EQ" => (json!({ "masked_eq": oci["value"] }), &oci["valueTwo"]),
        other => panic!("{other} is not handled"),
    };
    json!({ "index": oci["index"], "type": "dword", "op": operator, "val": value })
}

fn constant(name: &str, program: &BpfProgram) -> String {
    let mut source = format!("const {name}: &[sock_filter] = &[\n");
    for step in program {
        writeln!(
            source,
            "sock_filter {{ code: {}, jt: {}, jf: {}, k: {} }},",
            step.code, step.jt, step.jf, step.k
        )
        .unwrap();
    }
    source + "];\n"
}
