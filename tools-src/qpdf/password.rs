//! Hands qpdf a password in a file, since every user of the host can read a program's arguments.
//!
//! The file holds an argument to a line, and a password may hold line breaks. So all are written in hexadecimal.

use rex::prelude::*;

/// Tells qpdf so. It comes with any password, but outside `--pages`, `--encrypt` and the like.
pub const IN_HEX: &str = "--password-mode=hex-bytes";

/// The characters of PDFDocEncoding from 0x80. From 0xA1 on it is Latin-1.
const PDF_DOC_EXTRAS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\0€";

/// The path of a private file that holds `before`, the password in hexadecimal, and `after`.
pub fn file(job: &mut Job, before: &str, password: &[u8], after: &str) -> Outcome<String> {
    ensure!(!password.contains(&0), "a password cannot hold a NUL character");
    let hex: String = password.iter().map(|byte| format!("{byte:02x}")).collect();
    // A program can quote only this spelling. To mask the password itself would garble messages that happen to
    // hold it, such as "invalid password", and so give it away.
    let argument = format!("{before}{hex}");
    job.conceal(argument.lines().last().unwrap_or_default());
    Ok(job.private_file(format!("{argument}{after}\n")))
}

fn add_bytes(job: &mut Job, option: &str, password: &[u8]) -> Outcome {
    let path = file(job, &format!("{option}="), password, "")?;
    job.arg(format_args!("@{path}"));
    Ok(())
}

/// Adds `option`, such as `--password`, if there is a password.
pub(crate) fn add(job: &mut Job, option: &str, password: Option<&str>) -> Outcome {
    password.map_or(Ok(()), |password| add_bytes(job, option, password.as_bytes()))
}

/// As `add`, for a new password of 128-bit encryption, which readers look for in PDFDocEncoding.
pub(crate) fn add_latin(job: &mut Job, option: &str, password: Option<&str>) -> Outcome {
    let Some(password) = password else { return Ok(()) };
    let encode = |character: char| match character {
        '\0'..='\u{7f}' | '\u{a1}'..='\u{ff}' => Some(character as u8),
        _ => (0x80..=0xa0).zip(PDF_DOC_EXTRAS.chars()).find(|(_, it)| *it == character).map(|(byte, _)| byte),
    };
    let bytes: Option<Vec<u8>> = password.chars().map(encode).collect();
    let bytes =
        bytes.ok_or_else(|| Fault::invalid("a password for Aes128 must be in Latin letters: use Aes256"))?;
    add_bytes(job, option, &bytes)
}

/// A run of qpdf whose output passes through a `sed` script, inside the container.
///
/// Given the owner's password, qpdf works out the user's and prints it. `Job::conceal` cannot know that one.
pub(crate) fn qpdf_through(filter: &str) -> Job {
    let mut job = Job::new("bash");
    job.args(["-o", "pipefail", "-c", r#"qpdf "$@" | LC_ALL=C sed "$0""#, filter]);
    job
}
