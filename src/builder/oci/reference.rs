//! The name of an image in a registry: `HOST/REPOSITORY[:TAG][@DIGEST]`.

use std::fmt;
use std::net::IpAddr;

use rex_job::ImageId;

pub const DOCKER_HUB: &str = "docker.io";

#[derive(Clone)]
pub struct Reference {
    /// With its port, if it has one.
    pub host: String,
    pub repository: String,
    pub tag: String,
    /// Outranks the tag.
    pub digest: Option<ImageId>,
}

impl Reference {
    /// Docker's rule: the first part is a host if it has a dot or a port, or is `localhost`.
    pub fn has_host(text: &str) -> bool {
        text.split_once('/').is_some_and(|(first, _)| first.contains(['.', ':']) || first == "localhost")
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (host, rest) = text.split_once('/').filter(|_| Self::has_host(text))?;
        let (name, digest) = match rest.split_once('@') {
            Some((name, digest)) => (name, Some(digest.parse().ok()?)),
            None => (rest, None),
        };
        let (repository, tag) = name.split_once(':').unwrap_or((name, "latest"));
        let is_word = |word: &str, others: &str| {
            !word.is_empty()
                && !word.starts_with(['.', '-'])
                && word.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(it))
        };
        let is_valid = is_word(host, ".-:[]")
            && is_word(tag, "._-")
            && repository.split('/').all(|part| is_word(part, "._-"));
        let host = canonical_host(host);
        let library = if host == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        is_valid.then(|| Self {
            host: host.into(),
            repository: format!("{library}{repository}"),
            tag: tag.into(),
            digest,
        })
    }

    /// The host that answers for the registry.
    pub fn server(&self) -> &str {
        if self.host == DOCKER_HUB { "registry-1.docker.io" } else { &self.host }
    }

    pub fn is_loopback(&self) -> bool {
        let with_port = self.host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let name = with_port.map_or(&*self.host, |(name, _)| name).trim_matches(['[', ']']);
        name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
    }
}

/// Docker Hub has several names.
pub fn canonical_host(host: &str) -> &str {
    if matches!(host, "index.docker.io" | "registry-1.docker.io") { DOCKER_HUB } else { host }
}

impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.digest {
            Some(digest) => write!(formatter, "{}/{}@{digest}", self.host, self.repository),
            None => write!(formatter, "{}/{}:{}", self.host, self.repository, self.tag),
        }
    }
}
