//! The threads that render sensor readings.

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// A handle to the rendering threads. Clones share the same threads.
///
/// The threads start with the first reading, so a server without sensors has none.
#[derive(Debug, Clone, Default)]
pub struct RenderPool {
    /// The number of threads, or `None` for one for each core.
    thread_count: Option<NonZeroUsize>,
    pool: Arc<OnceLock<Result<ThreadPool, String>>>,
}

impl RenderPool {
    pub fn new(thread_count: Option<NonZeroUsize>) -> Self {
        Self {
            thread_count,
            pool: Arc::default(),
        }
    }

    /// Runs `job` so that its parallel iterators use these threads, and waits for the result. Fails
    /// if the threads cannot be started.
    pub fn run<T: Send>(
        &self,
        job: impl FnOnce() -> Result<T, String> + Send,
    ) -> Result<T, String> {
        match self.pool.get_or_init(|| self.start_threads()) {
            Ok(pool) => pool.install(job),
            Err(cause) => Err(cause.clone()),
        }
    }

    fn start_threads(&self) -> Result<ThreadPool, String> {
        let count = self
            .thread_count
            .or_else(|| std::thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get);
        ThreadPoolBuilder::new()
            .num_threads(count)
            .thread_name(|index| format!("render-{index}"))
            .build()
            .map_err(|error| {
                format!("{count} rendering threads cannot be started, so lower --threads: {error}")
            })
    }
}
