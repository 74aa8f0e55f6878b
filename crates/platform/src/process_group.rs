//! Ends a child process together with all of its descendants.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

/// The environment variable that marks the members of a group. Descendants inherit it, so it
/// identifies even a process that has moved to another Unix process group.
const MARKER_VARIABLE: &str = "BEAMNG_MOCK_FUZZ_RUN";

/// A child process and all of its descendants. Dropping the group kills them all.
#[derive(Debug)]
pub struct ProcessGroup {
    /// The id of the child process. The caller sets it after spawning the command.
    pub leader_pid: Option<u32>,
    /// The `NAME=value` entry in the environment of every member.
    marker: String,
}

impl ProcessGroup {
    /// Configures `command` so that the process that it spawns leads a new group.
    pub fn new(command: &mut Command) -> Self {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let group_name = format!("{}-{number}", std::process::id());
        command.env(MARKER_VARIABLE, &group_name);
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        Self {
            leader_pid: None,
            marker: format!("{MARKER_VARIABLE}={group_name}"),
        }
    }

    /// Sends the group `SIGABRT`, on which Python and Go print their stacks. Does nothing on
    /// Windows.
    pub fn abort(&self) {
        #[cfg(unix)]
        signal_group(self.leader_pid, Signal::ABORT);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        kill_members(self.leader_pid, &self.marker);
    }
}

#[cfg(unix)]
fn signal_group(leader_pid: Option<u32>, signal: Signal) {
    if let Some(leader_pid) = leader_pid
        && let Ok(raw_pid) = leader_pid.try_into()
        && let Some(group) = Pid::from_raw(raw_pid)
    {
        let _ = kill_process_group(group, signal);
    }
}

/// Kills the leader's process group, and then every process that has `marker` in its environment.
#[cfg(unix)]
fn kill_members(leader_pid: Option<u32>, marker: &str) {
    signal_group(leader_pid, Signal::KILL);

    let Ok(processes) = std::fs::read_dir("/proc") else {
        return;
    };
    for entry in processes.flatten() {
        let name = entry.file_name();
        let raw_pid = name.to_str().and_then(|name| name.parse().ok());
        let Some(pid) = raw_pid.and_then(Pid::from_raw) else {
            continue;
        };
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        let mut variables = environment.split(|byte| *byte == 0);
        if variables.any(|variable| variable == marker.as_bytes()) {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

/// Kills the leader's process tree. The marker is of no use here, because the environment of
/// another process cannot be read.
#[cfg(not(unix))]
fn kill_members(leader_pid: Option<u32>, _marker: &str) {
    if let Some(pid) = leader_pid {
        let _ = Command::new("taskkill")
            .args(["/T", "/F", "/PID", &pid.to_string()])
            .output();
    }
}
