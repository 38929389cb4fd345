//! ExifTool, which knows where each format can hide a tag.

use super::{Outcome, Sandbox};

/// The file with these assignments made, such as `-Artist=Zoë`. `extension` names its format.
pub fn tagged(sandbox: &Sandbox, file: &[u8], extension: &str, assignments: &[&str]) -> Vec<u8> {
    let path = sandbox.write(format!("tagged.{extension}"), file);
    Outcome::of(sandbox.command("exiftool").arg("-overwrite_original").args(assignments).arg(&path)).exits(0);
    std::fs::read(path).unwrap()
}

/// Every tag of the file and of what is embedded in it, as lines of `NAME: VALUE`.
pub fn tags(sandbox: &Sandbox, file: &[u8]) -> String {
    let path = sandbox.write("examined", file);
    let options = ["-duplicates", "-unknown", "-extractEmbedded", "-n", "-S", "--File:all"];
    Outcome::of(sandbox.command("exiftool").args(options).arg(path)).stdout
}
