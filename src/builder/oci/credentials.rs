//! The logins that `docker login`, `podman login` and `skopeo login` leave.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rex_image::LongCommand;
use rex_job::Cancel;
use rustix::fs::{MemfdFlags, memfd_create};
use serde::Deserialize;

use super::reference::{DOCKER_HUB, Reference, canonical_host};
use crate::Settings;

pub enum Login {
    /// The value of an `Authorization` header.
    Basic(String),
    /// An OAuth refresh token.
    Identity(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct AuthFile {
    auths: BTreeMap<String, Entry>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    auth: String,
    identitytoken: String,
}

/// The login for this image, from the first file that has one.
pub fn find(settings: &Settings, image: &Reference) -> io::Result<Option<Login>> {
    let files = [
        settings.variable("REGISTRY_AUTH_FILE").map(PathBuf::from),
        settings.beneath("XDG_RUNTIME_DIR", "containers/auth.json"),
        settings.in_config("containers/auth.json"),
        settings.beneath("DOCKER_CONFIG", "config.json").or_else(|| settings.in_home(".docker/config.json")),
    ];
    for path in files.into_iter().flatten() {
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        // serde's message could quote a password.
        let file: AuthFile = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            io::Error::other(format!("{} is malformed at line {}", path.display(), error.line()))
        })?;
        if let Some(login) = file.login(image)? {
            return Ok(Some(login));
        }
    }
    Ok(None)
}

impl AuthFile {
    fn login(&self, image: &Reference) -> io::Result<Option<Login>> {
        let server = if image.host == DOCKER_HUB { "https://index.docker.io/v1/" } else { &image.host };
        let helper =
            self.cred_helpers.get(server).or(self.cred_helpers.get(&image.host)).unwrap_or(&self.creds_store);
        if !helper.is_empty()
            && let Some(login) = ask_helper(helper, server)?
        {
            return Ok(Some(login));
        }
        // Keys are in order, so the last that fits is the one for the narrowest part of the registry.
        let entry = self.auths.iter().rfind(|(key, _)| covers(key, image));
        Ok(match entry {
            Some((_, entry)) if !entry.identitytoken.is_empty() => {
                Some(Login::Identity(entry.identitytoken.clone()))
            }
            Some((_, entry)) if !entry.auth.is_empty() => {
                Some(Login::Basic(format!("Basic {}", entry.auth.trim())))
            }
            _ => None,
        })
    }
}

/// A key is a host, a host with the start of a repository's name, or a URL whose path means nothing.
fn covers(key: &str, image: &Reference) -> bool {
    let url = key.split_once("://").map(|(_, rest)| rest);
    let name = url.unwrap_or(key);
    let (host, path) = name.split_once('/').unwrap_or((name, ""));
    let is_within = format!("{}/", image.repository).starts_with(&format!("{path}/"));
    canonical_host(host) == image.host && (url.is_some() || path.is_empty() || is_within)
}

/// A helper fails if it has no login for the server, and then a public image can still be pulled.
fn ask_helper(helper: &str, server: &str) -> io::Result<Option<Login>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Answer {
        username: String,
        secret: String,
    }
    let memory_file = || memfd_create("login", MemfdFlags::CLOEXEC).map(File::from);
    let (mut question, mut answer) = (memory_file()?, memory_file()?);
    question.write_all(server.as_bytes())?;
    question.rewind()?;
    let mut command = Command::new(format!("docker-credential-{helper}"));
    command.arg("get");
    let ask = LongCommand { stdin: Some(&question), stdout: Some(&answer), on_line: None };
    if ask.run(command, "ask for a login", &Cancel::default()).is_err() {
        return Ok(None);
    }
    answer.rewind()?;
    let login = |Answer { username, secret }| match &*username {
        "<token>" => Login::Identity(secret),
        _ => Login::Basic(format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{secret}")))),
    };
    Ok(serde_json::from_reader(answer).ok().map(login))
}
