//! The trials that every bundled tool must pass.

use std::collections::BTreeSet;
use std::process::Command;

use rex_lang::host::Type;
use serde_json::{Value, json};

use super::walk::Walk;
use super::{Bench, interface, manifest_of, ok, piped};
use crate::support::{Outcome, peer, repository};

pub fn covers_every_variant(bench: &Bench, calls: Vec<(&str, Value)>) {
    let interface = interface(bench.tool);
    let mut walk = Walk::new(&interface, &|_| Value::Null);
    for (function, arguments) in calls {
        walk.arguments(function, arguments);
    }
    let mut all: BTreeSet<_> = interface.functions.iter().map(|function| function.name.to_string()).collect();
    interface
        .functions
        .iter()
        .flat_map(|it| &it.params)
        .for_each(|param| walk.reachable(&param.ty, &mut all));
    let missing: Vec<_> = all.difference(&walk.met).collect();
    assert!(missing.is_empty(), "no case uses {missing:?}");
}

pub fn matches_its_sheet(bench: &Bench) {
    let mut check = Command::new("python3");
    check.current_dir(repository("tests/tools/sheets")).args([
        "apisheet",
        "check",
        &format!("{}.rex", bench.tool),
    ]);
    piped(&mut check, &manifest_of(bench.tool)).exits(0);
}

/// A variant without arguments may go without docs, since a keyword often says it all.
pub fn is_documented(bench: &Bench) {
    let interface = interface(bench.tool);
    let mut items = vec![(interface.name.to_string(), &interface.docs)];
    items.extend(interface.functions.iter().map(|function| (function.name.to_string(), &function.docs)));
    for adt in &interface.adts {
        let name = &adt.name.name;
        items.push((name.to_string(), &adt.docs));
        for variant in &adt.variants {
            match &variant.args[..] {
                [] => {}
                [Type::Record(fields)] => {
                    items.extend(fields.iter().map(|it| (format!("{name}.{}", it.name), &it.docs)))
                }
                _ if adt.variants.len() > 1 => {
                    items.push((format!("{name}.{}", variant.name), &variant.docs))
                }
                _ => {}
            }
        }
    }
    let missing: Vec<_> = items.iter().filter(|(_, docs)| docs.is_empty()).map(|(name, _)| name).collect();
    assert!(missing.is_empty(), "no docs on {missing:?}");
}

pub fn runs_under_the_peer(bench: &Bench) {
    let direct = bench.call("version", json!({}));
    bench.sandbox.write("main.rex", format!("import tools.{} as T; T.version", bench.tool));
    let hosted = Outcome::of(bench.sandbox.command(peer::binary("rex")).args(["run", "main.rex"]));
    assert_eq!(ok(hosted.exits(0).json()), ok(direct));
}
