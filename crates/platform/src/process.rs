//! Signals for other processes, and the resource limits of this process.

#[cfg(unix)]
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};

/// A signal that asks a process to stop. The process may catch it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StopSignal {
    /// `SIGINT`, which Ctrl-C sends.
    Interrupt,
    /// `SIGTERM`, which `kill` and `docker stop` send.
    Terminate,
}

impl StopSignal {
    /// Sends the signal to a process. Returns `false` on a system without signals, where the caller
    /// has to kill the process instead.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn send_to(self, process_id: u32) -> bool {
        #[cfg(unix)]
        if let Some(pid) = process_id.try_into().ok().and_then(Pid::from_raw) {
            let signal = match self {
                Self::Interrupt => Signal::INT,
                Self::Terminate => Signal::TERM,
            };
            let _ = kill_process(pid, signal);
        }
        cfg!(unix)
    }
}

/// Disables core dumps for this process, and for every process that it starts afterwards.
pub fn disable_core_dumps() {
    #[cfg(unix)]
    {
        let limit = Rlimit {
            current: Some(0),
            ..getrlimit(Resource::Core)
        };
        let _ = setrlimit(Resource::Core, limit);
    }
}

/// Raises the soft limit on open files to 16,384, or to the hard limit if that is lower.
///
/// Each vehicle takes two file descriptors, and the default limit on macOS is only 256.
pub fn raise_open_file_limit() {
    #[cfg(unix)]
    {
        const WANTED: u64 = 16_384;
        // In an `Rlimit`, `None` means unlimited.
        let limit = getrlimit(Resource::Nofile);
        let target = limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED));
        if limit.current.is_some_and(|current| current < target) {
            let raised = Rlimit {
                current: Some(target),
                ..limit
            };
            let _ = setrlimit(Resource::Nofile, raised);
        }
    }
}
