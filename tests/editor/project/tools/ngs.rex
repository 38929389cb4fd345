// rex-packages: bwa samtools
import ./_names (stem_of);
import std.file (File);

/// A genome, with what bwa needs.
pub type Reference = { fasta: File, indexes: List File };
pub type Bam = { file: File, index: File };

pub step index (fasta: File) -> Reference = {
    run = """cp \{fasta} ref.fa; bwa index ref.fa""",
    out = { fasta = "ref.fa", indexes = "ref.fa.*" },
};

/// Aligns one lane.
pub step align (ref: Reference, sample: String, reads: File) -> Bam = {
    cpus = 8, memory = "6G",
    run = """
        bwa mem -t $REX_CPUS \{ref.fasta} \{reads} |
            samtools sort --write-index -o \{stem_of sample}.bam -
    """,
    out = { file = "\{stem_of sample}.bam", index = "*.csi" },
};
