//! Servers on loopback: Debian's `docker-registry`, and one whose answers a test writes.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Child;

use serde_json::json;

use super::Home;
use crate::support::eventually;

/// Holds characters that a URL or a shell would have to escape.
pub const PASSWORD: &str = "s3cret:p@ss";

pub struct Registry {
    server: Child,
    /// `127.0.0.1:PORT`.
    pub host: String,
}

impl Registry {
    pub fn open(home: &Home) -> Self {
        Self::start(home, json!({}))
    }

    /// It asks for the login `ann`, over TLS with a certificate that `authority.pem` has signed.
    pub fn private(home: &Home) -> Self {
        home.shell(&format!(
            "htpasswd -Bbc logins ann '{PASSWORD}'
            new() {{ openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \"$@\"; }}
            new -subj /CN=authority -keyout authority.key -out authority.pem
            new -subj /CN=registry -keyout registry.key -out registry.pem -CA authority.pem -CAkey authority.key \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        ));
        Self::start(
            home,
            json!({
                "auth": { "htpasswd": { "realm": "test", "path": "logins" } },
                "http": { "tls": { "certificate": "registry.pem", "key": "registry.key" } },
            }),
        )
    }

    fn start(home: &Home, mut config: serde_json::Value) -> Self {
        config["version"] = "0.1".into();
        config["storage"] = json!({ "filesystem": { "rootdirectory": home.path("registry") } });
        config["http"]["addr"] = "127.0.0.1:0".into();
        home.sandbox.write("registry.yml", config.to_string());
        let log = File::create(home.path("registry.log")).unwrap();
        let mut command = home.sandbox.command("docker-registry");
        let server =
            command.args(["serve", "registry.yml"]).stdout(log.try_clone().unwrap()).stderr(log).spawn();
        let mut registry = Self { server: server.unwrap(), host: String::new() };
        eventually("the registry listens", || {
            let log = fs::read_to_string(home.path("registry.log")).unwrap();
            let address = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once([',', '"']));
            address.map(|(host, _)| registry.host = host.into()).is_some()
        });
        registry
    }

    /// Copies the image `v1` of a layout, and gives its reference.
    pub fn push(&self, home: &Home, layout: &str, name: &str, options: &str) -> String {
        let reference = format!("{}/{name}", self.host);
        home.shell(&format!(
            "skopeo --insecure-policy copy --quiet --dest-tls-verify=false {options} oci:{layout}:v1 docker://{reference}"
        ));
        reference
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub struct Request {
    /// With its query.
    pub path: String,
    pub authorization: String,
    pub host: String,
    pub body: String,
}

pub fn response(status: u16, header: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let header = if header.is_empty() { "Server: test" } else { header };
    let head =
        format!("HTTP/1.1 {status} -\r\n{header}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

/// Serves plain HTTP until the tests end, and gives its `127.0.0.1:PORT`.
pub fn serve(mut answer: impl FnMut(&Request) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let reply = read_request(BufReader::new(&stream))
                .map_or(response(400, "", ""), |request| answer(&request));
            let _ = stream.write_all(&reply);
        }
    });
    host
}

/// `None` for a TLS greeting.
fn read_request(mut reader: BufReader<impl Read>) -> Option<Request> {
    reader.fill_buf().ok()?.first().filter(|first| first.is_ascii_uppercase())?;
    let lines: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |wanted: &str| {
        let mut headers = lines.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map_or("", |(_, value)| value).to_owned()
    };
    let mut body = String::new();
    reader.take(header("content-length").parse().unwrap_or(0)).read_to_string(&mut body).ok()?;
    let path = lines.first()?.split(' ').nth(1)?.into();
    Some(Request { path, authorization: header("authorization"), host: header("host"), body })
}
