//! Keeps out web pages in the user's browser, and those who lack the token.

use std::net::IpAddr;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderName, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::Error;

/// Who may use the API and the viewer.
#[derive(Debug, Clone, Default)]
pub struct Access {
    /// The token that every route but `/health` asks for.
    pub token: Option<String>,
    /// The further names under which the server may be asked.
    pub host_names: Vec<String>,
}

#[derive(Clone)]
pub struct Gate {
    pub is_on_loopback: bool,
    pub access: Access,
}

pub async fn admit(gate: State<Gate>, request: Request, next: Next) -> Response {
    let forbidden = |cause| Error::new(StatusCode::FORBIDDEN, cause).into_response();
    let host = header(&request, HOST);
    // A page can point a name of its own at the server's address, and is then of the same origin.
    if !host.is_none_or(|host| gate.answers_to(host)) {
        return forbidden(if gate.is_on_loopback {
            "on loopback the API answers only to localhost, to loopback addresses and to the names in --allow-host"
        } else {
            "the API answers only to IP addresses, to names without a dot and to the names in --allow-host"
        });
    }
    let is_own = |origin: &str| {
        origin
            .split_once("://")
            .is_some_and(|(_, name)| Some(name) == host)
    };
    if !header(&request, ORIGIN).is_none_or(is_own) {
        return forbidden("the API answers no web page of another origin");
    }
    if gate
        .access
        .token
        .as_ref()
        .is_some_and(|token| request.uri().path() != "/health" && !bears(&request, token))
    {
        let refusal = Error::new(
            StatusCode::UNAUTHORIZED,
            "give the server's --admin-token as Authorization: Bearer",
        );
        // A browser then asks for a password, and sends it with all that the viewer fetches.
        return ([(WWW_AUTHENTICATE, "Basic realm=\"beamng-mock\"")], refusal).into_response();
    }
    // A page can send no other method that changes anything without asking first.
    if request.method() == Method::POST && !is_json(&request) {
        let cause = "send the body as Content-Type: application/json";
        return Error::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause).into_response();
    }
    (
        [("x-content-type-options", "nosniff")],
        next.run(request).await,
    )
        .into_response()
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

impl Gate {
    fn answers_to(&self, host: &str) -> bool {
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| port.parse::<u16>().is_ok())
            .map_or(host, |(name, _)| name);
        if self
            .access
            .host_names
            .iter()
            .any(|listed| listed.eq_ignore_ascii_case(name))
        {
            return true;
        }
        match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.is_on_loopback,
            Err(_) if self.is_on_loopback => name.eq_ignore_ascii_case("localhost"),
            // Nobody can register a name without a dot, and CI services have such names.
            Err(_) => !name.is_empty() && !name.contains('.'),
        }
    }
}

/// The time that it takes tells nothing of how much was right.
fn bears(request: &Request, token: &str) -> bool {
    let credentials = header(request, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = match credentials {
        Some((scheme, given)) if scheme.eq_ignore_ascii_case("bearer") => given.to_owned(),
        Some((scheme, pair)) if scheme.eq_ignore_ascii_case("basic") => {
            let pair =
                String::from_utf8(STANDARD.decode(pair).unwrap_or_default()).unwrap_or_default();
            pair.split_once(':').unwrap_or_default().1.to_owned()
        }
        _ => return false,
    };
    let differences = given
        .bytes()
        .zip(token.bytes())
        .fold(0, |all, (one, other)| all | (one ^ other));
    std::hint::black_box(differences) == 0 && given.len() == token.len()
}

/// Without a body it may also have no type, or the one that curl and Python give by themselves.
fn is_json(request: &Request) -> bool {
    let kind = header(request, CONTENT_TYPE)
        .and_then(|kind| kind.split(';').next())
        .map(str::trim);
    let is_bare = request.body().is_end_stream()
        && kind.is_none_or(|kind| kind == "application/x-www-form-urlencoded");
    is_bare || kind.is_some_and(|kind| kind.eq_ignore_ascii_case("application/json"))
}
