// rex-packages: bcftools bwa fastp fastqc multiqc r-cran-ggplot2 samtools
import std.file (File);

pub type Reference = { fasta: File, indexes: List File };
pub type Bam = { file: File, index: File, stats: File };

pub step index (fasta: File) -> Reference = {
    run = """cp \{fasta} ref.fa; bwa index ref.fa; samtools faidx ref.fa""",
    out = { fasta = "ref.fa", indexes = "ref.fa.*" },
};

pub step trim (id: String, r1: File, r2: File) -> { r1: File, r2: File, qc: List File } = {
    run = """
        fastp -l 30 -i \{r1} -I \{r2} -o \{id}.fq.gz -O \{id}.2.fq.gz -j \{id}.fastp.json
        fastqc \{id}.fq.gz
    """,
    out = { r1 = "\{id}.fq.gz", r2 = "\{id}.2.fq.gz", qc = "*.{json,zip}" },
};

/// Aligns one lane, in coordinate order. `-K` makes the result the same for any number of CPUs.
pub step align (ref: Reference, sample: String, r1: File, r2: File) -> File = {
    cpus = 2, memory = "2G", time = "12h",
    run = """
        bwa mem -t $REX_CPUS -K 100000000 -R '@RG\tID:\{r1.name}\tSM:\{sample}\tPL:ILLUMINA' \{ref.fasta} \{r1} \{r2} |
            samtools sort -@ $REX_CPUS -o lane.bam -
    """,
    out = "lane.bam",
};

pub step merge (id: String, lanes: List File) -> Bam = {
    run = """samtools merge -o \{id}.bam \{lanes}; samtools index \{id}.bam; samtools stats \{id}.bam >\{id}.stats""",
    out = { file = "\{id}.bam", index = "\{id}.bam.bai", stats = "\{id}.stats" },
};

pub step call (ref: Reference, name: String, mapq: i64, bams: List Bam) -> File = {
    run = """bcftools mpileup -Ou -a AD,DP -q \{mapq} -f \{ref.fasta} \{map (.file) bams} | bcftools call -mv -Oz -o \{name}.vcf.gz""",
    out = "\{name}.vcf.gz",
};

pub step table (vcf: File) -> { tsv: File, plot: File } = {
    run = """
        bcftools query -H -f '%CHROM\t%POS\t%REF\t%ALT\t%QUAL[\t%GT]\n' \{vcf} >joint.tsv
        Rscript \{asset "plot.R"} joint.tsv genotypes.png
    """,
    out = { tsv = "joint.tsv", plot = "genotypes.png" },
};

pub step report (logs: List File) -> File = { run = """multiqc \{logs}""", out = "multiqc_report.html" };
