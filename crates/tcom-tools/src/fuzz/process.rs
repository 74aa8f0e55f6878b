//! Runs the client once, collects its output, and leaves none of its processes behind.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use platform::ProcessGroup;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// Only this much of the end of stdout is kept, and as much of stderr.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// Longer lines are cut, since an error that quotes a huge reply would push its own stack out of
/// the kept output.
const MAX_LINE_BYTES: usize = 2000;
/// How long an aborted client gets to print its stack. Only a client that ignores the signal takes
/// this long.
const STACK_DUMP_TIMEOUT: Duration = Duration::from_secs(5);
/// How long to wait for the last output of a client that has ended. Only a pipe that another
/// process holds open takes this long.
const LAST_OUTPUT_TIMEOUT: Duration = Duration::from_secs(2);

/// How the client's process has ended.
#[derive(Debug, Clone, Copy)]
pub enum Termination {
    /// The client has ended by itself.
    Exited(ExitStatus),
    /// The client was still running at its deadline.
    TimedOut,
    /// A signal to the fuzzer has cut the run short.
    Stopped,
}

/// One finished run of the client.
pub struct ClientRun {
    pub termination: Termination,
    /// The end of the client's stdout, followed by the end of its stderr.
    pub output: String,
    pub duration: Duration,
}

/// Runs `command` against the server on `port`. The client has hung if `deadline` completes before
/// it exits.
pub async fn run(
    command: &[OsString],
    port: u16,
    deadline: impl Future<Output = ()>,
    stop: &CancellationToken,
) -> Result<ClientRun, String> {
    let (program, arguments) = command.split_first().ok_or("there is no command")?;
    let program = fill_in_port(program, port);
    let mut process = std::process::Command::new(&program);
    process
        .args(arguments.iter().map(|word| fill_in_port(word, port)))
        .env("BEAMNG_MOCK_PORT", port.to_string())
        // With these two, Python prints its stack when it is aborted, and loses no earlier output.
        .env("PYTHONFAULTHANDLER", "1")
        .env("PYTHONUNBUFFERED", "1")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());

    let mut group = ProcessGroup::new(&mut process);
    let started = Instant::now();
    let mut child = tokio::process::Command::from(process)
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| platform::with_program_hint(&program, &error))?;
    group.leader_pid = child.id();
    let stdout = child.stdout.take();
    let stderr = child.stderr.take();

    let has_ended = CancellationToken::new();
    let wait_for_end = async {
        let _cancel_on_return = has_ended.drop_guard_ref();
        let termination = tokio::select! {
            biased;
            () = stop.cancelled() => Termination::Stopped,
            status = child.wait() => {
                Termination::Exited(status.map_err(|error| error.to_string())?)
            }
            () = deadline => {
                group.abort();
                let _ = timeout(STACK_DUMP_TIMEOUT, child.wait()).await;
                Termination::TimedOut
            }
        };
        let duration = started.elapsed();
        // Dropping the group kills whatever the client has started.
        drop(group);
        let _ = child.kill().await;
        Ok::<_, String>((termination, duration))
    };

    // The pipes are read while the client runs, since it would block on a full one.
    let mut stdout_tail = VecDeque::new();
    let mut stderr_tail = VecDeque::new();
    let read_output = async {
        let read_both = async {
            tokio::join!(
                read_tail(stdout, &mut stdout_tail),
                read_tail(stderr, &mut stderr_tail)
            )
        };
        let give_up = async {
            has_ended.cancelled().await;
            tokio::time::sleep(LAST_OUTPUT_TIMEOUT).await;
        };
        tokio::select! {
            _ = read_both => {}
            () = give_up => {}
        }
    };

    let (result, ()) = tokio::join!(wait_for_end, read_output);
    let (termination, duration) = result?;
    let mut output = String::from_utf8_lossy(stdout_tail.make_contiguous()).into_owned();
    output += &String::from_utf8_lossy(stderr_tail.make_contiguous());
    Ok(ClientRun {
        termination,
        output,
        duration,
    })
}

/// Replaces `{port}` in one word of the command line.
fn fill_in_port(word: &OsString, port: u16) -> OsString {
    match word.to_str() {
        Some(text) => text.replace("{port}", &port.to_string()).into(),
        None => word.clone(),
    }
}

/// Reads `stream` to its end, and keeps its last bytes in `tail`.
async fn read_tail(stream: Option<impl AsyncRead + Unpin>, tail: &mut VecDeque<u8>) {
    let Some(mut stream) = stream else {
        return;
    };
    let mut buffer = vec![0; 8192];
    let mut line_bytes = 0;
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        for &byte in &buffer[..count] {
            line_bytes = if byte == b'\n' { 0 } else { line_bytes + 1 };
            if line_bytes <= MAX_LINE_BYTES {
                tail.push_back(byte);
            }
        }
        tail.drain(..tail.len().saturating_sub(MAX_OUTPUT_BYTES));
    }
}
