// Each step is a shell script that runs in a container. An edit here takes effect on the next run.
//
// The container has bash, coreutils, grep, sed, awk, gzip and tar. For more, name Debian packages
// on the next line, such as `seqkit samtools`, and run `rex setup workflow.rex` again.
// rex-packages:
import std.file (File);

/// The reads of a FASTA file that have at least `min_length` bases.
pub step keep_long (sample: String, min_length: i64, reads: File) -> File = {
    run = """
        awk -v least=\{min_length} '
            function flush() { if (name != "" && length(bases) >= least) print name "\n" bases }
            /^>/ { flush(); name = $0; bases = ""; next }
            { bases = bases $0 }
            END { flush() }
        ' \{reads} >\{sample}.long.fa
    """,
    out = "\{sample}.long.fa",
};

/// With no `out`, the result is what the script prints.
pub step count (reads: File) -> i64 = { run = """awk '/^>/ { n++ } END { print n + 0 }' \{reads}""" };

/// A list gives one word for each file.
pub step pool (files: List File) -> File = {
    cpus = 1,
    memory = "500M",
    run = """cat \{files} >pooled.fa""",
    out = "pooled.fa",
};
