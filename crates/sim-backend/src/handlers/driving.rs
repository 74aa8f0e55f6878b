//! Commands on a vehicle's own port: controls, gearbox, lights, colour, speed and recovery.

use sim_core::vehicle::{InputChange, LightChange, ShiftMode};
use sim_core::{GearboxKind, Placement};
use tcom_protocol::messages::DrivingMessage;
use tcom_protocol::requests::{
    Control, Count, LEVER_FIELD, SetColor, SetLights, SetShiftMode, SetVelocity, lever_on_manual,
};
use tcom_protocol::{Failure, table};

use super::{Context, Handled, Handler, HandlerResult};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("Control", control),
    ("SetShiftMode", set_shift_mode),
    ("SetLights", set_lights),
    ("SetColor", set_color),
    ("SetVelocity", set_velocity),
    ("Recover", recover),
];

fn control(context: &mut Context) -> HandlerResult {
    let Control {
        steering,
        throttle,
        brake,
        parkingbrake,
        clutch,
        gear,
        is_adas,
    } = context.parse()?;
    let lever_letter = context.call.request[LEVER_FIELD].as_text();
    let vehicle = context.port_vehicle()?;
    if let Some(letter) = lever_letter
        && vehicle.spec.gearbox == GearboxKind::Manual
    {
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

fn set_shift_mode(context: &mut Context) -> HandlerResult {
    const ARCADE: i64 = 2;
    let SetShiftMode { mode } = context.parse()?;
    // The client names four modes (beamngpy/api/vehicle/root.py), but the game tells only arcade
    // from the rest (vehicle/drivetrain.lua).
    let mode = if mode == ARCADE {
        ShiftMode::Arcade
    } else {
        ShiftMode::Realistic
    };
    context.port_vehicle()?.gearbox.request_mode(mode);
    Ok(table! {})
}

fn set_lights(context: &mut Context) -> HandlerResult {
    let SetLights {
        left_signal,
        right_signal,
        hazard_signal,
        head_lights,
        fog_lights,
        light_bar,
    } = context.parse()?;
    let change = LightChange {
        left: left_signal,
        right: right_signal,
        hazard: hazard_signal,
        headlights: head_lights.map(|Count(mode)| mode),
        fog: fog_lights.map(|Count(mode)| mode),
        lightbar: light_bar.map(|Count(mode)| mode),
    };
    let vehicle = context.port_vehicle()?;
    vehicle.lights.command(change, &vehicle.spec);
    Ok(table! {})
}

fn set_color(context: &mut Context) -> HandlerResult {
    let SetColor { r, g, b, a } = context.parse()?;
    context.port_vehicle()?.identity.paint = Some([r, g, b, a]);
    context.game.world.note_edit();
    Ok(table! {})
}

fn set_velocity(context: &mut Context) -> HandlerResult {
    let SetVelocity { velocity, dt } = context.parse()?;
    let duration_s = dt.map_or(1.0, |dt| dt.0);
    context
        .port_vehicle()?
        .push_to_speed(velocity.0, duration_s);
    Ok(table! {})
}

/// Repairs the vehicle, and sets it on its wheels where it is.
fn recover(context: &mut Context) -> HandlerResult {
    let id = context.port_vehicle_id()?;
    let pose = context.port_vehicle()?.pose();
    let world = &mut context.game.world;
    world.teleport(id, pose, Placement::OnExistingGround, true);
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: DrivingMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
