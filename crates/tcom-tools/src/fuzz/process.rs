//! One run of the client, after which none of its processes is left.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use platform::Family;
pub use platform::forbid_core_dumps;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// Of each stream only the end is kept.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// An error that quotes a huge reply would push its own stack out.
const MAX_LINE_BYTES: usize = 2000;
/// For a hung client to say where it is. Only one that ignores the signal takes this long.
const STACK_DUMP_TIME: Duration = Duration::from_secs(5);
/// For the last output of a client that has ended. Only a pipe that another process holds open
/// takes this long.
const LAST_OUTPUT_TIME: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy)]
pub enum End {
    Exited(ExitStatus),
    TimedOut,
    /// By a signal to the fuzzer.
    Stopped,
}

pub struct Run {
    pub end: End,
    /// Its stdout, then its stderr.
    pub output: String,
    pub took: Duration,
}

/// The client has hung if `deadline` ends before it does.
pub async fn run(
    command: &[OsString],
    port: u16,
    deadline: impl Future<Output = ()>,
    stop: &CancellationToken,
) -> Result<Run, String> {
    let fill = |word: &OsString| {
        word.to_str().map_or(word.clone(), |word| {
            word.replace("{port}", &port.to_string()).into()
        })
    };
    let program = command.first().map(fill).ok_or("there is no command")?;
    let mut process = std::process::Command::new(&program);
    process
        .args(command[1..].iter().map(fill))
        .env("BEAMNG_MOCK_PORT", port.to_string());
    // Python then says where it is when it is aborted, and loses none of what it has printed.
    process.envs([("PYTHONFAULTHANDLER", "1"), ("PYTHONUNBUFFERED", "1")]);
    process
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (mut family, started) = (Family::found(&mut process), Instant::now());
    let spawned = tokio::process::Command::from(process)
        .kill_on_drop(true)
        .spawn();
    let mut child = spawned.map_err(|error| platform::blame_program(&program, &error))?;
    family.head = child.id();

    let (mut tails, streams) = (
        <[VecDeque<u8>; 2]>::default(),
        (child.stdout.take(), child.stderr.take()),
    );
    let (is_over, mut took) = (CancellationToken::new(), Duration::ZERO);
    let waiting = async {
        let end = tokio::select! {
            biased;
            () = stop.cancelled() => End::Stopped,
            status = child.wait() => End::Exited(status.map_err(|error| error.to_string())?),
            () = deadline => {
                family.abort();
                let _ = timeout(STACK_DUMP_TIME, child.wait()).await;
                End::TimedOut
            }
        };
        took = started.elapsed();
        drop(family);
        let _ = child.kill().await;
        Ok::<_, String>(end)
    };
    let [out, err] = &mut tails;
    let reading = async {
        let give_up = async {
            is_over.cancelled().await;
            tokio::time::sleep(LAST_OUTPUT_TIME).await;
        };
        tokio::select! {
            _ = async { tokio::join!(keep_tail(streams.0, out), keep_tail(streams.1, err)) } => {}
            () = give_up => {}
        }
    };
    let ending = async {
        let _tell_the_reader = is_over.drop_guard_ref();
        waiting.await
    };
    let (end, ()) = tokio::join!(ending, reading);
    let output = tails
        .map(|tail| String::from_utf8_lossy(&Vec::from(tail)).into_owned())
        .concat();
    Ok(Run {
        end: end?,
        output,
        took,
    })
}

async fn keep_tail(stream: Option<impl AsyncRead + Unpin>, tail: &mut VecDeque<u8>) {
    let (Some(mut stream), mut buffer, mut line_bytes) = (stream, vec![0; 8192], 0) else {
        return;
    };
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        for &byte in &buffer[..count] {
            line_bytes = if byte == b'\n' { 0 } else { line_bytes + 1 };
            tail.extend((line_bytes <= MAX_LINE_BYTES).then_some(byte));
        }
        tail.drain(..tail.len().saturating_sub(MAX_OUTPUT_BYTES));
    }
}
