//! The images of the Docker daemon.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Seek};

use rex_job::{Cancel, Cause, Context, JobFailure, Result};

use super::ImageStore;
use crate::archive::{self, ImageArchive};
use crate::docker::{ENGINE_TIMEOUT, ask, command, mentions};
use crate::facts::{ImageFacts, PROTOCOL_LABEL};
use crate::long_command::LongCommand;

pub struct DockerImages;

fn refused(message: &str, stderr: &[u8]) -> JobFailure {
    JobFailure::unavailable(message, Cause::EngineFault).quoting(stderr)
}

impl ImageStore for DockerImages {
    fn is_unpacked(&self) -> bool {
        false
    }

    fn inspect(&self, reference: &str) -> Result<Option<ImageFacts>> {
        let answer = ask(&mut command(["image", "inspect", "--", reference]), ENGINE_TIMEOUT)?;
        match serde_json::from_slice::<[ImageFacts; 1]>(&answer.stdout) {
            Ok([facts]) => Ok(Some(facts)),
            Err(_) if mentions(&answer.stderr, "no such image") => Ok(None),
            Err(_) => Err(refused("Docker cannot describe the image", &answer.stderr)),
        }
    }

    fn list(&self) -> Result<Vec<ImageFacts>> {
        let filter = format!("--filter=label={PROTOCOL_LABEL}");
        // Since version 29, the client leaves out an image that has lost its name unless it is told `--all`.
        let mut list = command(["image", "ls", "--all", "--quiet", "--no-trunc", &filter]);
        let listed = ask(&mut list, ENGINE_TIMEOUT)?;
        if !listed.succeeded {
            return Err(refused("Docker cannot list its images", &listed.stderr));
        }
        let listed = String::from_utf8_lossy(&listed.stdout);
        let ids: BTreeSet<_> = listed.lines().collect();
        if ids.is_empty() {
            return Ok(vec![]);
        }
        let described = ask(command(["image", "inspect"]).args(ids), ENGINE_TIMEOUT)?;
        serde_json::from_slice(&described.stdout).cannot("read Docker's list of images")
    }

    fn load(&self, archive: &ImageArchive, mut file: File, cancel: &Cancel) -> Result<()> {
        archive::write(&[archive], &file).and_then(|()| file.rewind()).cannot("pack the image")?;
        // With the containerd store, a failure to unpack is only a line of output, and the exit status is 0.
        let complaint = RefCell::new(None);
        let on_line = |line: &str| {
            if mentions(line.as_bytes(), "error unpacking image") {
                complaint.replace(Some(refused("Docker could not unpack the image", line.as_bytes())));
            }
        };
        let load = LongCommand { stdin: Some(&file), stdout: None, on_line: Some(&on_line) };
        load.run(command(["image", "load", "--quiet"]), "load the image", cancel)?;
        let Some(complaint) = complaint.take() else { return Ok(()) };
        // Left under its name, it would count as built, and every job in it would fail.
        let _ = self.remove(&rex_job::OciImage::local(&archive.name).reference, cancel);
        Err(complaint)
    }

    fn save(&self, image: &ImageFacts, file: File, cancel: &Cancel) -> Result<ImageArchive> {
        let save = LongCommand { stdout: Some(&file), ..LongCommand::default() };
        save.run(command(["image", "save", image.id.as_str()]), "save the image", cancel)?;
        let only = |mut archives: Vec<_>| archives.pop().ok_or_else(|| io::Error::other("it is empty"));
        archive::read(file, cancel).and_then(only).cannot(format!("use what Docker saved of {}", image.id))
    }

    fn remove(&self, reference: &str, cancel: &Cancel) -> Result<()> {
        LongCommand::default().run(command(["image", "rm", "--", reference]), "remove the image", cancel)
    }
}
