//! Pulls from a registry, by the OCI distribution specification.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rex_image::Section;
use rex_job::{ImageId, lock};
use serde::Deserialize;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::credentials::{self, Login};
use super::{Blobs, Descriptor, Reference, Spool, checked, digest_of, image_of, parse, read_json};
use crate::background::Meter;
use crate::{Draft, Settings};

const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const TRIES: u32 = 3;

pub struct Registry {
    image: Reference,
    settings: Settings,
    agent: Agent,
    scheme: &'static str,
    /// What the registry last accepted. A token may run out during a long pull.
    authorization: Mutex<Option<String>>,
}

impl Registry {
    pub fn new(image: Reference, settings: Settings) -> Self {
        let agent = agent(&image, &settings);
        Self { image, settings, agent, scheme: "https", authorization: Mutex::default() }
    }

    pub fn pull(mut self, spool: &Spool, meter: &Meter) -> io::Result<Draft> {
        if self.image.is_loopback() && self.lacks_tls() {
            self.scheme = "http";
        }
        let manifest = match &self.image.digest {
            Some(digest) => checked("its manifest", self.manifest(digest)?, digest)?,
            None => self.fetch(&format!("manifests/{}", self.image.tag), |body| read_json(body))?,
        };
        let draft = image_of(&self, parse("its manifest", &manifest)?, spool, meter)?;
        Ok(Draft { digest: Some(digest_of(&manifest)), ..draft })
    }

    fn lacks_tls(&self) -> bool {
        let answer = self.agent.get(format!("https://{}/v2/", self.image.server())).call();
        answer.is_err_and(|error| !error.to_string().contains("certificate"))
    }

    /// Gives the body to `read`. All is done again if the connection breaks or the registry is busy.
    fn fetch<T>(&self, path: &str, read: impl Fn(&mut dyn Read) -> io::Result<T>) -> io::Result<T> {
        let url = format!("{}://{}/v2/{}/{path}", self.scheme, self.image.server(), self.image.repository);
        let mut tries = 1;
        loop {
            let response = self.get(&url)?;
            let status = response.status();
            let mut body = Watched { reader: response.into_body().into_reader(), is_broken: false };
            let result = if status.is_success() { read(&mut body) } else { Err(self.refusal(status)) };
            let may_pass =
                body.is_broken || status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            if result.is_ok() || !may_pass || tries == TRIES {
                return result;
            }
            std::thread::sleep(Duration::from_secs(tries.into()));
            tries += 1;
        }
    }

    fn refusal(&self, status: StatusCode) -> io::Error {
        let host = &self.image.host;
        io::Error::other(match status {
            StatusCode::NOT_FOUND => {
                return io::Error::new(io::ErrorKind::NotFound, "the registry does not have it");
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => format!(
                "the registry denies access, or has no such image; log in with `docker login {host}` or `skopeo login {host}`"
            ),
            status => format!("the registry answered {status}"),
        })
    }

    /// Logs in if the registry asks.
    fn get(&self, url: &str) -> io::Result<Response<Body>> {
        let send = || {
            let request = self.agent.get(url).header("Accept", MANIFEST_TYPES);
            let authorization = lock(&self.authorization).clone();
            let request =
                authorization.into_iter().fold(request, |it, value| it.header("Authorization", value));
            request.call().map_err(unreachable)
        };
        let response = send()?;
        let challenge = response.headers().get("WWW-Authenticate").and_then(|value| value.to_str().ok());
        // A host that the registry redirected to has no claim to its login.
        let is_from_registry = url
            .parse()
            .is_ok_and(|url: Uri| url.authority() == ureq::ResponseExt::get_uri(&response).authority());
        let Some(challenge) =
            challenge.filter(|_| response.status() == StatusCode::UNAUTHORIZED && is_from_registry)
        else {
            return Ok(response);
        };
        let login = credentials::find(&self.settings, &self.image)?;
        let (scheme, parameters) = challenge.split_once(' ').unwrap_or((challenge, ""));
        let authorization = match login {
            login if scheme.eq_ignore_ascii_case("bearer") => {
                format!("Bearer {}", self.token(parameters, login)?)
            }
            Some(Login::Basic(value)) => value,
            _ => return Ok(response),
        };
        *lock(&self.authorization) = Some(authorization);
        send()
    }

    fn token(&self, challenge: &str, login: Option<Login>) -> io::Result<String> {
        #[derive(Deserialize)]
        struct Granted {
            token: Option<String>,
            access_token: Option<String>,
        }
        let parameters = parameters(challenge);
        let realm =
            parameters.get("realm").ok_or_else(|| io::Error::other("the registry names no token server"))?;
        let scope = format!("repository:{}:pull", self.image.repository);
        let mut query = vec![("scope", &*scope)];
        query.extend(parameters.get("service").map(|service| ("service", *service)));
        let response = match &login {
            Some(Login::Identity(token)) => {
                query.extend([
                    ("grant_type", "refresh_token"),
                    ("client_id", "rex"),
                    ("refresh_token", token),
                ]);
                self.agent.post(*realm).send_form(query)
            }
            Some(Login::Basic(value)) => {
                self.agent.get(*realm).query_pairs(query).header("Authorization", value).call()
            }
            None => self.agent.get(*realm).query_pairs(query).call(),
        };
        let response = response.map_err(unreachable)?;
        if !response.status().is_success() {
            return Err(self.refusal(response.status()));
        }
        let granted = serde_json::from_slice::<Granted>(&read_json(response.into_body().into_reader())?).ok();
        let token = granted.and_then(|it| it.token.filter(|token| !token.is_empty()).or(it.access_token));
        token.ok_or_else(|| io::Error::other("the registry's token server gave no token"))
    }
}

impl Blobs for Registry {
    fn manifest(&self, digest: &ImageId) -> io::Result<Vec<u8>> {
        self.fetch(&format!("manifests/{digest}"), |body| read_json(body))
    }

    fn config(&self, digest: &ImageId) -> io::Result<Vec<u8>> {
        self.fetch(&format!("blobs/{digest}"), |body| read_json(body))
    }

    fn layer(
        &self,
        blob: &Descriptor,
        diff_id: &ImageId,
        spool: &Spool,
        meter: &Meter,
    ) -> io::Result<Section> {
        let path = format!("blobs/{}", blob.digest);
        self.fetch(&path, |body| spool.layer(body.take(blob.size), Some(&blob.digest), diff_id, meter))
    }
}

fn agent(image: &Reference, settings: &Settings) -> Agent {
    let own_folders = [Some(PathBuf::from("/etc/docker/certs.d")), settings.in_config("containers/certs.d")];
    let load = |folder: &Path| {
        rustls_native_certs::load_certs_from_paths(None, Some(&folder.join(&image.host))).certs
    };
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.extend(own_folders.iter().flatten().flat_map(|folder| load(folder)));
    let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, and the provider that has it is far larger"
    )]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&roots))
        .unversioned_rustls_crypto_provider(cryptography);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .https_only(!image.is_loopback())
        .proxy(Proxy::try_from_env().filter(|_| !image.is_loopback()))
        .http_status_as_error(false)
        .redirect_auth_headers(RedirectAuthHeaders::Never)
        .user_agent(concat!("rex/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(LONGEST_SILENCE))
        .timeout_per_read(Some(LONGEST_SILENCE));
    config.build().new_agent()
}

fn unreachable(error: ureq::Error) -> io::Error {
    let advice = match error.to_string().contains("certificate") {
        true => "; SSL_CERT_FILE names the certificates to trust",
        false => "",
    };
    io::Error::other(format!("the registry cannot be reached: {error}{advice}"))
}

/// The `name="value"` pairs of a challenge. A quoted value may hold commas.
fn parameters(mut text: &str) -> BTreeMap<String, &str> {
    let mut pairs = BTreeMap::new();
    while let Some((name, rest)) = text.split_once('=') {
        let split = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"'),
            None => rest.split_once(','),
        };
        let (value, after) = split.unwrap_or((rest, ""));
        pairs.insert(name.trim_matches([' ', ',']).to_ascii_lowercase(), value);
        text = after;
    }
    pairs
}

/// Tells a broken connection from a fault in what it carried.
struct Watched<R> {
    reader: R,
    is_broken: bool,
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer).inspect_err(|_| self.is_broken = true)
    }
}
