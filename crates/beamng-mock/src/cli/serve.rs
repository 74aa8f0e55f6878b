//! `serve`, `replay` and `proxy`: run a server until a signal, a `Quit` or the end of its command.

use std::path::PathBuf;
use std::process::ExitCode;

use beamng_mock::{MockServer, Notice, NoticeKind, RunFailure, Settings, Summary};
use tcom_protocol::printable;
use tempfile::TempDir;

use super::arguments::{Exported, ServeOptions};
use super::child::{OuterServer, SharedFolder};
use super::console::Console;
use super::game_flags::Launch;
use super::http::Endpoint;
use super::real_game::GameOptions;
use super::{Outcome, child, home, report, signals, slips, verdict};

/// `game` makes it a proxy. `launch` is there if a client has started it as the game.
pub fn run(
    options: ServeOptions,
    game: Option<GameOptions>,
    launch: Option<Launch>,
    exported: &Exported,
) -> Outcome {
    let (
        ServeOptions {
            log,
            exit_with_parent,
            command,
            mut settings,
        },
        launch,
    ) = (options, launch.unwrap_or_default());
    let orphaned = exit_with_parent
        .then(signals::parent_gone)
        .unwrap_or_default();
    let mut console = Console::new(log)?;
    platform::allow_many_sockets();
    slips::warnings(&settings, exported)
        .iter()
        .for_each(|line| tracing::warn!("{line}"));
    if !launch.unknown_flags.is_empty() {
        tracing::warn!(
            "acting as the game, and ignoring {}",
            printable(&launch.unknown_flags.join(" "))
        );
    }
    let (home, _temporary) = home_folder(&launch)?;
    (settings.home, settings.captures_requests) = (Some(home.clone()), launch.is_debugging);
    settings.world.launch_lua = launch.lua.clone();
    if let Some((passed_on, outer)) = launch.passed_on.as_ref().zip(OuterServer::find()) {
        outer.launch_file().put(passed_on)?;
    }
    settings.has_command = !command.is_empty();
    settings.world.fail_at_end |= settings.has_command;
    let shared = settings.has_command.then(SharedFolder::new).transpose()?;
    settings.launches = shared.as_ref().map(SharedFolder::launch_file);
    set_memory_budget(&settings);
    let mut server = console.run(|progress| {
        settings.progress = progress.clone();
        settings.proxy = game.map(|game| game.upstream(&settings)).transpose()?;
        Ok(MockServer::start(&settings)?)
    })?;
    let ignored = |statement| {
        Notice::harmless(
            NoticeKind::Lua,
            format!("Lua given at launch is not run: {statement}"),
        )
    };
    let is_simulated = settings.proxy.is_none() && settings.replay.captures.is_empty();
    launch
        .lua
        .iter()
        .filter(|_| !is_simulated)
        .map(ignored)
        .try_for_each(|notice| server.notices().raise(notice))?;
    let admin = server
        .admin_address()
        .map_or("off".to_owned(), |address| address.to_string());
    report(
        format_args!("ready tcom={} admin={admin}\n", server.address()),
        false,
    )?;
    if let Some(address) = server.admin_address() {
        tracing::info!(
            "the viewer is at http://{}/",
            Endpoint::on(address.ip(), address.port())
        );
    }

    let Console {
        runtime, signals, ..
    } = &mut console;
    let outcome = runtime.block_on(async {
        if settings.progress.is_cancelled() {
            return Ok(ExitCode::SUCCESS);
        }
        if let Some(((program, arguments), shared)) = command.split_first().zip(shared.as_ref()) {
            let environment = child::environment(exported, &settings, &server, &home, shared);
            return child::run(program, arguments, environment, signals).await;
        }
        tokio::select! {
            () = server.ended() => {}
            () = child::outer_server_ended() => {}
            () = orphaned.cancelled() => {}
            _ = signals.next() => {}
        }
        Ok(server
            .exit_status()
            .map_or(ExitCode::SUCCESS, ExitCode::from))
    });
    // Ends a wait for the real game.
    settings.progress.cancel();
    let has_command_failed = settings.has_command
        && !outcome
            .as_ref()
            .is_ok_and(|status| *status == ExitCode::SUCCESS);
    let has_crashed = !server.stop_after(!has_command_failed);
    let failures = server.failures();
    if let Some(summary) = server.replay_summary() {
        list_replay(&summary, &failures);
    }
    list_idle_rules(&server);
    if has_command_failed && outcome.is_ok() && !server.steering().lock().journal.was_ever_used() {
        tracing::warn!(
            "no request has come to {}; if the command dials another port, give that as --port",
            server.address()
        );
    }
    verdict::log(server.notices(), &failures);
    // A server on its own has told its clients of most failures, by error replies.
    let is_told = |failure: &RunFailure| {
        let is_refused = failure
            .kind
            .parse()
            .is_ok_and(|kind| server.notices().tells_clients(kind));
        is_refused && !failure.is_omission && !settings.has_command
    };
    let has_failed = has_crashed || !failures.iter().all(is_told);
    outcome.map(|status| {
        if has_failed && status == ExitCode::SUCCESS {
            ExitCode::FAILURE
        } else {
            status
        }
    })
}

pub fn set_memory_budget(settings: &Settings) {
    if let Some(budget_mb) = settings.memory_mb {
        platform::memory::set_budget((budget_mb as usize).saturating_mul(1_000_000));
    }
}

fn home_folder(launch: &Launch) -> Result<(PathBuf, Option<TempDir>), super::Error> {
    if let Some(home) = home::around(&launch.executable) {
        return Ok((std::path::absolute(home)?, None));
    }
    let temporary =
        TempDir::with_prefix("beamng-mock-home-").map_err(platform::blame_temporary_folder)?;
    Ok((home::make(temporary.path())?, Some(temporary)))
}

/// A test of a fault that never came proves nothing.
fn list_idle_rules(server: &MockServer) {
    let idle = server.steering().lock().idle_rules();
    if !idle.is_empty() {
        tracing::warn!(
            "never fired: {}; compare each `when` with the requests that --log debug shows",
            idle.join(", ")
        );
    }
}

/// Logs the misses and unused records that the list of failures does not show.
fn list_replay(
    Summary {
        misses,
        miss_count,
        unused,
        ..
    }: &Summary,
    failures: &[RunFailure],
) {
    if *miss_count == 0 && unused.is_empty() {
        return tracing::info!("replay: no miss, and no unused record");
    }
    let mut lines = String::new();
    for (miss, count) in misses
        .iter()
        .filter(|(miss, _)| failures.iter().all(|failure| failure.message != *miss))
    {
        lines += &verdict::line(*count, "miss", miss);
    }
    if !failures.iter().any(|failure| failure.is_omission) {
        lines.extend(
            unused
                .iter()
                .map(|line| format!("  unused records: {line}\n")),
        );
    }
    tracing::info!(
        "{}",
        format!("replay: misses: {miss_count}\n{lines}").trim_end()
    );
}
