//! Refuses requests from foreign web pages in the user's browser, and requests without the token.

use std::net::IpAddr;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, ORIGIN, WWW_AUTHENTICATE};
use axum::http::{HeaderName, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::error::{self, ApiError};

/// Who may use the API and the viewer.
#[derive(Debug, Clone, Default)]
pub struct AccessPolicy {
    /// The token that every route but `/health` requires, if any.
    pub token: Option<String>,
    /// The host names under which the server may be reached, beside those that are always allowed.
    pub host_names: Vec<String>,
}

/// The access checks of one listener.
#[derive(Clone)]
pub struct Guard {
    /// Whether the server listens on a loopback address.
    pub is_on_loopback: bool,
    pub access: AccessPolicy,
}

/// Middleware that passes a request on only if its host, origin, token and content type are
/// allowed.
async fn check_access(guard: State<Guard>, request: Request, next: Next) -> Response {
    let forbidden = |cause| ApiError::new(StatusCode::FORBIDDEN, cause).into_response();

    // A page can point a name of its own at the server's address, and is then of the same origin
    // (DNS rebinding).
    let host = header(&request, HOST);
    if host.is_some_and(|host| !guard.allows_host(host)) {
        return forbidden(if guard.is_on_loopback {
            "on loopback the API answers only to localhost, to loopback addresses and to the names \
             in --allow-host"
        } else {
            "the API answers only to IP addresses, to names without a dot and to the names in \
             --allow-host"
        });
    }

    if header(&request, ORIGIN).is_some_and(|origin| !is_same_origin(origin, host)) {
        return forbidden("the API answers no web page of another origin");
    }

    if let Some(token) = &guard.access.token
        && request.uri().path() != "/health"
        && !has_token(&request, token)
    {
        let error = ApiError::new(
            StatusCode::UNAUTHORIZED,
            "give the server's --admin-token as Authorization: Bearer",
        );
        // This header makes a browser ask for a password, and send it with all that the viewer
        // fetches.
        return ([(WWW_AUTHENTICATE, "Basic realm=\"beamng-mock\"")], error).into_response();
    }

    // POST is the only method with an effect that a page can send without a CORS preflight, and
    // a preflight is needed for the JSON content type.
    if request.method() == Method::POST && !has_allowed_content_type(&request) {
        let cause = "send the body as Content-Type: application/json";
        return ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause).into_response();
    }

    let response = next.run(request).await;
    ([("x-content-type-options", "nosniff")], response).into_response()
}

/// Returns a header's value, if the header is present. A value that is not ASCII reads as empty.
fn header(request: &Request, name: HeaderName) -> Option<&str> {
    let value = request.headers().get(name)?;
    Some(value.to_str().unwrap_or_default())
}

/// Whether an `Origin` header names the host and port that the `Host` header does.
fn is_same_origin(origin: &str, host: Option<&str>) -> bool {
    origin
        .split_once("://")
        .is_some_and(|(_scheme, origin_host)| Some(origin_host) == host)
}

impl Guard {
    /// Puts `router` behind the access checks, and gives all its errors as JSON.
    pub fn protect(self, router: Router) -> Router {
        router
            .fallback(error::unknown_route)
            .method_not_allowed_fallback(error::unknown_method)
            .layer(middleware::from_fn_with_state(self, check_access))
            .layer(middleware::map_response(error::convert_to_json))
    }

    /// Whether the server answers requests with this `Host` header.
    fn allows_host(&self, host: &str) -> bool {
        let name = match host.rsplit_once(':') {
            Some((name, port)) if port.parse::<u16>().is_ok() => name,
            _ => host,
        };
        let is_this_name = |listed: &String| listed.eq_ignore_ascii_case(name);
        if self.access.host_names.iter().any(is_this_name) {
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

/// Whether a request carries `token`, as a bearer token or as the password of basic authentication.
fn has_token(request: &Request, token: &str) -> bool {
    let authorization = header(request, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = match authorization {
        Some((scheme, given)) if scheme.eq_ignore_ascii_case("bearer") => given.to_owned(),
        Some((scheme, encoded)) if scheme.eq_ignore_ascii_case("basic") => {
            let decoded = STANDARD.decode(encoded).unwrap_or_default();
            let credentials = String::from_utf8(decoded).unwrap_or_default();
            let (_user, password) = credentials.split_once(':').unwrap_or_default();
            password.to_owned()
        }
        _ => return false,
    };

    // The comparison does not stop at the first difference, so that its duration does not tell how
    // much of the token was right.
    let mut differing_bits = 0;
    for (given_byte, token_byte) in given.bytes().zip(token.bytes()) {
        differing_bits |= given_byte ^ token_byte;
    }
    std::hint::black_box(differing_bits) == 0 && given.len() == token.len()
}

/// Whether a request is declared as JSON. One without a body may also have no content type, or the
/// type that curl and Python send by default.
fn has_allowed_content_type(request: &Request) -> bool {
    let content_type = header(request, CONTENT_TYPE)
        .and_then(|value| value.split(';').next())
        .map(str::trim);
    match content_type {
        None | Some("application/x-www-form-urlencoded") => request.body().is_end_stream(),
        Some(content_type) => content_type.eq_ignore_ascii_case("application/json"),
    }
}
