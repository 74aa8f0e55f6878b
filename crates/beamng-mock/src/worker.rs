//! One future on a thread and a runtime of its own.

use std::thread::JoinHandle;

use tokio_util::sync::CancellationToken;

use crate::StartError;

/// Dropping it ends the future, and waits for the thread.
pub struct Worker {
    ended: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// `prepare` runs at once, where it can open ports. It gives a result, and the future.
    pub fn spawn<T, F: Future<Output = ()> + Send + 'static>(
        name: &str,
        prepare: impl FnOnce() -> Result<(T, F), StartError>,
    ) -> Result<(T, Self), StartError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let inside = runtime.enter();
        let prepared = prepare();
        drop(inside);
        let (result, work) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => {
                // A plain drop panics if the caller is itself in a runtime.
                runtime.shutdown_background();
                return Err(error);
            }
        };
        let ended = CancellationToken::new();
        let end = ended.clone();
        let thread = std::thread::Builder::new()
            .name(name.to_owned())
            .spawn(move || {
                let _tell_the_owner = end.drop_guard_ref();
                // As a task, since each wake of the future that is blocked on costs a system call.
                if let Err(error) =
                    runtime.block_on(runtime.spawn(end.clone().run_until_cancelled_owned(work)))
                {
                    std::panic::resume_unwind(error.into_panic());
                }
            })?;
        Ok((
            result,
            Self {
                ended,
                thread: Some(thread),
            },
        ))
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// False if the future has panicked.
    pub fn stop(&mut self) -> bool {
        self.ended.cancel();
        self.thread
            .take()
            .is_none_or(|thread| thread.join().is_ok())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
