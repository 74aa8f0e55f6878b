//! `serve`, `replay` and `proxy`: run a server until a signal, a `Quit` or the end of its command.

use std::path::PathBuf;
use std::process::ExitCode;

use beamng_mock::{MockServer, Notice, NoticeKind, RunFailure, Settings, Summary};
use tcom_protocol::printable;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::arguments::{EnvVars, ServeOptions};
use super::child::{OuterServer, SharedFolder};
use super::console::Console;
use super::game_flags::GameLaunch;
use super::http::Endpoint;
use super::real_game::GameOptions;
use super::{CommandResult, Error, child, diagnostics, failures, home, print, signals};

/// Runs a server to its end.
///
/// With `game` the server is a proxy. `launch` is set if a client has launched this program as the
/// game. `typed` holds the options from the command line, as environment variables.
pub fn run(
    options: ServeOptions,
    game: Option<GameOptions>,
    launch: Option<GameLaunch>,
    typed: &EnvVars,
) -> CommandResult {
    let ServeOptions {
        log,
        exit_with_parent,
        command,
        mut settings,
    } = options;
    let launch = launch.unwrap_or_default();
    let parent_gone = if exit_with_parent {
        signals::watch_parent()
    } else {
        CancellationToken::new()
    };
    let mut console = Console::new(log)?;
    platform::raise_open_file_limit();

    for warning in diagnostics::warnings(&settings, typed) {
        tracing::warn!("{warning}");
    }
    if !launch.unknown_flags.is_empty() {
        tracing::warn!(
            "acting as the game, and ignoring {}",
            printable(&launch.unknown_flags.join(" "))
        );
    }

    // Apply the flags of a launch, or pass them on to the outer server.
    let (home, _temporary_home) = find_or_create_home(&launch)?;
    settings.home = Some(home.clone());
    settings.captures_requests = launch.captures_requests;
    settings.simulation.launch_lua = launch.lua.clone();
    if let Some(flags) = &launch.flags_for_outer
        && let Some(outer) = OuterServer::from_environment()
    {
        outer.launch_file().write(flags)?;
    }

    // With a command, this server is the outer server of the mocks that the command launches.
    settings.has_command = !command.is_empty();
    let mut shared_folder = None;
    if settings.has_command {
        settings.simulation.fail_at_end = true;
        let folder = SharedFolder::new()?;
        settings.launch_file = Some(folder.launch_file());
        shared_folder = Some(folder);
    }

    set_memory_budget(&settings);
    let mut server = console.run_with_progress(|progress| {
        settings.progress = progress.clone();
        if let Some(game) = game {
            settings.proxy = Some(game.into_upstream(&settings)?);
        }
        Ok(MockServer::start(&settings)?)
    })?;
    if !settings.is_simulated() {
        for chunk in &launch.lua {
            let message = format!("Lua given at launch is not run: {chunk}");
            server
                .notices()
                .raise(Notice::harmless(NoticeKind::Lua, message))?;
        }
    }
    announce_ready(&server);

    let signals = &mut console.signals;
    let result = console.runtime.block_on(async {
        // A signal has come during start-up.
        if settings.progress.is_cancelled() {
            return Ok(ExitCode::SUCCESS);
        }
        if let Some((program, arguments)) = command.split_first()
            && let Some(shared_folder) = &shared_folder
        {
            let environment = child::environment(typed, &settings, &server, &home, shared_folder);
            return child::run(program, arguments, environment, signals).await;
        }
        tokio::select! {
            () = server.ended() => {}
            () = child::outer_server_ended() => {}
            () = parent_gone.cancelled() => {}
            _ = signals.next() => {}
        }
        Ok(server
            .exit_status()
            .map_or(ExitCode::SUCCESS, ExitCode::from))
    });

    // A proxy may be waiting for the real game's port, which would hold up the stop.
    settings.progress.cancel();
    stop_and_judge(&mut server, result, settings.has_command)
}

/// Prints the ready line, which scripts wait for, and logs the viewer's URL.
fn announce_ready(server: &MockServer) {
    let admin = match server.admin_address() {
        Some(address) => address.to_string(),
        None => "off".to_owned(),
    };
    print(format_args!(
        "ready tcom={} admin={admin}\n",
        server.address()
    ));
    if let Some(address) = server.admin_address() {
        let endpoint = Endpoint::local(address.ip(), address.port());
        tracing::info!("the viewer is at http://{endpoint}/");
    }
}

/// Stops the server, logs how the run has gone, and returns the program's exit status.
///
/// `result` is that of the command or, without one, of the wait for the server's end. A failed run
/// turns its success into status 1, and any other result is kept.
fn stop_and_judge(
    server: &mut MockServer,
    result: CommandResult,
    has_command: bool,
) -> CommandResult {
    let is_success = matches!(result, Ok(status) if status == ExitCode::SUCCESS);
    let has_command_failed = has_command && !is_success;
    let has_crashed = !server.stop_after_run(!has_command_failed);

    let run_failures = server.failures();
    if let Some(summary) = server.replay_summary() {
        log_replay_summary(&summary, &run_failures);
    }
    log_idle_rules(server);
    if has_command_failed && result.is_ok() && !server.steering().lock().journal.was_ever_used() {
        tracing::warn!(
            "no request has come to {}; if the command dials another port, give that as --port",
            server.address()
        );
    }
    failures::log(server.notices(), &run_failures);

    // A server without a command has told its clients of most failures by error replies, and those
    // do not change its exit status.
    let was_told_to_client = |failure: &RunFailure| {
        let was_refused = failure
            .kind
            .parse()
            .is_ok_and(|kind| server.notices().is_reported_to_clients(kind));
        was_refused && !failure.is_omission && !has_command
    };
    let has_failed = has_crashed || !run_failures.iter().all(was_told_to_client);
    if has_failed && is_success {
        return Ok(ExitCode::FAILURE);
    }
    result
}

/// Applies `--memory-mb`, which holds for the whole process.
pub fn set_memory_budget(settings: &Settings) {
    if let Some(budget_mb) = settings.memory_mb {
        platform::memory::set_budget((budget_mb as usize).saturating_mul(1_000_000));
    }
}

/// Returns the home folder that this program was launched from. Without one, creates a temporary
/// home folder, and returns its guard too.
fn find_or_create_home(launch: &GameLaunch) -> Result<(PathBuf, Option<TempDir>), Error> {
    if let Some(home) = home::containing(&launch.executable) {
        return Ok((std::path::absolute(home)?, None));
    }
    let temporary =
        TempDir::with_prefix("beamng-mock-home-").map_err(platform::with_temp_dir_hint)?;
    Ok((home::create(temporary.path())?, Some(temporary)))
}

/// Warns of the rules that never fired, since a test of a fault that never came proves nothing.
fn log_idle_rules(server: &MockServer) {
    let idle = server.steering().lock().idle_rules();
    if !idle.is_empty() {
        tracing::warn!(
            "never fired: {}; compare each `when` with the requests that --log debug shows",
            idle.join(", ")
        );
    }
}

/// Logs the misses and unused records of a replay that `run_failures` does not show already.
fn log_replay_summary(summary: &Summary, run_failures: &[RunFailure]) {
    if summary.miss_count == 0 && summary.unused.is_empty() {
        tracing::info!("replay: no miss, and no unused record");
        return;
    }

    let mut text = format!("replay: misses: {}\n", summary.miss_count);
    for (miss, count) in &summary.misses {
        if !run_failures.iter().any(|failure| failure.message == *miss) {
            text += &failures::format_line(*count, "miss", miss);
        }
    }
    if !run_failures.iter().any(|failure| failure.is_omission) {
        for line in &summary.unused {
            text += &format!("  unused records: {line}\n");
        }
    }
    tracing::info!("{}", text.trim_end());
}
