//! The bodies of requests. The errors of those in JSON name the field.

use std::time::Duration;

use axum::body::{BodyDataStream, Bytes, HttpBody};
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;

use crate::Error;

pub const MAX_BODY_BYTES: usize = 1 << 20;
/// Uploads take turns, so one that stalls has to go.
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn next_chunk(chunks: &mut BodyDataStream) -> Result<Option<Bytes>, Error> {
    let stalled = |_| {
        Error::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body has stalled; send it again",
        )
    };
    tokio::time::timeout(PATIENCE, chunks.next())
        .await
        .map_err(stalled)?
        .transpose()
        .map_err(Error::bad)
}

/// A JSON body, still as text. An empty one is `{}`.
pub struct JsonText(pub String);

impl<S: Sync> FromRequest<S> for JsonText {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self, Error> {
        // Growing by steps would take twice the room, and leave holes in the heap.
        let announced_bytes = request
            .body()
            .size_hint()
            .lower()
            .min(MAX_BODY_BYTES as u64) as usize;
        let (mut bytes, mut chunks) = (
            Vec::with_capacity(announced_bytes),
            request.into_body().into_data_stream(),
        );
        while let Some(chunk) = next_chunk(&mut chunks).await? {
            if bytes.len() + chunk.len() > MAX_BODY_BYTES {
                let cause = format!("a body may hold {MAX_BODY_BYTES} bytes");
                return Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            bytes.extend_from_slice(&chunk);
        }
        let text = tcom_capture::text::decode(&bytes)
            .map_err(|cause| Error::bad(format_args!("the body: {cause}")))?;
        Ok(Self(if text.is_empty() {
            "{}".to_owned()
        } else {
            text
        }))
    }
}

/// A JSON body.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self, Error> {
        let JsonText(text) = JsonText::from_request(request, state).await?;
        Ok(Self(tcom_rules::read_json(text.as_bytes())?))
    }
}
