//! The events that ask the program to stop: signals, and the end of its parent process.

use std::io;

use platform::StopSignal;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
use tokio_util::sync::CancellationToken;

/// Catches SIGINT and SIGTERM from the moment that it is created.
#[cfg(unix)]
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

/// Catches Ctrl-C and Ctrl-Break from the moment that it is created.
#[cfg(windows)]
pub struct Signals {
    interrupt: CtrlC,
    terminate: CtrlBreak,
}

impl Signals {
    /// Installs the handlers. The caller must be inside a tokio runtime.
    pub fn new() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
        });
        #[cfg(windows)]
        return Ok(Self {
            interrupt: ctrl_c()?,
            terminate: ctrl_break()?,
        });
    }

    /// Waits for the next signal.
    pub async fn next(&mut self) -> StopSignal {
        tokio::select! {
            _ = self.interrupt.recv() => StopSignal::Interrupt,
            _ = self.terminate.recv() => StopSignal::Terminate,
        }
    }
}

/// Returns a token that is cancelled when stdin closes or, on Unix, when the parent process is
/// gone.
pub fn watch_parent() -> CancellationToken {
    let parent_gone = CancellationToken::new();

    let token = parent_gone.clone();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        token.cancel();
    });

    // A forked copy of the parent can keep stdin open, so the parent's id is watched too.
    #[cfg(unix)]
    {
        use std::os::unix::process::parent_id;
        let first_parent = parent_id();
        let token = parent_gone.clone();
        std::thread::spawn(move || {
            while parent_id() == first_parent {
                std::thread::sleep(std::time::Duration::from_millis(500));
            }
            token.cancel();
        });
    }
    parent_gone
}
