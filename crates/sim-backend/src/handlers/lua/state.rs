//! The requests by which Lua reaches state that the protocol's messages keep to themselves.

use std::collections::BTreeSet;

use backend_api::{Effect, Notice, NoticeKind};
use sim_content::SpawnRequest;
use sim_core::VehicleId;
use sim_core::vehicle::TurnSignal;
use sim_core::vehicle::driver::DriverMode;
use tcom_protocol::messages::{SpawnTrafficArgs, StepArgs, VehicleArgs};
use tcom_protocol::{Failure, Table, Value, table};

use crate::handlers::traffic::{TrafficOrder, replace_traffic};
use crate::handlers::{Context, scripts};

/// Has frames run once the client's chunk has ended. A later call replaces an earlier one.
pub(super) fn step_physics(context: &mut Context) -> Result<Table, Failure> {
    let args: StepArgs = context.call.request.parse()?;
    // A frame hook that could ask for frames would never let the frames end.
    if !context.is_serving_request() {
        let message = "be:physicsStep has no effect outside a client's chunk";
        context.raise_notices([Notice::new(NoticeKind::Lua, message)])?;
        return Ok(table! {});
    }
    let effects = &mut *context.effects;
    effects.retain(|effect| !matches!(effect, Effect::RunFrames(_)));
    effects.push(Effect::RunFrames(args.count.0));
    Ok(table! {})
}

/// Replaces a vehicle by one of another model, under the same name and id.
pub(super) fn rebuild_vehicle(context: &mut Context) -> Result<Table, Failure> {
    let request = context.call.request;
    let (id, vehicle) = context.named_vehicle(request.parse::<VehicleArgs>()?.vid)?;
    let mut spawn_request = SpawnRequest {
        name: vehicle.identity.name.clone(),
        model: request.field::<&str>("model")?.to_owned(),
        ..SpawnRequest::default()
    };
    spawn_request
        .apply_config(&request["config"], &context.installation.user_folder)
        .map_err(|rule| context.bad_field("config", &rule))?;

    let (identity, spec, notices) = spawn_request.build_vehicle(&context.installation.content);
    context.raise_notices(notices)?;
    context.close_vehicle_port(id);
    context.game.replace_vehicle(id, identity, spec);
    Ok(table! {})
}

/// Lists the vehicles that the traffic system drives, and those that it has parked.
pub(super) fn describe_traffic(context: &mut Context) -> Result<Table, Failure> {
    let traffic = &context.loaded()?.traffic;
    let world = &context.game.world;
    let list_existing = |ids: &BTreeSet<VehicleId>| -> Value {
        let existing = ids.iter().filter(|id| world.vehicle(**id).is_some());
        existing.map(|id| id.0).collect()
    };
    Ok(table! {
        "drivenIds" => list_existing(&traffic.driven),
        "parkedIds" => list_existing(&traffic.parked),
    })
}

/// Spawns the one kind of traffic that `choose_kind` takes from the fields of a `SpawnTraffic`.
pub(super) fn set_up_traffic(
    context: &mut Context,
    choose_kind: fn(SpawnTrafficArgs) -> TrafficOrder,
) -> Result<Table, Failure> {
    let order = choose_kind(context.call.request.parse()?);
    replace_traffic(context, &order)?;
    Ok(table! {})
}

pub(super) fn reset_signal_timer(context: &mut Context) -> Result<Table, Failure> {
    let world = &mut context.game.world;
    let time_s = world.level_time_s();
    world.scene_mut().signals.reset_timer(time_s);
    Ok(table! {})
}

/// Finds an open sensor by its `id`, or by its `kind` and `name`, and replies with all three. The
/// reply is empty if there is no such sensor.
pub(super) fn find_sensor(context: &mut Context) -> Result<Table, Failure> {
    let request = context.call.request;
    let sensors = &context.game.sensors;
    let rendered = sensors
        .rendered
        .iter()
        .map(|(key, sensor)| (key, sensor.id));
    let physics = sensors.physics.iter().map(|(key, sensor)| (key, sensor.id));
    let found = rendered.chain(physics).find(|(key, id)| {
        let has_name = request["name"].as_text() == Some(&key.name)
            && request["kind"].as_text() == Some(&key.kind.to_string());
        has_name || request["id"].as_number() == Some(f64::from(*id))
    });
    Ok(match found {
        Some((key, id)) => {
            table! { "id" => id, "kind" => key.kind.to_string(), "name" => &key.name }
        }
        None => table! {},
    })
}

/// Describes the switches of the vehicle's lights, as last commanded.
pub(super) fn describe_light_switches(context: &mut Context) -> Result<Table, Failure> {
    let switches = context.port_vehicle()?.lights.commanded();
    Ok(table! {
        "signal" => match switches.signal {
            TurnSignal::Off => "off",
            TurnSignal::Left => "left",
            TurnSignal::Right => "right",
            TurnSignal::Hazard => "hazard",
        },
        "headlights" => switches.headlights,
        "fog" => switches.fog,
        "lightbar" => switches.lightbar,
    })
}

/// Describes the vehicle's AI and its driving aids.
pub(super) fn describe_aids(context: &mut Context) -> Result<Table, Failure> {
    let vehicle = context.port_vehicle()?;
    Ok(table! {
        "isAiOn" => vehicle.driver.mode() != DriverMode::Disabled,
        "hasEsc" => vehicle.spec.esc,
        "hasAbs" => vehicle.spec.abs,
        "isAbsOn" => vehicle.equipment.is_abs_on,
    })
}

/// Ends the recording of the vehicle's path, and replies with the script.
pub(super) fn take_script_recording(context: &mut Context) -> Result<Table, Failure> {
    let script = scripts::recorded_script(context)?;
    scripts::end_recording(context.port_vehicle()?);
    Ok(script)
}
