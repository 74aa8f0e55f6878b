//! Errors as JSON.

use std::fmt::Display;
use std::io;

use axum::Json;
use axum::body::to_bytes;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use tcom_rules::RuleError;
use tcom_server::ControlError;

use crate::body::MAX_BODY_BYTES;

/// Why a request was refused.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Error {
    #[serde(skip)]
    status: StatusCode,
    /// The cause.
    error: String,
}

impl Error {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self {
            status,
            error: cause.to_string(),
        }
    }

    pub fn bad(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn missing(what: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format_args!("there is no {what}"))
    }

    pub fn conflict(cause: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, cause)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

impl From<RuleError> for Error {
    fn from(error: RuleError) -> Self {
        Self::bad(error)
    }
}

impl From<ControlError> for Error {
    fn from(error: ControlError) -> Self {
        let is_upstream = matches!(error, ControlError::Unreachable(_));
        Self::new(
            if is_upstream {
                StatusCode::BAD_GATEWAY
            } else {
                StatusCode::CONFLICT
            },
            error,
        )
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{AlreadyExists, IsADirectory, NotADirectory, NotFound};
        match error.kind() {
            NotFound => Self::missing("such file"),
            IsADirectory => Self::conflict("that is a folder; name a file in it"),
            AlreadyExists | NotADirectory => {
                Self::conflict("a folder of that path is a file; delete that first")
            }
            _ => Self::conflict(error),
        }
    }
}

/// The framework's own refusals are plain text.
pub async fn in_json(response: Response) -> Response {
    let is_json = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind == "application/json");
    if is_json || !response.status().is_client_error() {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = String::from_utf8_lossy(&to_bytes(body, MAX_BODY_BYTES).await.unwrap_or_default())
        .into_owned();
    let cause = if text.is_empty() {
        head.status.canonical_reason().unwrap_or_default()
    } else {
        &text
    };
    let (own, body) = Error::new(head.status, cause).into_response().into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.extend(own.headers);
    Response::from_parts(head, body)
}
