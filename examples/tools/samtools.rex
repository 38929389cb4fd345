#!/usr/bin/env -S rex --rex-tool
// rex-packages: samtools
import std.file (File);
import std.text (stem);

/// Alignments in coordinate order, with their index.
pub type Indexed = { bam: File, bai: File };

/// Sorts a SAM or BAM file by coordinate, and indexes it.
pub step sort (alignments: File) -> Indexed =
    let name = "\{stem alignments.name}.sorted.bam"
    in {
        run = """
            samtools sort -o ./\{name} \{alignments}
            samtools index ./\{name}
        """,
        out = { bam = name, bai = "\{name}.bai" },
    };

/// How many reads overlap a region, such as `"chr1"` or `"chr1:100-200"`.
pub step count (reads: Indexed, region: String) -> i64 = {
    // The files of a record share a folder, so samtools finds the index.
    run = """samtools view -c \{reads.bam} \{region}""",
};

/// The summary that `samtools flagstat` prints.
pub step flagstat (alignments: File) -> String = { run = """samtools flagstat \{alignments}""" };
