//! What every long command needs: a log, signals, and a progress bar.

use std::time::Duration;

use beamng_mock::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use tokio::runtime::Runtime;
use tracing::level_filters::LevelFilter;

use super::Error;
use super::log::Log;
use super::signals::Signals;

/// A job that is done sooner shows no bar.
const TICK: Duration = Duration::from_millis(300);

pub struct Console {
    pub runtime: Runtime,
    /// Caught from the start, so that one right after the ready line ends the server cleanly too.
    pub signals: Signals,
    _log: Log,
}

impl Console {
    pub fn new(level: LevelFilter) -> std::io::Result<Self> {
        let log = Log::start(level)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            signals: runtime.block_on(async { Signals::new() })?,
            runtime,
            _log: log,
        })
    }

    /// Does `work` while a terminal shows its progress. A signal cancels that progress.
    pub fn run<T: Send>(
        &mut self,
        work: impl FnOnce(&Progress) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let (progress, (done, mut result)) = (Progress::default(), tokio::sync::oneshot::channel());
        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(
            "{wide_bar} {percent:>3} %  {elapsed}",
        )?);
        let outcome = std::thread::scope(|threads| {
            threads.spawn(|| done.send(work(&progress)).is_ok());
            self.runtime.block_on(async {
                loop {
                    tokio::select! {
                        outcome = &mut result => break outcome,
                        _ = self.signals.next() => progress.cancel(),
                        () = tokio::time::sleep(TICK) => {
                            let [done, total] = progress.state();
                            bar.set_length(total.max(1));
                            bar.set_position(done);
                        }
                    }
                }
            })
        });
        bar.finish_and_clear();
        outcome?
    }
}
