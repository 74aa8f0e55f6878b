//! Reads the bodies of requests. An error in a JSON body names the field.

use std::time::Duration;

use axum::body::{BodyDataStream, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;

use crate::error::ApiError;

/// Maximum size of a JSON body.
const MAX_BODY_BYTES: usize = 1 << 20;
/// Maximum wait for the next chunk of a body. Uploads take turns, so one that stalled would hold up
/// the others.
const CHUNK_TIMEOUT: Duration = Duration::from_secs(30);

/// Waits for the next chunk of a body. Returns `None` at the body's end.
pub async fn next_chunk(chunks: &mut BodyDataStream) -> Result<Option<Bytes>, ApiError> {
    match tokio::time::timeout(CHUNK_TIMEOUT, chunks.next()).await {
        Ok(chunk) => chunk.transpose().map_err(ApiError::bad_request),
        Err(_) => Err(ApiError::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body has stalled; send it again",
        )),
    }
}

/// Extracts a JSON body as text, without parsing it. An empty body becomes `{}`.
pub struct JsonText(pub String);

impl<S: Sync> FromRequest<S> for JsonText {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        // A buffer that grew by steps would take twice the memory, and leave holes in the heap.
        let announced_bytes = request.body().size_hint().lower();
        let mut bytes = Vec::with_capacity(announced_bytes.min(MAX_BODY_BYTES as u64) as usize);

        let mut chunks = request.into_body().into_data_stream();
        while let Some(chunk) = next_chunk(&mut chunks).await? {
            if bytes.len() + chunk.len() > MAX_BODY_BYTES {
                let cause = format!("a body may hold {MAX_BODY_BYTES} bytes");
                return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            bytes.extend_from_slice(&chunk);
        }

        let text = tcom_capture::text::decode(&bytes)
            .map_err(|cause| ApiError::bad_request(format_args!("the body: {cause}")))?;
        if text.is_empty() {
            return Ok(Self("{}".to_owned()));
        }
        Ok(Self(text))
    }
}

/// Extracts a JSON body, parsed as a `T`.
pub struct JsonBody<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let JsonText(text) = JsonText::from_request(request, state).await?;
        Ok(Self(tcom_rules::read_json(text.as_bytes())?))
    }
}
