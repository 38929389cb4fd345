//! Hands qpdf a password in a file, since every user of the host can read a program's arguments.
//!
//! The file holds an argument to a line, and a password may hold line breaks. So all are written in hexadecimal.

use rex::prelude::*;

/// Tells qpdf so. It comes with any password, but outside `--pages`, `--encrypt` and the like.
pub const IN_HEX: &str = "--password-mode=hex-bytes";

/// The characters of PDFDocEncoding from 0x80. From 0xA1 on it is Latin-1.
const PDF_DOC_EXTRAS: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\0€";

/// The password in hexadecimal. Both spellings are kept out of what the job logs.
pub fn in_hex(job: &mut Job, password: &str) -> Outcome<String> {
    spell(job, password, password.as_bytes())
}

fn spell(job: &mut Job, password: &str, bytes: &[u8]) -> Outcome<String> {
    ensure!(!password.contains('\0'), "a password cannot hold a NUL character");
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    job.conceal(password);
    job.conceal(&hex);
    Ok(hex)
}

fn add_file(job: &mut Job, option: &str, hex: &str) {
    let path = job.private_file(format!("{option}={hex}\n"));
    job.arg(format_args!("@{path}"));
}

/// Adds `option`, such as `--password`, if there is a password.
pub(crate) fn add(job: &mut Job, option: &str, password: Option<&str>) -> Outcome {
    if let Some(password) = password {
        let hex = in_hex(job, password)?;
        add_file(job, option, &hex);
    }
    Ok(())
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
    let hex = spell(job, password, &bytes)?;
    add_file(job, option, &hex);
    Ok(())
}

/// A run of qpdf whose output passes through a `sed` script, inside the container.
///
/// Given the owner's password, qpdf works out the user's and prints it. `Job::conceal` cannot know that one.
pub(crate) fn qpdf_through(filter: &str) -> Job {
    let mut job = Job::new("bash");
    job.args(["-o", "pipefail", "-c", r#"qpdf "$@" | LC_ALL=C sed "$0""#, filter]);
    job
}
