#!/usr/bin/env -S rex --rex-tool
// rex-packages: samtools
import std.job (*);
import std.storage (put_tree, Blob);

/// Alignments in coordinate order, with their index.
pub type Indexed = Indexed { bam: Hash, bai: Hash };

/// Sorts a SAM or BAM file by coordinate, and indexes it.
pub fn sort (alignments: Hash) -> Result Indexed ToolError =
    bind
        (\bam -> map
            (\bai -> Indexed { bam = bam, bai = bai })
            (run_for_file "samtools" [Arg "index", Arg "-o", Output "bai", Input bam "bam"]))
        (run_for_file "samtools" [Arg "sort", Arg "-o", Output "bam", Input alignments ""]);

/// How many reads overlap a region, such as `"chr1"` or `"chr1:100-200"`.
pub fn count (reads: Indexed) -> (region: String) -> Result i64 ToolError =
    // samtools looks for the index beside the file, so the two go in as one folder.
    let
        folder = put_tree (dict_from_entries [("r.bam", (Blob, reads.bam)), ("r.bam.bai", (Blob, reads.bai))]),
        bam = Joined [Input folder "", Arg "/r.bam"]
    in
        map (\text -> unwrap (parse (string_trim text))) (run_for_text "samtools" [Arg "view", Arg "-c", bam, Operand region]);

/// The summary that `samtools flagstat` prints.
pub fn flagstat (alignments: Hash) -> Result String ToolError =
    run_for_text "samtools" [Arg "flagstat", Input alignments ""];
