//! A process and all that it starts, so that they can be ended together.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

/// It is inherited, and so marks even a process that has left the group.
const MARK_VARIABLE: &str = "BEAMNG_MOCK_FUZZ_RUN";

/// Dropping it kills them all.
#[derive(Debug)]
pub struct Family {
    /// The id of the first process, once it is spawned.
    pub head: Option<u32>,
    #[cfg_attr(
        not(unix),
        expect(dead_code, reason = "no other process's environment can be read")
    )]
    mark: String,
}

impl Family {
    /// Makes what `command` spawns the head of a family.
    pub fn found(command: &mut Command) -> Self {
        static SO_FAR: AtomicU64 = AtomicU64::new(0);
        let value = format!(
            "{}-{}",
            std::process::id(),
            SO_FAR.fetch_add(1, Ordering::Relaxed)
        );
        command.env(MARK_VARIABLE, &value);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Self {
            head: None,
            mark: format!("{MARK_VARIABLE}={value}"),
        }
    }

    /// Sends the signal on which Python and Go print their stacks, where there is one.
    pub fn abort(&self) {
        #[cfg(unix)]
        self.signal_group(rustix::process::Signal::ABORT);
    }

    #[cfg(unix)]
    fn signal_group(&self, signal: rustix::process::Signal) {
        if let Some(group) = self
            .head
            .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
        {
            let _ = rustix::process::kill_process_group(group, signal);
        }
    }
}

impl Drop for Family {
    #[cfg(unix)]
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process};
        self.signal_group(Signal::KILL);
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Some(id) = entry
                .file_name()
                .to_str()
                .and_then(|name| Pid::from_raw(name.parse().ok()?))
            else {
                continue;
            };
            let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
            if environment
                .split(|byte| *byte == 0)
                .any(|variable| variable == self.mark.as_bytes())
            {
                let _ = kill_process(id, Signal::KILL);
            }
        }
    }

    #[cfg(not(unix))]
    fn drop(&mut self) {
        if let Some(id) = self.head {
            let _ = Command::new("taskkill")
                .args(["/T", "/F", "/PID", &id.to_string()])
                .output();
        }
    }
}
