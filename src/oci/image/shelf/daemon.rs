//! The images of the Docker daemon.

use std::io::{self, Seek};

use super::{Shelf, temporary_file};
use crate::error::{Context, Result};
use crate::image::archive::{self, Parcel};
use crate::image::chore::Chore;
use crate::image::facts::{ImageFacts, PROTOCOL_LABEL};
use crate::provider::docker::{ask, command};
use crate::provider::{ENGINE_TIMEOUT, unavailable};

pub struct Daemon;

fn docker<'a>(arguments: impl IntoIterator<Item = &'a str>) -> std::process::Command {
    let mut docker = command();
    docker.arg("image").args(arguments);
    docker
}

impl Shelf for Daemon {
    fn list(&self) -> Result<Vec<ImageFacts>> {
        let filter = format!("--filter=label={PROTOCOL_LABEL}");
        let listed = ask(&mut docker(["ls", "--quiet", "--no-trunc", &filter]), ENGINE_TIMEOUT)?;
        if !listed.succeeded {
            return Err(unavailable("Docker cannot list its images").quoting(&listed.stderr));
        }
        let listed = String::from_utf8_lossy(&listed.stdout);
        let ids: std::collections::BTreeSet<_> = listed.lines().collect();
        if ids.is_empty() {
            return Ok(vec![]);
        }
        let described = ask(docker(["inspect"]).args(ids), ENGINE_TIMEOUT)?;
        serde_json::from_slice(&described.stdout).cannot("read Docker's list of images")
    }

    fn load(&self, parcel: &Parcel) -> Result<()> {
        let mut file = temporary_file()?;
        archive::write(&[parcel], &file).and_then(|()| file.rewind()).cannot("pack the image")?;
        Chore { stdin: Some(&file), ..Chore::default() }.run(docker(["load", "--quiet"]), "load the image")
    }

    fn save(&self, image: &ImageFacts) -> Result<Parcel> {
        let file = temporary_file()?;
        Chore { stdout: Some(&file), ..Chore::default() }
            .run(docker(["save", image.id.as_str()]), "save the image")?;
        let only = |mut parcels: Vec<_>| parcels.pop().ok_or_else(|| io::Error::other("it is empty"));
        archive::read(file).and_then(only).cannot(format!("use what Docker saved of {}", image.id))
    }

    fn remove(&self, reference: &str) -> Result<()> {
        Chore::default().run(docker(["rm", "--", reference]), "remove the image")
    }
}
