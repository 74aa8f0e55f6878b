//! What a vehicle is told on its own port: controls, gearbox, lights and body.

use sim_core::vehicle::{InputChange, LightChange, ShiftMode};
use sim_core::{GearboxKind, Placement};
use tcom_protocol::requests::{
    Control, Count, LEVER_FIELD, SetColor, SetLights, SetShiftMode, SetVelocity, lever_on_manual,
};
use tcom_protocol::{Failure, table};

use super::{Context, Handler, Results};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("Control", control),
    ("SetShiftMode", set_shift_mode),
    ("SetLights", set_lights),
    ("SetColor", set_color),
    ("SetVelocity", set_velocity),
    ("Recover", recover),
];

fn control(context: &mut Context) -> Results {
    let Control {
        steering,
        throttle,
        brake,
        parkingbrake,
        clutch,
        gear,
        is_adas,
    } = context.parse()?;
    let lever = context.call.request.0[LEVER_FIELD].as_text();
    let (_, vehicle) = context.own_vehicle()?;
    if let Some(letter) = lever.filter(|_| vehicle.spec.gearbox == GearboxKind::Manual) {
        return Err(Failure::error(lever_on_manual(letter)));
    }
    let change = InputChange {
        steering,
        throttle,
        brake,
        parking_brake: parkingbrake,
        clutch,
    };
    if is_adas {
        vehicle.controls.assist(change);
    } else {
        vehicle.controls.command(change);
    }
    if let Some(gear) = gear {
        vehicle.gearbox.request_gear(gear);
    }
    Ok(table! {})
}

/// The client names four modes, but the game tells only one from the rest.
fn set_shift_mode(context: &mut Context) -> Results {
    const ARCADE: i64 = 2;
    let SetShiftMode { mode } = context.parse()?;
    context
        .own_vehicle()?
        .1
        .gearbox
        .request_mode(if mode == ARCADE {
            ShiftMode::Arcade
        } else {
            ShiftMode::Realistic
        });
    Ok(table! {})
}

fn set_lights(context: &mut Context) -> Results {
    let SetLights {
        left_signal,
        right_signal,
        hazard_signal,
        head_lights,
        fog_lights,
        light_bar,
    } = context.parse()?;
    let [headlights, fog, lightbar] =
        [head_lights, fog_lights, light_bar].map(|mode| mode.map(|Count(mode)| mode));
    let change = LightChange {
        left: left_signal,
        right: right_signal,
        hazard: hazard_signal,
        headlights,
        fog,
        lightbar,
    };
    let (_, vehicle) = context.own_vehicle()?;
    vehicle.lights.command(change, &vehicle.spec);
    Ok(table! {})
}

fn set_color(context: &mut Context) -> Results {
    let SetColor { r, g, b, a } = context.parse()?;
    context.own_vehicle()?.1.identity.paint = Some([r, g, b, a]);
    context.game.world.note_edit();
    Ok(table! {})
}

fn set_velocity(context: &mut Context) -> Results {
    let SetVelocity { velocity, dt } = context.parse()?;
    context
        .own_vehicle()?
        .1
        .push_to_speed(velocity.0, dt.map_or(1.0, |dt| dt.0));
    Ok(table! {})
}

fn recover(context: &mut Context) -> Results {
    let (id, vehicle) = context.own_vehicle()?;
    let pose = vehicle.pose();
    context
        .game
        .world
        .teleport(id, pose, Placement::OnLevelAsItIs, true);
    Ok(table! {})
}
