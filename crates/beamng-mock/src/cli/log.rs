//! The log. A thread of its own writes it to stderr, so that an unread pipe cannot stop the server.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::{Duration, Instant};

use tracing::level_filters::LevelFilter;

/// Beyond this many unwritten lines, new ones are dropped.
const MAX_BACKLOG_LINES: usize = 4096;
/// How long the end of the program waits for a reader of stderr to take the last lines.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

/// A message to the thread that writes the log.
enum LogMessage {
    Line(Vec<u8>),
    /// The writing thread drops the sender once all earlier lines are written.
    Flush(SyncSender<()>),
}

/// The writer that `tracing` formats its events into. Writing never blocks.
struct LineSender(SyncSender<LogMessage>);

impl Write for &LineSender {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(LogMessage::Line(line.to_vec()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The running log. Dropping this guard waits for the last lines to be written.
pub struct Log(SyncSender<LogMessage>);

impl Log {
    /// Sends all `tracing` events at `level` or above to stderr.
    pub fn start(level: LevelFilter) -> io::Result<Self> {
        let (sender, messages) = mpsc::sync_channel(MAX_BACKLOG_LINES);
        std::thread::Builder::new()
            .name("log".to_owned())
            .spawn(move || write_lines(messages))?;
        let writer = Arc::new(LineSender(sender.clone()));
        tracing_subscriber::fmt()
            .with_writer(writer)
            .with_max_level(level)
            .with_target(false)
            .init();
        Ok(Self(sender))
    }
}

/// Runs the thread that writes the log.
fn write_lines(messages: Receiver<LogMessage>) {
    for message in messages {
        match message {
            LogMessage::Line(line) => {
                let _ = io::stderr().write_all(&line);
            }
            LogMessage::Flush(done) => drop(done),
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        let (done, flushed) = mpsc::sync_channel(0);
        let mut message = LogMessage::Flush(done);
        // A blocking send could wait for ever, if nobody reads stderr.
        while let Err(TrySendError::Full(unsent)) = self.0.try_send(message) {
            if Instant::now() > deadline {
                return;
            }
            message = unsent;
            std::thread::sleep(Duration::from_millis(5));
        }
        let _ = flushed.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }
}
