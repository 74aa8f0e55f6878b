//! The threads that render. They start with the first reading, so a server without sensors has
//! none.

use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

use rayon::{ThreadPool, ThreadPoolBuilder};

#[derive(Debug, Clone, Default)]
pub struct Threads {
    /// `None` for one a core.
    count: Option<NonZeroUsize>,
    pool: Arc<OnceLock<Result<ThreadPool, String>>>,
}

impl Threads {
    pub fn new(count: Option<NonZeroUsize>) -> Self {
        Self {
            count,
            pool: Arc::default(),
        }
    }

    pub fn run<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, String> + Send,
    ) -> Result<T, String> {
        let pool = self.pool.get_or_init(|| {
            let count = self
                .count
                .or_else(|| std::thread::available_parallelism().ok())
                .map_or(1, NonZeroUsize::get);
            let pool = ThreadPoolBuilder::new()
                .num_threads(count)
                .thread_name(|index| format!("render-{index}"))
                .build();
            pool.map_err(|error| {
                format!("{count} rendering threads cannot be started, so lower --threads: {error}")
            })
        });
        pool.as_ref().map_err(String::clone)?.install(work)
    }
}
