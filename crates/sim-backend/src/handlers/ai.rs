//! The AI's modes and settings. The game acknowledges any of these, however vain.

use sim_core::driver::{Mode, Settings, SpeedMode, Stall};
use sim_core::{Drive, World};
use tcom_protocol::requests::{
    SetAiAggression, SetAiAvoidCars, SetAiMode, SetAiSpan, SetAiSpeed, SetAiTarget, SetDriveInLane,
};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::{Context, Handler, Results};

pub(super) const NO_ROADS: &str =
    "this level has no road to drive on, unless the scenario adds one";

pub(super) const ALL: &[(&str, Handler)] = &[
    ("SetAiMode", |context| {
        set_mode(context, context.parse::<SetAiMode>()?.mode)
    }),
    ("SetAiSpan", |context| {
        set_mode(
            context,
            if context.parse::<SetAiSpan>()?.span {
                "span"
            } else {
                "disabled"
            },
        )
    }),
    ("SetAiSpeed", |context| {
        let SetAiSpeed { speed, mode } = context.parse()?;
        let mode = speed_mode(context, mode)?;
        if speed.0 < 0.0 && matches!(mode, SpeedMode::Limit | SpeedMode::Set) {
            cannot_drive(
                context,
                &format!("its speed must not be negative, as {} is", speed.0),
            )?;
        }
        set(context, |settings| {
            (settings.speed_mps, settings.speed_mode) = (speed.0, mode)
        })
    }),
    ("SetAiAggression", |context| {
        let SetAiAggression { aggression } = context.parse()?;
        if aggression.0 <= 0.0 {
            cannot_drive(
                context,
                &format!("its aggression must be above 0, not {}", aggression.0),
            )?;
        }
        set(context, |settings| settings.aggression = aggression.0)
    }),
    ("SetDriveInLane", |context| {
        let SetDriveInLane { lane } = context.parse()?;
        set(context, |settings| settings.keeps_lane = lane == "on")
    }),
    ("SetAiAvoidCars", |context| {
        let SetAiAvoidCars { avoid_cars } = context.parse()?;
        set(context, |settings| settings.avoids_cars = Some(avoid_cars))
    }),
    ("SetAiTarget", set_target),
];

fn set(context: &mut Context, change: impl FnOnce(&mut Settings)) -> Results {
    change(&mut context.own_vehicle()?.1.driver.settings);
    Ok(table! {})
}

pub(super) fn speed_mode(context: &mut Context, name: Option<&str>) -> Result<SpeedMode, Failure> {
    Ok(match name.unwrap_or("limit") {
        "limit" => SpeedMode::Limit,
        "set" => SpeedMode::Set,
        "legal" => SpeedMode::Legal,
        "off" => SpeedMode::Off,
        name => {
            let message = format!(
                "there is no speed mode '{name}', so the AI ignores the speed; use limit, set or legal"
            );
            context
                .raise([Notice::harmless(NoticeKind::Ai, message)])
                .map(|()| SpeedMode::Off)?
        }
    })
}

pub(super) fn cannot_drive(context: &mut Context, cause: &str) -> Results {
    let notice = notice(&context.own_vehicle()?.1.identity.name, cause);
    context.raise([notice]).map(|()| table! {})
}

fn notice(vehicle: &str, cause: &str) -> Notice {
    Notice::harmless(
        NoticeKind::Ai,
        format!("the AI of '{vehicle}' cannot drive: {cause}"),
    )
}

/// Why the drivers that have just given up have done so.
pub fn stall_notices(world: &mut World) -> Vec<Notice> {
    let stalls: Vec<_> = world
        .vehicles_mut()
        .filter_map(|vehicle| Some((vehicle.driver.take_stall()?, vehicle.identity.name.clone())))
        .collect();
    let land = world.land();
    let explain = |(stall, name): (Stall, String)| {
        let cause = match stall {
            Stall::NoTarget => "it has no target".to_owned(),
            Stall::NoRoad if !land.map().has_drivable_road() => NO_ROADS.to_owned(),
            Stall::NoRoad => format!(
                "no road lies within {:.0} m of it",
                land.graph().search_reach_m()
            ),
            Stall::OffRoad(waypoint) => off_road(&waypoint),
            Stall::NoRoute(waypoint) => format!("no road leads to '{waypoint}'"),
            Stall::DeadEnd => "its road leads nowhere".to_owned(),
            Stall::Blocked => "something blocks its way".to_owned(),
            Stall::VehicleAhead => "a vehicle stands in its lane".to_owned(),
        };
        notice(&name, &cause)
    };
    stalls.into_iter().map(explain).collect()
}

/// Why a waypoint is no node of a road.
pub(super) fn off_road(waypoint: &str) -> String {
    format!(
        "waypoint '{waypoint}' lies on no road; to join one it must be nearer to the road's middle, in height too, than \
         both its scale and half the road's width, and along a straight its scale must differ from that half width \
         by more than a tenth"
    )
}

fn set_mode(context: &mut Context, name: &str) -> Results {
    let mode = match name {
        "disabled" => Mode::Disabled,
        "random" => Mode::Random,
        "span" => Mode::Span,
        "traffic" => Mode::Traffic,
        "manual" => Mode::Manual,
        "chase" => Mode::Chase,
        "follow" => Mode::Follow,
        "flee" => Mode::Flee,
        "stop" => Mode::Stop,
        // `TrafficConfig` confirms a script in this way.
        "script" if context.own_vehicle()?.1.driver.mode() == Mode::Script => return Ok(table! {}),
        "script" => return cannot_drive(context, "it has no script; call set_script() first"),
        _ => {
            let known = "disabled, random, span, traffic, manual, chase, follow, flee or stop";
            let cause =
                format!("there is no mode '{name}', so the controls stay as they are; use {known}");
            cannot_drive(context, &cause).map(|_| Mode::Unknown)?
        }
    };
    let (own, old_target) = context
        .own_vehicle()
        .map(|(id, vehicle)| (id, vehicle.driver.settings.target))?;
    let world = &context.game.world;
    let only_other = || {
        world
            .vehicles()
            .map(|(id, _)| id)
            .find(|id| *id != own)
            .filter(|_| world.vehicles().len() == 2)
    };
    let target = old_target
        .filter(|id| world.vehicle(*id).is_some())
        .or_else(only_other)
        .or(context.game.player.filter(|id| *id != own));
    let is_alone = world.vehicles().len() == 1;
    let has_engine = world
        .vehicle(own)
        .is_some_and(|vehicle| vehicle.spec.drive != Drive::None);
    match mode {
        Mode::Stop
            if world
                .vehicle(own)
                .is_some_and(|vehicle| vehicle.driver.mode() == Mode::Script) =>
        {
            let message =
                "the mode 'stop' does not end a script, so the car drives on; use 'disabled'";
            context.raise([Notice::harmless(NoticeKind::Ai, message)])?;
        }
        Mode::Disabled | Mode::Stop | Mode::Unknown => {}
        _ if !has_engine => drop(cannot_drive(context, "it has no engine")?),
        _ if mode.wanders() && !world.land().map().has_drivable_road() => {
            drop(cannot_drive(context, NO_ROADS)?)
        }
        _ if mode.wanders() => _ = super::roads::checked_graph(world.land())?,
        Mode::Chase | Mode::Follow | Mode::Flee if is_alone => {
            drop(cannot_drive(context, "there is no other vehicle")?)
        }
        _ => {}
    }
    let (_, vehicle) = context.own_vehicle()?;
    vehicle.driver.settings.target = target;
    vehicle.set_driver_mode(mode);
    Ok(table! {})
}

fn set_target(context: &mut Context) -> Results {
    let SetAiTarget { target } = context.parse()?;
    let (own, _) = context.own_vehicle()?;
    let found = context.game.find_vehicle(target);
    match found {
        None => drop(cannot_drive(
            context,
            &format!("there is no vehicle '{target}' to be its target"),
        )?),
        Some(id) if id == own => drop(cannot_drive(context, "it cannot be its own target")?),
        Some(_) => {}
    }
    set(context, |settings| {
        settings.target = found.filter(|id| *id != own)
    })
}
