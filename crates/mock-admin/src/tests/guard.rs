//! The checks of a request's host, origin, token and content type.

use axum::Router;
use axum::routing::{get, post};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::rig::{Answer, request};
use crate::guard::{AccessPolicy, Guard};

fn guarded(is_on_loopback: bool, token: Option<&str>) -> Router {
    let access = AccessPolicy {
        token: token.map(str::to_owned),
        host_names: vec!["mock.ci.example".to_owned()],
    };
    let router = Router::new()
        .route("/health", get(async || "ready"))
        .route("/state", get(async || "state"))
        .route("/reset", post(async || "reset"));
    Guard {
        is_on_loopback,
        access,
    }
    .protect(router)
}

async fn ask(router: &Router, route: &str, headers: &[(&str, &str)]) -> Answer {
    Answer::of(router, request(route, headers, "")).await
}

#[tokio::test]
async fn the_allowed_hosts_depend_on_the_listening_address() {
    for (host, on_loopback, elsewhere) in [
        ("localhost", 200, 200),
        ("LocalHost:26252", 200, 200),
        ("127.0.0.1:26252", 200, 200),
        ("127.8.9.10", 200, 200),
        ("[::1]", 200, 200),
        ("[::1]:26252", 200, 200),
        ("mock.ci.example", 200, 200),
        ("MOCK.ci.example:80", 200, 200),
        ("192.0.2.7:26252", 403, 200),
        ("[2001:db8::7]:26252", 403, 200),
        ("beamng:26252", 403, 200),
        ("page.example", 403, 403),
        ("localhost.page.example", 403, 403),
        ("127.0.0.1.page.example:26252", 403, 403),
        ("sub.mock.ci.example", 403, 403),
        ("bücher", 403, 403),
        ("", 403, 403),
    ] {
        for (is_on_loopback, expected) in [(true, on_loopback), (false, elsewhere)] {
            let router = guarded(is_on_loopback, None);
            let answer = ask(&router, "GET /state", &[("host", host)]).await;
            assert_eq!(
                answer.status, expected,
                "{host}, loopback: {is_on_loopback}"
            );
        }
    }
}

#[tokio::test]
async fn a_refused_host_is_told_what_is_allowed() {
    for (is_on_loopback, cause) in [
        (
            true,
            "on loopback the API answers only to localhost, to loopback addresses and to the names \
             in --allow-host",
        ),
        (
            false,
            "the API answers only to IP addresses, to names without a dot and to the names in \
             --allow-host",
        ),
    ] {
        let router = guarded(is_on_loopback, None);
        let answer = ask(&router, "GET /health", &[("host", "page.example")]).await;
        answer.assert_refused(403, cause);
    }
}

#[tokio::test]
async fn an_origin_must_name_the_same_host_and_port() {
    let router = guarded(true, None);
    let from = async |origin| {
        let headers = [("host", "localhost:26252"), ("origin", origin)];
        ask(&router, "POST /reset", &headers).await
    };

    for origin in ["http://localhost:26252", "https://localhost:26252"] {
        assert_eq!(from(origin).await.text, "reset", "{origin}");
    }
    let cause = "the API answers no web page of another origin";
    for origin in [
        "http://localhost:8080",
        "http://localhost",
        "http://127.0.0.1:26252",
        "http://page.example",
        "localhost:26252",
        "null",
    ] {
        from(origin).await.assert_refused(403, cause);
    }
    let without_host = ask(&router, "POST /reset", &[("origin", "http://localhost")]).await;
    without_host.assert_refused(403, cause);
}

#[tokio::test]
async fn the_token_is_a_bearer_token_or_a_password() {
    let router = guarded(true, Some("to:ken"));
    let basic = |credentials| format!("Basic {}", STANDARD.encode(credentials));
    for (authorization, expected) in [
        ("Bearer to:ken", 200),
        ("bearer to:ken", 200),
        (&basic("anyone:to:ken"), 200),
        (&basic(":to:ken"), 200),
        ("Bearer to:keN", 401),
        ("Bearer to:ke", 401),
        ("Bearer to:kens", 401),
        ("Bearer ", 401),
        ("to:ken", 401),
        ("Token to:ken", 401),
        ("Basic to:ken", 401),
        (&basic("to:ken"), 401),
    ] {
        let answer = ask(&router, "GET /state", &[("authorization", authorization)]).await;
        assert_eq!(answer.status, expected, "{authorization}");
    }
}

#[tokio::test]
async fn only_the_health_route_needs_no_token() {
    let router = guarded(true, Some("token"));
    assert_eq!(ask(&router, "GET /health", &[]).await.text, "ready");

    for route in ["GET /state", "POST /reset", "GET /health/", "GET /nothing"] {
        let answer = ask(&router, route, &[]).await;
        answer.assert_refused(
            401,
            "give the server's --admin-token as Authorization: Bearer",
        );
        assert_eq!(
            answer.headers["www-authenticate"],
            "Basic realm=\"beamng-mock\""
        );
    }
}

#[tokio::test]
async fn the_body_of_a_post_must_be_declared_as_json() {
    const FORM: &str = "application/x-www-form-urlencoded";
    let router = guarded(true, None);
    for (content_type, body, is_allowed) in [
        (Some("application/json"), "{}", true),
        (Some("Application/JSON ; charset=utf-8"), "{}", true),
        (None, "", true),
        (Some(FORM), "", true),
        (None, "{}", false),
        (Some(FORM), "{}", false),
        (Some("text/plain"), "", false),
        (Some("text/plain; application/json"), "{}", false),
    ] {
        let header = content_type.map(|value| ("content-type", value));
        let answer = Answer::of(&router, request("POST /reset", header.as_slice(), body)).await;
        if is_allowed {
            assert_eq!(answer.text, "reset", "{content_type:?}");
        } else {
            answer.assert_refused(415, "send the body as Content-Type: application/json");
        }
    }
}

#[tokio::test]
async fn an_unknown_route_or_method_is_refused_in_json() {
    let router = guarded(true, None);
    let answer = ask(&router, "GET /nothing", &[]).await;
    answer.assert_refused(
        404,
        "there is no such route; a server lists its own at /openapi.json",
    );

    let answer = ask(&router, "GET /reset", &[]).await;
    answer.assert_refused(
        405,
        "this route takes no GET; use a method of the Allow header, or see /openapi.json",
    );
    assert_eq!(answer.headers["allow"], "POST");
}

#[tokio::test]
async fn a_browser_may_not_guess_the_content_type() {
    let answer = ask(&guarded(true, None), "GET /state", &[]).await;
    assert_eq!(answer.headers["x-content-type-options"], "nosniff");
}
