//! A command line has no loops or conditions. So a command supposes the usual case, and prints what it met. In the
//! rare case that this was something else, it is built and run again.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use rex::toolkit::location::is_location;

/// The words that begin the lines that are printed.
pub const FRAMES: &str = "frames";
pub const COLORSPACE: &str = "colorspace";
pub const DEPTH: &str = "depth";
pub const COMPRESSION: &str = "compression";
/// With an image's hash, the line before and after its properties. They may hold any text, but not that hash.
pub const PROPERTIES: &str = "properties";

#[derive(Default)]
pub struct Findings {
    /// How many frames each `each_frame` meets.
    pub frame_counts: VecDeque<usize>,
    /// The paths of the images that are neither RGB nor gray.
    pub unusual_colors: HashSet<String>,
    /// The paths of the images that have fewer than 8 bits in a sample.
    pub shallow: HashSet<String>,
    /// The paths of the images whose compression a PDF cannot take over.
    pub uncompressed: HashSet<String>,
    /// For the hash of an image, its properties that tell where it was taken.
    pub locations: HashMap<String, BTreeSet<String>>,
}

impl Findings {
    pub fn parse(printed: &str) -> Self {
        let mut findings = Self::default();
        let mut lines = printed.lines();
        while let Some(line) = lines.next() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [PROPERTIES, hash] => {
                    let properties = lines.by_ref().take_while(|it| *it != line);
                    for (name, _) in properties.filter_map(|it| it.split_once('=')) {
                        if is_location(name) {
                            findings.locations.entry(hash.into()).or_default().insert(name.into());
                        }
                    }
                }
                [FRAMES, count] => findings.frame_counts.extend(count.parse::<usize>()),
                [COLORSPACE, _, "sRGB" | "Gray"] => {}
                [COLORSPACE, path, _] => _ = findings.unusual_colors.insert(path.into()),
                [DEPTH, path, "1" | "2" | "4"] => _ = findings.shallow.insert(path.into()),
                [COMPRESSION, _, "Fax" | "Group4" | "JPEG" | "LZW" | "Zip"] => {}
                [COMPRESSION, path, _] => _ = findings.uncompressed.insert(path.into()),
                _ => {}
            }
        }
        findings
    }

    pub fn are_usual(&self) -> bool {
        self.frame_counts.iter().all(|count| *count == 1)
            && self.unusual_colors.is_empty()
            && self.shallow.is_empty()
            && self.uncompressed.is_empty()
            && self.locations.is_empty()
    }
}
