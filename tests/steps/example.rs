//! `examples/variant-calling`, on real programs and simulated reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use libtest_mimic::Trial;

use super::reruns::jobs;
use crate::software::Home;
use crate::support::{Outcome, REX, Sandbox, images, repository, suite};

pub fn trials() -> Vec<Trial> {
    suite!["steps::example": variants_are_called, the_pipeline_is_short]
}

const EXAMPLE: &str = "examples/variant-calling";
const INPUTS: [&str; 4] = ["--input", "sheet=@data/samples.csv", "--input", "fasta=@data/ref.fa"];

fn the_pipeline_is_short() {
    let lines = |file| fs::read_to_string(repository(EXAMPLE).join(file)).unwrap().lines().count();
    assert!(lines("variants.rex") + lines("tools/ngs.rex") <= 80);
}

fn variants_are_called() {
    let sandbox = Sandbox::new();
    // A copy, since `rex setup` writes a lock beside the tools.
    let example = sandbox.path("example");
    Outcome::of(sandbox.command("cp").arg("-R").arg(repository(EXAMPLE)).arg(&example)).exits(0);
    let rex = |command: &str, arguments: &[&str]| {
        let mut rex = sandbox.command(REX);
        rex.arg(command).arg(example.join("variants.rex")).args(arguments);
        Outcome::of(&mut rex).exits(0)
    };
    let run = |more: &[&str]| rex("run", &[&INPUTS, more, &["--progress", "json"]].concat());
    let read = |path: &str| fs::read_to_string(sandbox.path(path)).unwrap();
    Outcome::of(sandbox.command(example.join("make-data")).arg("data")).exits(0);
    rex("setup", &[]);
    run(&["--out", "results"]);

    let listing =
        Outcome::of(&mut sandbox.shell("cd results; LC_ALL=C ls . samples samples/B")).exits(0).stdout;
    let expected = ".: genotypes.png joint.tsv joint.vcf.gz multiqc_report.html samples \
        samples: A B C samples/B: B.bam B.bam.bai B.stats B.vcf.gz qc";
    assert_eq!(Vec::from_iter(listing.split_whitespace()).join(" "), expected);
    let report = read("results/multiqc_report.html");
    for lane in ["A_L001", "B_L001", "B_L002", "C_L001"] {
        assert!(report.contains(lane), "{lane}");
    }
    assert!(!report.contains("D_L001"));
    for (column, sample) in ["A", "B", "C"].into_iter().enumerate() {
        let (called, truth) =
            (called(&read("results/joint.tsv"), column), truth(&read(&format!("data/truth_{sample}.txt"))));
        let right = called.intersection(&truth).count();
        // At a depth of 8, some variants on one chromosome of the two are covered too thinly to be called.
        assert!(right * 100 >= truth.len() * 85, "{sample}: {right} of {} found", truth.len());
        assert!(right * 100 >= called.len() * 97, "{sample}: {right} of {} are true", called.len());
    }

    // The run's report has the version of each program that the scripts name, as the lock has it.
    sandbox.rex(&["report", "--out", "run.html"]).exits(0);
    let lock = read("example/tools/rex.lock");
    let version = lock.split("\"bwa\": \"").nth(1).unwrap().split('"').next().unwrap();
    let package = format!(r#"{{"name":"bwa","version":"{version}","source":"Debian","is_named":true}}"#);
    assert!(read("run.html").contains(&package), "{package}");

    let stricter = run(&["--input", "mapq=30"]);
    let failure = &stricter.json()["Ok"]["samples"]["D"]["Err"];
    assert!(failure["message"].as_str().unwrap().contains("D_L001_R1.fastq.gz"), "{failure}");
    let mut not_cached = BTreeMap::new();
    for job in jobs(&stricter).iter().filter(|job| job["outcome"] != "cached") {
        *not_cached
            .entry(format!("{} {}", job["outcome"].as_str().unwrap(), job["function"].as_str().unwrap()))
            .or_insert(0) += 1;
    }
    // The table is made from the joint calls, whose header holds the new command.
    assert_eq!(
        not_cached,
        [("failed trim", 1), ("ran call", 4), ("ran table", 1)]
            .map(|(job, count)| (job.to_owned(), count))
            .into()
    );

    if images::has_provider("native") {
        rex("pack", &["study.rexpack"]);
        assert!(table_from_pack(&sandbox) == read("results/joint.tsv"), "the pack gave other calls");
    }
}

/// Carries the pack and the data from the default provider, which is Docker if that is here, to a stranger.
fn table_from_pack(author: &Sandbox) -> String {
    let reader = Home::air_gapped();
    for name in ["study.rexpack", "data"] {
        fs::rename(author.path(name), reader.sandbox.path(name)).unwrap();
    }
    reader.rex(&["setup", "study.rexpack"]).exits(0);
    reader.rex(&[&["run", "study/variants.rex", "--out", "results"][..], &INPUTS].concat()).exits(0);
    fs::read_to_string(reader.sandbox.path("results/joint.tsv")).unwrap()
}

/// The chromosome, the position and the new base of each.
type Substitutions = BTreeSet<[String; 3]>;

fn called(table: &str, sample: usize) -> Substitutions {
    let rows = table.lines().skip(1).map(|line| Vec::from_iter(line.split('\t')));
    let rows = rows.filter(|row| row[2].len() == 1 && row[3].len() == 1 && row[5 + sample].contains('1'));
    rows.map(|row| [row[0], row[1], row[3]].map(Into::into)).collect()
}

/// wgsim writes `-` for the missing side of an insertion or a deletion, and one letter for the two bases of a heterozygote.
fn truth(list: &str) -> Substitutions {
    const PAIRS: [(&str, &str); 6] =
        [("M", "AC"), ("R", "AG"), ("W", "AT"), ("S", "CG"), ("Y", "CT"), ("K", "GT")];
    let rows = list.lines().map(|line| Vec::from_iter(line.split('\t')));
    let substitution = |row: Vec<&str>| {
        let bases = PAIRS.iter().find(|(letter, _)| *letter == row[3]).map_or(row[3], |(_, pair)| pair);
        [row[0].into(), row[1].into(), bases.replace(row[2], "")]
    };
    rows.filter(|row| row[2] != "-" && row[3] != "-").map(substitution).collect()
}
