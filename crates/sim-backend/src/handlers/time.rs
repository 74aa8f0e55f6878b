//! Pausing, stepping, the length of a frame, and gravity.

use backend_api::Effect;
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, GravityReply, NoArgs, SetGravityArgs, SetPhysicsDeterministicArgs, StepArgs, TimeMessage,
};

use super::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: TimeMessage) -> Handled {
    use TimeMessage::*;
    match message {
        Pause(message) => context.serve(message, pause),
        Resume(message) => context.serve(message, resume),
        StepWithAck(message) => context.serve(message, step),
        StepWithoutAck(message) => context.serve(message, step),
        SetPhysicsDeterministic(message) => context.serve(message, set_deterministic),
        SetPhysicsNonDeterministic(message) => context.serve(message, set_non_deterministic),
        GetGravity(message) => context.serve(message, get_gravity),
        SetGravity(message) => context.serve(message, set_gravity),
    }
}

fn pause(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.game.is_paused = true;
    Ok(Ack)
}

fn resume(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.game.is_paused = false;
    Ok(Ack)
}

fn step(context: &mut Context, args: StepArgs) -> Result<Ack, Failure> {
    context.game.spawning_vehicles.clear();
    context.effects.push(Effect::RunFrames(args.count.0));
    Ok(Ack)
}

fn set_deterministic(
    context: &mut Context,
    args: SetPhysicsDeterministicArgs,
) -> Result<Ack, Failure> {
    const MIN_POSITIVE_FACTOR: f64 = 0.002;

    let factor = args.speed_factor.map_or(-1.0, |factor| factor.0);
    if factor > 0.0 && factor < MIN_POSITIVE_FACTOR {
        let rule = format!("must be at least {MIN_POSITIVE_FACTOR} if positive");
        return Err(context.bad_field("speedFactor", &rule));
    }
    context.game.speed_factor = factor;
    Ok(Ack)
}

fn set_non_deterministic(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.game.speed_factor = 0.0;
    Ok(Ack)
}

fn get_gravity(context: &mut Context, _: NoArgs) -> Result<GravityReply, Failure> {
    Ok(GravityReply {
        gravity_mps2: context.game.world.gravity_mps2,
    })
}

fn set_gravity(context: &mut Context, args: SetGravityArgs) -> Result<Ack, Failure> {
    context.game.world.gravity_mps2 = args.gravity.0;
    Ok(Ack)
}
