//! JSON bodies, and the texts of their errors.

use std::io;

use axum::Router;
use axum::body::Body;
use axum::routing::put;
use futures_util::stream;

use super::rig::{Answer, Rig, request};
use crate::body::JsonText;

/// Returns the text that a handler gets for `body`, or the refusal.
async fn read(body: impl Into<Body>) -> Answer {
    let router = Router::new().route("/", put(async |JsonText(text): JsonText| text));
    Answer::of(&router, request("PUT /", &[], body)).await
}

fn chunked(chunks: Vec<io::Result<String>>) -> Body {
    Body::from_stream(stream::iter(chunks))
}

#[tokio::test]
async fn a_body_is_decoded_by_its_byte_order_mark() {
    let bodies: [(&'static [u8], &str); 5] = [
        (b"", "{}"),
        (b"[1]", "[1]"),
        (b"\xEF\xBB\xBF[1]", "[1]"),
        (b"\xFF\xFE[\x001\x00]\x00", "[1]"),
        (b"\xFE\xFF\x00[\x001\x00]", "[1]"),
    ];
    for (bytes, expected) in bodies {
        assert_eq!(read(bytes).await.text, expected, "{bytes:?}");
    }

    let cause = "the body: it is not UTF-8, or UTF-16 with a byte order mark; save it as UTF-8";
    for bytes in [&b"[\x001\x00]\x00"[..], b"\"\xE4\""] {
        read(bytes).await.assert_refused(400, cause);
    }
}

#[tokio::test]
async fn a_body_may_hold_one_mebibyte_in_any_number_of_chunks() {
    let half = || Ok("x".repeat(1 << 19));
    assert_eq!(
        read(chunked(vec![half(), half()])).await.text.len(),
        1 << 20
    );

    let answer = read(chunked(vec![half(), half(), Ok("x".to_owned())])).await;
    answer.assert_refused(413, "a body may hold 1048576 bytes");
}

#[tokio::test]
async fn a_body_that_breaks_off_is_refused() {
    let chunks = vec![Ok("{}".to_owned()), Err(io::Error::other("cut off"))];
    read(chunked(chunks)).await.assert_refused(400, "cut off");
}

#[tokio::test]
async fn an_error_names_the_field_and_the_world_is_left_alone() {
    let rig = Rig::start();
    for (route, body, expected_start) in [
        ("POST /step", "[1]", "it must be a JSON object"),
        ("POST /step", "{} {}", "trailing characters"),
        (
            "POST /step",
            r#"{"cont": 1}"#,
            "cont: unknown field `cont`, expected `count`",
        ),
        (
            "POST /step",
            r#"{"count": 1.5}"#,
            "count: invalid value: floating point `1.5`, expected a whole number from 0",
        ),
        (
            "POST /step",
            r#"{"count": -1}"#,
            "count: invalid value: integer `-1`, expected a whole number from 0",
        ),
        ("POST /player", "", "missing field `vid`"),
        (
            "POST /vehicles",
            r#"{"pos": [0, "1", 2]}"#,
            "pos[1]: invalid type: string \"1\"",
        ),
        (
            "POST /vehicles/ego/damage",
            r#"{"energy_j": -1}"#,
            "energy_j: must be from 0 to 1e12",
        ),
        (
            "POST /vehicles/ego/damage",
            r#"{"side": "top"}"#,
            "side: unknown variant `top`",
        ),
        (
            "PUT /advertised-port",
            r#"{"port": 0}"#,
            "port: must be from 1 to 65535",
        ),
        (
            "PUT /advertised-port",
            r#"{"port": 65536}"#,
            "port: 65536 is out of range",
        ),
        (
            "POST /replay",
            r#"{"captures": []}"#,
            "captures: must hold 1 to 64 paths",
        ),
        (
            "POST /rules",
            "[[rules]]",
            "this is TOML; send the rules as JSON",
        ),
    ] {
        let answer = rig.send(route, body).await;
        let cause = answer.json()["error"].as_str().unwrap().to_owned();
        assert_eq!(answer.status, 400, "{body}");
        assert!(cause.starts_with(expected_start), "{body}: {cause}");
    }
    assert_eq!(rig.take_requests(), []);
}

#[tokio::test]
async fn a_bad_query_or_path_parameter_is_refused_in_json() {
    let rig = Rig::start();
    for (route, expected_part) in [
        ("GET /journal?last=many", "last: invalid digit"),
        ("GET /journal?typ=Step", "unknown field `typ`"),
        ("DELETE /rules/first", "Cannot parse `first`"),
    ] {
        let answer = rig.call(route).await;
        assert_eq!(answer.status, 400, "{route}");
        assert_eq!(answer.headers["content-type"], "application/json");
        let cause = answer.json()["error"].as_str().unwrap().to_owned();
        assert!(cause.contains(expected_part), "{route}: {cause}");
    }
}
