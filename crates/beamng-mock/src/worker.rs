//! Runs one future on a thread and a tokio runtime of its own.

use std::thread::JoinHandle;

use tokio_util::sync::CancellationToken;

use crate::StartError;

/// A thread that runs one future. Dropping the worker cancels the future, and joins the thread.
pub struct Worker {
    /// The owner cancels this token to stop the future, and the thread cancels it when it ends.
    ended: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    /// Starts a thread called `name`.
    ///
    /// `prepare` runs first, on the calling thread but in the context of the new runtime, so that
    /// it can bind ports. It returns a value for the caller, and the future for the thread.
    pub fn spawn<T, F: Future<Output = ()> + Send + 'static>(
        name: &str,
        prepare: impl FnOnce() -> Result<(T, F), StartError>,
    ) -> Result<(T, Self), StartError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let prepared = {
            let _context = runtime.enter();
            prepare()
        };
        let (value, future) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => {
                // Dropping a runtime panics if the caller is itself inside one.
                runtime.shutdown_background();
                return Err(error);
            }
        };

        let ended = CancellationToken::new();
        let token = ended.clone();
        let run = move || {
            let _cancel_on_exit = token.drop_guard_ref();
            // The future runs as a task, since each wake-up of the future that `block_on` polls
            // directly costs a system call.
            let task = runtime.spawn(token.clone().run_until_cancelled_owned(future));
            if let Err(error) = runtime.block_on(task) {
                std::panic::resume_unwind(error.into_panic());
            }
        };
        let thread = std::thread::Builder::new()
            .name(name.to_owned())
            .spawn(run)?;

        let worker = Self {
            ended,
            thread: Some(thread),
        };
        Ok((value, worker))
    }

    /// Waits until the future has ended or has been told to stop.
    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Cancels the future, and joins the thread. Returns false if the future has panicked.
    pub fn stop(&mut self) -> bool {
        self.ended.cancel();
        match self.thread.take() {
            Some(thread) => thread.join().is_ok(),
            None => true,
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}
