//! The AI's modes and settings.
//!
//! The game acknowledges these requests even when they have no effect
//! (vehicle/extensions/tech/techCore.lua). The mock does too, and raises a notice that says why the
//! AI cannot drive.

use backend_api::{Notice, NoticeKind};
use sim_core::vehicle::driver::{DriverMode, SpeedMode};
use sim_core::{Drive, VehicleId};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, AiMessage, AiTargetArgs, SetAiAggressionArgs, SetAiAvoidCarsArgs, SetAiModeArgs,
    SetAiSpanArgs, SetAiSpeedArgs, SetDriveInLaneArgs,
};

use super::roads::checked_graph;
use super::{Context, Handled};
use crate::ai_notices::{NO_ROADS, cannot_drive_notice};
use crate::game::Game;

pub(super) fn handle(context: &mut Context, message: AiMessage) -> Handled {
    use AiMessage::*;
    match message {
        SetAiMode(message) => context.serve(message, set_mode),
        SetAiSpeed(message) => context.serve(message, set_speed),
        SetAiTarget(message) => context.serve(message, set_target),
        SetAiAggression(message) => context.serve(message, set_aggression),
        SetDriveInLane(message) => context.serve(message, set_drive_in_lane),
        SetAiAvoidCars(message) => context.serve(message, set_avoid_cars),
        SetAiSpan(message) => context.serve(message, set_span),
    }
}

fn set_speed(context: &mut Context, args: SetAiSpeedArgs) -> Result<Ack, Failure> {
    let speed_mps = args.speed.0;
    let mode = parse_speed_mode(context, args.mode)?;
    if speed_mps < 0.0 && matches!(mode, SpeedMode::Limit | SpeedMode::Set) {
        let cause = format!("its speed must not be negative, as {speed_mps} is");
        report_cannot_drive(context, &cause)?;
    }
    let settings = &mut context.port_vehicle()?.driver.settings;
    settings.speed_mps = speed_mps;
    settings.speed_mode = mode;
    Ok(Ack)
}

fn set_aggression(context: &mut Context, args: SetAiAggressionArgs) -> Result<Ack, Failure> {
    let aggression = args.aggression.0;
    if aggression <= 0.0 {
        let cause = format!("its aggression must be above 0, not {aggression}");
        report_cannot_drive(context, &cause)?;
    }
    context.port_vehicle()?.driver.settings.aggression = aggression;
    Ok(Ack)
}

fn set_drive_in_lane(context: &mut Context, args: SetDriveInLaneArgs) -> Result<Ack, Failure> {
    context.port_vehicle()?.driver.settings.keeps_lane = args.lane == "on";
    Ok(Ack)
}

fn set_avoid_cars(context: &mut Context, args: SetAiAvoidCarsArgs) -> Result<Ack, Failure> {
    context.port_vehicle()?.driver.settings.avoids_cars = Some(args.avoid_cars);
    Ok(Ack)
}

/// Returns the speed mode of the given name, which defaults to `limit`. An unknown name raises a
/// notice and switches the mode off, since the game then ignores the speed (vehicle/ai.lua).
pub(super) fn parse_speed_mode(
    context: &mut Context,
    name: Option<&str>,
) -> Result<SpeedMode, Failure> {
    let mode = match name.unwrap_or("limit") {
        "limit" => SpeedMode::Limit,
        "set" => SpeedMode::Set,
        "legal" => SpeedMode::Legal,
        "off" => SpeedMode::Off,
        name => {
            let message = format!(
                "there is no speed mode '{name}', so the AI ignores the speed; use limit, set or \
                 legal"
            );
            context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
            SpeedMode::Off
        }
    };
    Ok(mode)
}

/// Raises a notice that the AI of the port's vehicle cannot drive.
pub(super) fn report_cannot_drive(context: &mut Context, cause: &str) -> Result<(), Failure> {
    let notice = cannot_drive_notice(&context.port_vehicle()?.identity.name, cause);
    context.raise_notices([notice])
}

fn set_mode(context: &mut Context, args: SetAiModeArgs) -> Result<Ack, Failure> {
    let mode = match args.mode {
        "disabled" => DriverMode::Disabled,
        "random" => DriverMode::Random,
        "span" => DriverMode::Span,
        "traffic" => DriverMode::Traffic,
        "manual" => DriverMode::Manual,
        "chase" => DriverMode::Chase,
        "follow" => DriverMode::Follow,
        "flee" => DriverMode::Flee,
        "stop" => DriverMode::Stop,
        "script" => {
            // `TrafficConfig` sets this mode after it has started a script, which must then go on
            // (beamngpy/tools/traffic_configuration.py).
            if context.port_vehicle()?.driver.mode() != DriverMode::Script {
                report_cannot_drive(context, "it has no script; call set_script() first")?;
            }
            return Ok(Ack);
        }
        name => {
            let known = "disabled, random, span, traffic, manual, chase, follow, flee or stop";
            let cause =
                format!("there is no mode '{name}', so the controls stay as they are; use {known}");
            report_cannot_drive(context, &cause)?;
            DriverMode::Unknown
        }
    };
    switch_mode(context, mode)
}

fn set_span(context: &mut Context, args: SetAiSpanArgs) -> Result<Ack, Failure> {
    let mode = if args.span {
        DriverMode::Span
    } else {
        DriverMode::Disabled
    };
    switch_mode(context, mode)
}

/// Puts the AI of the port's vehicle into `mode`, and chooses its target.
fn switch_mode(context: &mut Context, mode: DriverMode) -> Result<Ack, Failure> {
    check_mode(context, mode)?;

    let id = context.port_vehicle_id()?;
    let old_target = context.port_vehicle()?.driver.settings.target;
    let target = choose_target(context.game, id, old_target);
    let vehicle = context.port_vehicle()?;
    vehicle.driver.settings.target = target;
    vehicle.set_driver_mode(mode);
    Ok(Ack)
}

/// Raises a notice if the port's vehicle will not do in `mode` what the client expects. Fails if
/// the mode needs the navigation graph, and that cannot be built.
fn check_mode(context: &mut Context, mode: DriverMode) -> Result<(), Failure> {
    let vehicle = context.port_vehicle()?;
    let has_engine = vehicle.spec.drive != Drive::None;
    let is_in_script = vehicle.driver.mode() == DriverMode::Script;

    // The game's script runs on through the mode `stop` (vehicle/ai.lua).
    if mode == DriverMode::Stop && is_in_script {
        let message = "the mode 'stop' does not end a script, so the car drives on; use 'disabled'";
        return context.raise_notices([Notice::harmless(NoticeKind::Ai, message)]);
    }
    if matches!(
        mode,
        DriverMode::Disabled | DriverMode::Stop | DriverMode::Unknown
    ) {
        return Ok(());
    }
    if !has_engine {
        return report_cannot_drive(context, "it has no engine");
    }

    let world = &context.game.world;
    if mode.is_wandering() {
        if !world.scene().road_map().has_drivable_road() {
            return report_cannot_drive(context, NO_ROADS);
        }
        checked_graph(world.scene())?;
    }
    let needs_target = matches!(
        mode,
        DriverMode::Chase | DriverMode::Follow | DriverMode::Flee
    );
    if needs_target && world.vehicles().len() == 1 {
        return report_cannot_drive(context, "there is no other vehicle");
    }
    Ok(())
}

/// Returns the target of the vehicle `id` after a change of mode. As in the game (vehicle/ai.lua),
/// that is its old target, or else the only other vehicle, or else the player's.
fn choose_target(game: &Game, id: VehicleId, old_target: Option<VehicleId>) -> Option<VehicleId> {
    let world = &game.world;
    if old_target.is_some_and(|target| world.vehicle(target).is_some()) {
        old_target
    } else if world.vehicles().len() == 2 {
        let mut all_ids = world.vehicles().map(|(other, _)| other);
        all_ids.find(|other| *other != id)
    } else {
        game.player.filter(|player| *player != id)
    }
}

fn set_target(
    context: &mut Context,
    AiTargetArgs { target }: AiTargetArgs,
) -> Result<Ack, Failure> {
    let own_id = context.port_vehicle_id()?;
    let old_target = context.port_vehicle()?.driver.settings.target;
    let target_id = match context.game.find_vehicle(target) {
        // The game's look-up of the name fails before the AI hears of it, so the old target stays.
        None if old_target.is_some() => {
            let message = format!("there is no vehicle '{target}', so the AI keeps its target");
            context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
            old_target
        }
        None => {
            let cause = format!("there is no vehicle '{target}' to be its target");
            report_cannot_drive(context, &cause)?;
            None
        }
        Some(id) if id == own_id => {
            report_cannot_drive(context, "it cannot be its own target")?;
            None
        }
        Some(id) => Some(id),
    };
    context.port_vehicle()?.driver.settings.target = target_id;
    Ok(Ack)
}
