//! The log, the signal handlers and the progress bar that every long command needs.

use std::time::Duration;

use beamng_mock::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::runtime::Runtime;
use tracing::level_filters::LevelFilter;

use super::Error;
use super::log::Log;
use super::signals::Signals;

/// The time between two updates of the progress bar. A job that ends sooner shows no bar.
const REDRAW_INTERVAL: Duration = Duration::from_millis(300);

/// The surroundings of a long command. A process may create only one, since it starts the log.
pub struct Console {
    /// A single-threaded runtime for the command's own async work.
    pub runtime: Runtime,
    /// Signals are caught from the start, so that one which comes right after the ready line also
    /// ends the server cleanly.
    pub signals: Signals,
    _log: Log,
}

impl Console {
    pub fn new(level: LevelFilter) -> std::io::Result<Self> {
        let log = Log::start(level)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let signals = runtime.block_on(async { Signals::new() })?;
        Ok(Self {
            runtime,
            signals,
            _log: log,
        })
    }

    /// Runs `job` on another thread, and shows its progress if stderr is a terminal. A signal
    /// cancels the [`Progress`], after which the job is expected to return soon.
    pub fn run_with_progress<T: Send>(
        &mut self,
        job: impl FnOnce(&Progress) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let progress = Progress::default();
        let (sender, mut receiver) = tokio::sync::oneshot::channel();
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3} %  {elapsed}")?;
        let bar = ProgressBar::no_length().with_style(style);

        let received = std::thread::scope(|scope| {
            scope.spawn(|| {
                let _ = sender.send(job(&progress));
            });
            self.runtime.block_on(async {
                loop {
                    tokio::select! {
                        received = &mut receiver => break received,
                        _ = self.signals.next() => progress.cancel(),
                        () = tokio::time::sleep(REDRAW_INTERVAL) => {
                            let [done, total] = progress.done_and_total();
                            bar.set_length(total.max(1));
                            bar.set_position(done);
                        }
                    }
                }
            })
        });
        bar.finish_and_clear();
        received?
    }
}
