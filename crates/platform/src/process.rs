//! Signals for another process, and the limits of this one.

#[cfg(unix)]
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};

/// A request to stop, which a process may catch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// As by Ctrl-C.
    Interrupt,
    /// As by `kill` or `docker stop`.
    Terminate,
}

impl Stop {
    /// False where the system has no such signal, so that the caller has to kill the process.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn send_to(self, process_id: u32) -> bool {
        #[cfg(unix)]
        if let Some(id) = process_id.try_into().ok().and_then(Pid::from_raw) {
            let _ = kill_process(
                id,
                if self == Self::Interrupt {
                    Signal::INT
                } else {
                    Signal::TERM
                },
            );
        }
        cfg!(unix)
    }
}

/// For this process, and all that it starts from now on.
pub fn forbid_core_dumps() {
    #[cfg(unix)]
    let _ = setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            ..getrlimit(Resource::Core)
        },
    );
}

/// Each vehicle takes two file descriptors, and macOS starts with 256.
pub fn allow_many_sockets() {
    #[cfg(unix)]
    {
        const WANTED: u64 = 16_384;
        let limit = getrlimit(Resource::Nofile);
        let wanted = Some(limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        if limit.current.is_some() && limit.current < wanted {
            let _ = setrlimit(
                Resource::Nofile,
                Rlimit {
                    current: wanted,
                    ..limit
                },
            );
        }
    }
}
