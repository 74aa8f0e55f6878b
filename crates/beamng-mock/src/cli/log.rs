//! The log. A thread of its own writes it to stderr, so that an unread pipe cannot stop the server.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::time::{Duration, Instant};

use tracing::level_filters::LevelFilter;

/// Beyond this many unwritten lines, new ones are dropped.
const MAX_BACKLOG_LINES: usize = 4096;
/// How long the end of the program waits for a reader of stderr to take the last lines.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

enum Message {
    Line(Vec<u8>),
    /// The writing thread drops the sender once all earlier lines are written.
    Flush(SyncSender<()>),
}

struct LineSender(SyncSender<Message>);

impl Write for &LineSender {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let _ = self.0.try_send(Message::Line(line.to_vec()));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Dropping the log writes its last lines.
pub struct Log(SyncSender<Message>);

impl Log {
    /// Sends all `tracing` events of that level to stderr from now on.
    pub fn start(level: LevelFilter) -> io::Result<Self> {
        let (sender, messages) = mpsc::sync_channel(MAX_BACKLOG_LINES);
        std::thread::Builder::new()
            .name("log".to_owned())
            .spawn(move || {
                for message in messages {
                    match message {
                        Message::Line(line) => drop(io::stderr().write_all(&line)),
                        Message::Flush(done) => drop(done),
                    }
                }
            })?;
        let writer = Arc::new(LineSender(sender.clone()));
        tracing_subscriber::fmt()
            .with_writer(writer)
            .with_max_level(level)
            .with_target(false)
            .init();
        Ok(Self(sender))
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        let (done, flushed) = mpsc::sync_channel(0);
        let mut message = Message::Flush(done);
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
