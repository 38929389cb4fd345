import std.file (File);
import std.list (group_by);
import std.result (Failure, collect, to_option);
import tools.ngs as N;

type Row = { sample: String, lane: String, fastq_1: File, fastq_2: File };
type Sample = { bam: N.Bam, vcf: File, qc: List File };
type Results = {
    samples: Dict (Result Sample Failure),
    joint: File,
    tsv: File,
    plot: File,
    report: Result File Failure,
};

fn sample (ref: N.Reference, mapq: i64, name: String, rows: List Row) -> Result Sample Failure =
    let lanes <- rows |> map (\row -> N.trim "\{name}_\{row.lane}" row.fastq_1 row.fastq_2) |> collect,
        bams <- lanes |> map (\lane -> N.align ref name lane.r1 lane.r2) |> collect,
        bam <- N.merge name bams,
        vcf <- N.call ref name mapq [bam]
    in Ok { bam, vcf, qc = bind (.qc) lanes };

/// Calls variants in each sample of a sheet, and then in all that succeeded together.
fn main (sheet: List Row, fasta: File, mapq: i64 = 20) -> Result Results Failure =
    let ref <- N.index fasta,
        samples = sheet |> group_by (.sample) |> dict_map (\(name, rows) -> (name, sample ref mapq name rows)),
        good = samples |> filter_map to_option |> dict_values,
        report = N.report (bind (.qc) good + map (.bam.stats) good),
        joint <- N.call ref "joint" mapq (map (.bam) good),
        { tsv, plot } <- N.table joint
    in Ok { samples, joint, tsv, plot, report };
