//! The error response: a status, and a JSON object with the cause.

use std::fmt::Display;
use std::io;

use axum::Json;
use axum::body::to_bytes;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use server_core::CommandError;
use tcom_rules::RuleError;

/// Maximum size of the text of one of axum's own refusals.
const MAX_REFUSAL_BYTES: usize = 1 << 20;

/// Why a request was refused.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "Error")]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// The cause.
    error: String,
}

impl ApiError {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self {
            status,
            error: cause.to_string(),
        }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    /// Status 404. `what` completes the sentence "there is no ...".
    pub fn not_found(what: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format_args!("there is no {what}"))
    }

    pub fn conflict(cause: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, cause)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

impl From<RuleError> for ApiError {
    fn from(error: RuleError) -> Self {
        Self::bad_request(error)
    }
}

impl From<CommandError> for ApiError {
    fn from(error: CommandError) -> Self {
        let status = match error {
            // The game behind a proxy does not answer.
            CommandError::Unreachable(_) => StatusCode::BAD_GATEWAY,
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, error)
    }
}

impl From<io::Error> for ApiError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{AlreadyExists, IsADirectory, NotADirectory, NotFound};
        match error.kind() {
            NotFound => Self::not_found("such file"),
            IsADirectory => Self::conflict("that is a folder; name a file in it"),
            AlreadyExists | NotADirectory => {
                Self::conflict("a folder of that path is a file; delete that first")
            }
            _ => Self::conflict(error),
        }
    }
}

/// The handler for a path that has no route.
pub async fn unknown_route() -> ApiError {
    ApiError::not_found("such route; a server lists its own at /openapi.json")
}

/// The handler for a method that a route does not take.
pub async fn unknown_method(method: Method) -> ApiError {
    let cause = format!(
        "this route takes no {method}; use a method of the Allow header, or see /openapi.json"
    );
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, cause)
}

/// Middleware that turns axum's own refusals, which are plain text, into an [`ApiError`].
pub async fn convert_to_json(response: Response) -> Response {
    let is_json = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|content_type| content_type == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }

    let (mut head, body) = response.into_parts();
    let bytes = to_bytes(body, MAX_REFUSAL_BYTES).await.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let cause = if text.is_empty() {
        head.status.canonical_reason().unwrap_or_default()
    } else {
        &text
    };

    // The original headers stay, except those that describe the body.
    let error = ApiError::new(head.status, cause);
    let (json_head, json_body) = error.into_response().into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.extend(json_head.headers);
    Response::from_parts(head, json_body)
}
