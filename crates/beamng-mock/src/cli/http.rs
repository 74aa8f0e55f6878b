//! A minimal HTTP client, with which `health` and `check` ask a mock's HTTP API.

use std::fmt;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value as Json;
use tcom_protocol::printable;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_RESPONSE_BYTES: u64 = 16 << 20;

/// The address of a listener, as `HOST:PORT`. Parsing also accepts `http://HOST:PORT`.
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
        if !has_port || address.contains('/') {
            return Err("give http://HOST:PORT");
        }
        Ok(Self(address.to_owned()))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Endpoint {
    /// Returns the endpoint at which this machine reaches its own listener on `host`. A listener on
    /// every interface is reached through the loopback address.
    pub fn local(host: IpAddr, port: u16) -> Self {
        let host = match host {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            host => host,
        };
        Self(SocketAddr::new(host, port).to_string())
    }

    /// Tries each address that the host resolves to. If all fail, returns the last error.
    pub fn connect(&self) -> io::Result<TcpStream> {
        let mut last_error = io::Error::other("the name has no address");
        for address in self.0.to_socket_addrs()? {
            match TcpStream::connect_timeout(&address, CONNECT_TIMEOUT) {
                Ok(stream) => return Ok(stream),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    /// Sends a `GET`, and returns the JSON object in the response. Any status but 200 is an error.
    pub fn get(&self, route: &str, token: Option<&str>, timeout: Duration) -> io::Result<Json> {
        let mut stream = self.connect()?;
        stream.set_read_timeout(Some(timeout))?;

        // Under HTTP/1.0 the body comes unchunked, and ends when the server closes the connection.
        let authorization = match token {
            Some(token) => format!("Authorization: Bearer {token}\r\n"),
            None => String::new(),
        };
        let request = format!("GET {route} HTTP/1.0\r\nHost: {self}\r\n{authorization}\r\n");
        stream.write_all(request.as_bytes())?;

        let mut response = Vec::new();
        stream.take(MAX_RESPONSE_BYTES).read_to_end(&mut response)?;
        let response = String::from_utf8_lossy(&response);
        let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
        let status = head.split(' ').nth(1);
        let body: Json = serde_json::from_str(body).unwrap_or_default();
        if status == Some("200") && body.is_object() {
            return Ok(body);
        }

        let message = body["error"]
            .as_str()
            .unwrap_or("something else answers there; give the HTTP port, as in --admin-port");
        Err(io::Error::other(printable(message)))
    }
}
