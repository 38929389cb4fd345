//! Who may make a request at all.

use std::net::IpAddr;

use super::wire::Exchange;
use crate::fault::{Result, Status};

pub struct Guard {
    /// Comparing hashes takes the same time wherever two tokens differ.
    token: blake3::Hash,
    /// The names that clients may know the server by, besides `localhost` and its address.
    hosts: Vec<String>,
}

impl Guard {
    pub fn new(token: &str, hosts: &[String]) -> Self {
        let hosts = hosts.iter().map(|host| without_port(host).to_owned()).collect();
        Self { token: blake3::hash(token.as_bytes()), hosts }
    }

    pub(super) fn check(&self, exchange: &Exchange) -> Result<()> {
        let host = exchange.header("host").unwrap_or_default();
        // A web page can have its own name resolve to this server, but it cannot change the name that it sends.
        if !self.knows(without_port(host), exchange.wire.connection.address) {
            return Err(
                Status::Forbidden.because("this server does not go by that Host; --allow-host adds a name")
            );
        }
        let is_own = |origin: &str| {
            let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
            authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
        };
        if exchange.request.headers().contains_key("origin") && !exchange.header("origin").is_some_and(is_own)
        {
            return Err(Status::Forbidden.because("a page of another Origin may not call this server"));
        }
        let given = exchange.header("authorization").and_then(|value| value.split_once(' '));
        match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, token)) if blake3::hash(token.trim().as_bytes()) == self.token => Ok(()),
            _ => {
                Err(Status::Unauthorized.because("send the server's token as `Authorization: Bearer TOKEN`"))
            }
        }
    }

    fn knows(&self, name: &str, own_address: Option<IpAddr>) -> bool {
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|address| address.is_loopback() || Some(address) == own_address)
            || self
                .hosts
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|known| known.eq_ignore_ascii_case(name))
    }
}

fn without_port(host: &str) -> &str {
    match host.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => host,
    }
}
