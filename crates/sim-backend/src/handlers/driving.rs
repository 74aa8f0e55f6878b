//! Commands on a vehicle's own port: controls, gearbox, lights, colour, speed and recovery.

use backend_api::{Notice, NoticeKind};
use sim_core::Placement;
use sim_core::vehicle::{InputChange, LightChange, ShiftMode};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, ControlArgs, Count, DrivingMessage, NoArgs, SetColorArgs, SetLightsArgs, SetShiftModeArgs,
    SetVelocityArgs, lever_on_manual,
};

use super::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: DrivingMessage) -> Handled {
    use DrivingMessage::*;
    match message {
        Control(message) => context.serve(message, control),
        SetShiftMode(message) => context.serve(message, set_shift_mode),
        SetLights(message) => context.serve(message, set_lights),
        SetColor(message) => context.serve(message, set_color),
        SetVelocity(message) => context.serve(message, set_velocity),
        Recover(message) => context.serve(message, recover),
    }
}

fn control(context: &mut Context, args: ControlArgs) -> Result<Ack, Failure> {
    let is_assistant = args.inputs.is_adas && context.game.world.release.knows_assistant_inputs;
    if is_assistant && args.inputs.steering.is_some_and(|steering| steering != 0.0) {
        let message = "steering with is_adas is only a force on a force-feedback wheel, and does \
                       not turn the car";
        context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    }

    let vehicle = context.port_vehicle()?;
    if let Some(letter) = args.lever_letter
        && vehicle.spec.gearbox.is_manual()
    {
        return Err(Failure::error(lever_on_manual(letter)));
    }

    let inputs = args.inputs;
    let change = InputChange {
        steering: inputs.steering,
        throttle: inputs.throttle,
        brake: inputs.brake,
        parking_brake: inputs.parkingbrake,
        clutch: inputs.clutch,
    };
    if is_assistant {
        vehicle.controls.assist(change);
    } else {
        vehicle.controls.command(change);
    }
    if let Some(gear) = inputs.gear {
        vehicle.gearbox.request_gear(gear);
    }
    Ok(Ack)
}

fn set_shift_mode(context: &mut Context, args: SetShiftModeArgs) -> Result<Ack, Failure> {
    const ARCADE: i64 = 2;
    // The client names four modes (beamngpy/api/vehicle/root.py), but the game tells only arcade
    // from the rest (vehicle/drivetrain.lua).
    let mode = if args.mode == ARCADE {
        ShiftMode::Arcade
    } else {
        ShiftMode::Realistic
    };
    context.port_vehicle()?.gearbox.request_mode(mode);
    Ok(Ack)
}

fn set_lights(context: &mut Context, args: SetLightsArgs) -> Result<Ack, Failure> {
    let change = LightChange {
        left: args.left_signal,
        right: args.right_signal,
        hazard: args.hazard_signal,
        headlights: args.head_lights.map(|Count(mode)| mode),
        fog: args.fog_lights.map(|Count(mode)| mode),
        lightbar: args.light_bar.map(|Count(mode)| mode),
    };
    let vehicle = context.port_vehicle()?;
    vehicle.lights.command(change, &vehicle.spec);
    Ok(Ack)
}

fn set_color(context: &mut Context, args: SetColorArgs) -> Result<Ack, Failure> {
    context.port_vehicle()?.identity.paint = Some([args.r, args.g, args.b, args.a]);
    context.game.world.note_edit();
    Ok(Ack)
}

fn set_velocity(context: &mut Context, args: SetVelocityArgs) -> Result<Ack, Failure> {
    let duration_s = args.dt.map_or(1.0, |dt| dt.0);
    context
        .port_vehicle()?
        .push_to_speed(args.velocity.0, duration_s);
    Ok(Ack)
}

/// Repairs the vehicle, and sets it on its wheels where it is.
fn recover(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    let id = context.port_vehicle_id()?;
    let pose = context.port_vehicle()?.pose();
    let world = &mut context.game.world;
    world.teleport(id, pose, Placement::OnExistingGround, true);
    Ok(Ack)
}
