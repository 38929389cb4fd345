//! Compiles the seccomp filters of the native provider, from the allow-list that runc is given.

use std::collections::{BTreeMap, BTreeSet};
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
    let plain = plain.into_iter().map(|rule| (number_of(rule), RETURN_ALLOW));
    let privileged = PRIVILEGED.map(|name| (number_of(json!({ "syscall": name })), RETURN_ERRNO | EPERM));
    let ranges = ranges(&plain.chain(privileged).collect());
    let mut allowed = allow(conditional).unwrap();
    allowed.splice(FIRST_RULE..FIRST_RULE, search(&ranges, 0));

    // Without a network namespace, any socket that can be given an address could reach the host's. A pair of
    // connected stream sockets cannot. Type 2 is SOCK_DGRAM, and 3 is SOCK_RAW, which Linux takes to mean the same.
    let by_type = |kind| json!({ "syscall": "socketpair", "args": [{ "index": 1, "type": "dword", "op": { "masked_eq": 15 }, "val": kind }] });
    let sockets = ["socket", "bind", "connect", "listen"].map(|name| json!({ "syscall": name }));
    let without_network = sockets.into_iter().chain([by_type(2), by_type(3)]);

    let filters = [("ALLOWED", allowed), ("WITHOUT_NETWORK", forbid(without_network.collect()))];
    let source: String = filters.iter().map(|(name, program)| constant(name, program)).collect();
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("filters.rs"), source).unwrap();
}

/// The calls from one number up to the next range's. Those with no answer go on to the rules that follow.
struct Range {
    first: u32,
    answer: Option<u32>,
}

/// Divides all numbers into ranges whose calls have one answer.
fn ranges(answers: &BTreeMap<u32, u32>) -> Vec<Range> {
    let past_all = answers.keys().max().unwrap() + 1;
    let mut ranges: Vec<_> =
        (0..=past_all).map(|first| Range { first, answer: answers.get(&first).copied() }).collect();
    ranges.dedup_by_key(|range| range.answer);
    ranges
}

/// A binary search for a call's range. `later` is how many instructions lie between its end and the rules.
///
/// seccompiler tests each call in turn, in five instructions. The kernel would take 1 ms to load that for every job,
/// since it compiles the filter and then tries it on every number.
fn search(ranges: &[Range], later: usize) -> BpfProgram {
    const JUMP: u16 = 0x05;
    const RETURN: u16 = 0x06;
    const IF_AT_LEAST: u16 = 0x35;
    // `jt` and `jf` are how many instructions to skip if the test is true, and if it is false.
    let instruction = |code, k, jt| vec![sock_filter { code, k, jt, jf: 0 }];
    if let [only] = ranges {
        return only
            .answer
            .map_or(instruction(JUMP, later as u32, 0), |answer| instruction(RETURN, answer, 0));
    }
    let (lower, upper) = ranges.split_at(ranges.len() / 2);
    let above = search(upper, later);
    let below = search(lower, later + above.len());
    [instruction(IF_AT_LEAST, upper[0].first, below.len().try_into().unwrap()), below, above].concat()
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
