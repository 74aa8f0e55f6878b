//! Just enough HTTP to ask a server's own API.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value as Json;
use tcom_protocol::printable;

pub const PATIENCE: Duration = Duration::from_secs(2);
const MAX_ANSWER_BYTES: u64 = 16 << 20;

/// `HOST:PORT`.
#[derive(Debug, Clone)]
pub struct Endpoint(String);

impl FromStr for Endpoint {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let address = url
            .trim()
            .trim_start_matches("http://")
            .trim_end_matches('/');
        let has_port = address
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        (has_port && !address.contains('/'))
            .then(|| Self(address.to_owned()))
            .ok_or("give http://HOST:PORT")
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Endpoint {
    /// Where this machine reaches a listener on that address.
    pub fn on(host: IpAddr, port: u16) -> Self {
        let host = match host {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            host => host,
        };
        Self(SocketAddr::new(host, port).to_string())
    }

    pub fn connect(&self) -> io::Result<TcpStream> {
        let unknown = Err(io::Error::other("the name has no address"));
        let attempt = |last: io::Result<_>, address| {
            last.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE))
        };
        self.0.to_socket_addrs()?.fold(unknown, attempt)
    }

    /// Any status but 200 is an error.
    pub fn get(&self, route: &str, token: Option<&str>, patience: Duration) -> io::Result<Json> {
        let mut stream = self.connect()?;
        stream.set_read_timeout(Some(patience))?;
        let authorization = token
            .map(|token| format!("Authorization: Bearer {token}\r\n"))
            .unwrap_or_default();
        stream.write_all(
            format!("GET {route} HTTP/1.0\r\nHost: {self}\r\n{authorization}\r\n").as_bytes(),
        )?;
        let mut answer = Vec::new();
        stream.take(MAX_ANSWER_BYTES).read_to_end(&mut answer)?;
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or_default();
        let body: Json = serde_json::from_str(body).unwrap_or_default();
        if head.split(' ').nth(1) == Some("200") && body.is_object() {
            return Ok(body);
        }
        Err(io::Error::other(printable(
            body["error"]
                .as_str()
                .unwrap_or("something else answers there; give the HTTP port, as in --admin-port"),
        )))
    }
}
