//! `serve`: runs a server until a signal, a `Quit` or the end of its command.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use beamng_mock::MockServer;
use tcom_protocol::{Notice, NoticeKind, printable};
use tcom_server::NoticeReport;
use tempfile::TempDir;
use tracing::level_filters::LevelFilter;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};

use super::arguments::{self, Command, Exported, ServeOptions};
use super::game_flags::Launch;
use super::signals::Signals;
use super::{Outcome, child, home};

/// Beyond this many unwritten lines the log loses some, so that an unread pipe cannot stop the server.
const MAX_LOG_BACKLOG_LINES: usize = 4096;

pub fn run(options: &ServeOptions, exported: &Exported) -> Outcome {
    let _flush_log = start_log(options.log);
    serve(options, exported, None, Vec::new())
}

pub fn as_game(launch: Launch) -> Outcome {
    let (Command::Serve(options), _) = arguments::parse(launch.arguments).unwrap_or_else(|error| error.exit()) else {
        unreachable!("a launch is always turned into `serve`");
    };
    let _flush_log = start_log(options.log);
    if !launch.unknown_flags.is_empty() {
        tracing::warn!("acting as the game, and ignoring {}", printable(&launch.unknown_flags.join(" ")));
    }
    let ignored = |statement| Notice::new(NoticeKind::Lua, format!("Lua given at launch is not run: {statement}"));
    serve(&options, &Vec::new(), home::around(&launch.executable), launch.ignored_lua.iter().map(ignored).collect())
}

fn serve(options: &ServeOptions, exported: &Exported, home: Option<&Path>, notices: Vec<Notice>) -> Outcome {
    allow_many_sockets();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // Before the ready line, so that a signal right after it ends the server cleanly too.
    let mut signals = runtime.block_on(async { Signals::new() })?;

    let temporary;
    let home = if let Some(home) = home {
        std::path::absolute(home)?
    } else {
        temporary = TempDir::with_prefix("beamng-mock-home-")
            .map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        home::make(temporary.path())?
    };
    let mut settings = options.settings.clone();
    settings.home = Some(home.clone());
    let mut server = MockServer::start(&settings)?;
    notices.into_iter().try_for_each(|notice| server.notices().raise(notice))?;
    let admin = server.admin_address().map_or("off".to_owned(), |address| address.to_string());
    let _ = writeln!(std::io::stdout(), "ready tcom={} admin={admin}", server.address());

    let outcome = runtime.block_on(async {
        if let Some((program, arguments)) = options.command.split_first() {
            return child::run(program, arguments, child::environment(exported, &server, &home), &mut signals).await;
        }
        tokio::select! {
            () = server.ended() => {}
            () = child::outer_server_ended() => {}
            _ = signals.next() => {}
        }
        Ok(ExitCode::SUCCESS)
    });
    let has_failed = !server.stop() || server.notices().has_unseen_refusal();
    list_notices(&server.notices().report());
    outcome.map(|status| if has_failed && status == ExitCode::SUCCESS { ExitCode::FAILURE } else { status })
}

fn start_log(level: LevelFilter) -> WorkerGuard {
    let (writer, flush) =
        NonBlockingBuilder::default().buffered_lines_limit(MAX_LOG_BACKLOG_LINES).finish(std::io::stderr());
    tracing_subscriber::fmt().with_writer(writer).with_max_level(level).with_target(false).init();
    flush
}

fn list_notices(NoticeReport { counted, dropped, .. }: &NoticeReport) {
    if counted.is_empty() {
        return;
    }
    let lines = counted.iter().map(|(notice, count)| format!("\n  {count:>4} x {}: {}", notice.kind, notice.message));
    let rest = (*dropped > 0).then(|| format!("\n  {dropped:>4} more are not listed"));
    tracing::warn!("what the mock invented or ignored:{}", lines.chain(rest).collect::<String>());
}

/// Each vehicle takes two file descriptors, and macOS starts with 256.
fn allow_many_sockets() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        const WANTED: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        let wanted = Some(limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        if limit.current.is_some() && limit.current < wanted {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, ..limit });
        }
    }
}
