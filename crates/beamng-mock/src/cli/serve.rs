//! `serve`, `replay` and `proxy`: run a server until a signal, a `Quit` or the end of its command.

use std::path::PathBuf;
use std::process::ExitCode;

use beamng_mock::rules::Listed;
use beamng_mock::{MockServer, Notice, NoticeKind, OnMiss, Summary};
use tcom_protocol::printable;
use tempfile::TempDir;

use super::arguments::{Exported, ServeOptions};
use super::console::{Console, list_notices};
use super::game_flags::Launch;
use super::http::Endpoint;
use super::real_game::GameOptions;
use super::{Outcome, child, home, report, signals, slips};

/// `game` makes it a proxy. `launch` is there if a client has started it as the game.
pub fn run(options: ServeOptions, game: Option<GameOptions>, launch: Option<Launch>, exported: &Exported) -> Outcome {
    let (ServeOptions { log, exit_with_parent, command, mut settings }, launch) = (options, launch.unwrap_or_default());
    let orphaned = exit_with_parent.then(signals::parent_gone).unwrap_or_default();
    let mut console = Console::new(log)?;
    platform::allow_many_sockets();
    slips::warnings(&settings, exported, !command.is_empty()).iter().for_each(|line| tracing::warn!("{line}"));
    if !launch.unknown_flags.is_empty() {
        tracing::warn!("acting as the game, and ignoring {}", printable(&launch.unknown_flags.join(" ")));
    }
    let (home, _temporary) = home_folder(&launch)?;
    (settings.home, settings.captures_requests) = (Some(home.clone()), launch.is_debugging);
    settings.world.launch_lua = launch.lua.clone();
    let mut server = console.run(|progress| {
        settings.progress = progress.clone();
        settings.proxy = game.map(|game| game.upstream(&settings)).transpose()?;
        Ok(MockServer::start(&settings)?)
    })?;
    let ignored = |statement| Notice::new(NoticeKind::Lua, format!("Lua given at launch is not run: {statement}"));
    let is_simulated = settings.proxy.is_none() && settings.replay.captures.is_empty();
    launch.lua.iter().filter(|_| !is_simulated).map(ignored).try_for_each(|notice| server.notices().raise(notice))?;
    let admin = server.admin_address().map_or("off".to_owned(), |address| address.to_string());
    report(format_args!("ready tcom={} admin={admin}\n", server.address()), false)?;
    if let Some(address) = server.admin_address() {
        tracing::info!("the viewer is at http://{}/", Endpoint::on(address.ip(), address.port()));
    }

    let Console { runtime, signals, .. } = &mut console;
    let outcome = runtime.block_on(async {
        if settings.progress.is_cancelled() {
            return Ok(ExitCode::SUCCESS);
        }
        if let Some((program, arguments)) = command.split_first() {
            return child::run(program, arguments, child::environment(exported, &settings, &server, &home), signals)
                .await;
        }
        tokio::select! {
            () = server.ended() => {}
            () = child::outer_server_ended() => {}
            () = orphaned.cancelled() => {}
            _ = signals.next() => {}
        }
        Ok(server.exit_status().map_or(ExitCode::SUCCESS, ExitCode::from))
    });
    // Ends a wait for the real game.
    settings.progress.cancel();
    let has_crashed = !server.stop();
    let summary = server.replay_summary().inspect(list_replay).unwrap_or_default();
    list_notices(server.notices());
    list_idle_rules(&server);
    let has_command_failed = !command.is_empty() && outcome.as_ref().is_ok_and(|status| *status != ExitCode::SUCCESS);
    if has_command_failed && !server.steering().lock().journal.was_ever_used() {
        tracing::warn!(
            "no request has come to {}; if the command dials another port, give that as --port",
            server.address()
        );
    }
    let has_missed = summary.miss_count > 0 && settings.replay.on_miss == OnMiss::Error;
    let has_lost =
        server.recording_failure().inspect(|cause| tracing::error!("the recording is incomplete: {cause}")).is_some();
    let has_refused = server.notices().has_unseen_refusal(&server.notices().report_since_start());
    let has_failed = has_crashed || has_lost || has_missed || has_refused;
    outcome.map(|status| if has_failed && status == ExitCode::SUCCESS { ExitCode::FAILURE } else { status })
}

fn home_folder(launch: &Launch) -> Result<(PathBuf, Option<TempDir>), super::Error> {
    if let Some(home) = home::around(&launch.executable) {
        return Ok((std::path::absolute(home)?, None));
    }
    let temporary = TempDir::with_prefix("beamng-mock-home-").map_err(platform::blame_temporary_folder)?;
    Ok((home::make(temporary.path())?, Some(temporary)))
}

/// A test of a fault that never came proves nothing.
fn list_idle_rules(server: &MockServer) {
    let rules = server.steering().lock().rules.listing().rules;
    let describe = |Listed { id, rule, .. }: &Listed| match &rule.name {
        Some(name) => format!("rule {id} ({})", printable(name)),
        None => format!("rule {id}"),
    };
    let idle: Vec<_> = rules.iter().filter(|listed| listed.fired == 0).map(describe).collect();
    if !idle.is_empty() {
        tracing::warn!(
            "never fired: {}; compare each `when` with the requests that --log debug shows",
            idle.join(", ")
        );
    }
}

fn list_replay(Summary { misses, miss_count, unused, .. }: &Summary) {
    if *miss_count == 0 && unused.is_empty() {
        return tracing::info!("replay: no miss, and no unused record");
    }
    let misses = misses.iter().map(|(miss, count)| format!("\n  {count:>4} x {miss}"));
    let unused = unused.iter().map(|line| format!("\n  unused records: {line}"));
    let summary = format!("replay: misses: {miss_count}{}", misses.chain(unused).collect::<String>());
    match miss_count {
        0 => tracing::info!("{summary}"),
        _ => tracing::warn!("{summary}\n  Record it again, or see --match, --ignore, --tolerance and --on-miss."),
    }
}
