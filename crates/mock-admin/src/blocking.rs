//! Keeps slow work off the thread that serves HTTP.

use axum::http::StatusCode;

use crate::error::ApiError;

/// Runs long or blocking work on another thread, so that the API's own stays free for `/health`. A
/// panic becomes status 500.
pub async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(_) => Err(ApiError::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "a bug in beamng-mock; please report it with the log",
        )),
    }
}
