//! The requests to stop that the system can send.

use std::io;

use platform::Stop;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};
use tokio_util::sync::CancellationToken;

/// Catches the signals from the moment that it is made.
#[cfg(unix)]
pub struct Signals(Signal, Signal);
#[cfg(windows)]
pub struct Signals(CtrlC, CtrlBreak);

impl Signals {
    pub fn new() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ));
        #[cfg(windows)]
        return Ok(Self(ctrl_c()?, ctrl_break()?));
    }

    pub async fn next(&mut self) -> Stop {
        tokio::select! {
            _ = self.0.recv() => Stop::Interrupt,
            _ = self.1.recv() => Stop::Terminate,
        }
    }
}

/// It is cancelled when stdin closes. A forked copy of the parent can keep that open, so the parent
/// is watched too.
pub fn parent_gone() -> CancellationToken {
    let gone = CancellationToken::new();
    let guard = gone.clone().drop_guard();
    std::thread::spawn(move || (io::copy(&mut io::stdin(), &mut io::sink()), drop(guard)));
    #[cfg(unix)]
    {
        use std::os::unix::process::parent_id;
        let (parent, guard) = (parent_id(), gone.clone().drop_guard());
        std::thread::spawn(move || {
            while parent_id() == parent {
                std::thread::sleep(std::time::Duration::from_millis(500));
            }
            drop(guard);
        });
    }
    gone
}
