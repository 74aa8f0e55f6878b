//! Part configurations, and the colours of parts in annotation images.

use sim_content::{SpawnRequest, describe_config, parts};
use sim_core::Vehicle;
use sim_core::render::part_colours;
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, GetPartAnnotationArgs, GetPartConfigForConfigArgs, NameOrId, PartAnnotationReply,
    PartAnnotationsReply, PartConfigReply, PartOptionsReply, PartsMessage, SetPartConfigArgs,
    VehicleArgs,
};

use super::{Context, Handled};

pub(super) fn handle(context: &mut Context, message: PartsMessage) -> Handled {
    use PartsMessage::*;
    match message {
        GetPartConfig(message) => context.serve(message, get_config),
        GetPartOptions(message) => context.serve(message, get_options),
        SetPartConfig(message) => context.serve(message, set_config),
        GetPartConfigForConfig(message) => context.serve(message, preview_config),
        AnnotateParts(message) => context.serve(message, annotate_parts),
        RevertAnnotations(message) => context.serve(message, revert_annotations),
        GetPartAnnotations(message) => context.serve(message, get_part_colours),
        GetPartAnnotation(message) => context.serve(message, get_part_colour),
    }
}

fn get_config(context: &mut Context, args: VehicleArgs) -> Result<PartConfigReply, Failure> {
    let game = &context.game;
    if game.world.release.checks_vehicle_of_part_config && game.find_vehicle(args.vid).is_none() {
        // The error text is the game's own (ge/extensions/tech/techCore.lua of release 0.39).
        return Err(Failure::value_error(format!(
            "No such vehicle: {}",
            args.vid
        )));
    }
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    let content = &context.installation.content;
    Ok(PartConfigReply {
        config: describe_config(&vehicle.identity, content, context.call.dialect),
    })
}

fn get_options(context: &mut Context, args: VehicleArgs) -> Result<PartOptionsReply, Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    let content = &context.installation.content;
    let model = content.model_or_stand_in(&vehicle.identity.model);
    Ok(PartOptionsReply {
        options: parts::options_by_slot(model).into_iter().collect(),
    })
}

/// Replaces a vehicle by a newly built one. The vehicle's port and its sockets stay open, which
/// suits each of the ways in which clients reconnect.
fn set_config(context: &mut Context, args: SetPartConfigArgs) -> Result<Ack, Failure> {
    let (id, vehicle) = context.named_vehicle(args.vid)?;
    let mut request = SpawnRequest::from_identity(&vehicle.identity);
    request
        .apply_config(args.config, &context.installation.user_folder)
        .map_err(|rule| context.bad_field("config", &rule))?;

    let (identity, spec, notices) = request.build_vehicle(&context.installation.content);
    if let Err(refusal) = context.raise_notices(notices) {
        // BeamNGpy does not read this reply, and goes on to wait for the vehicle.
        let refusals = &mut context.game.refused_part_changes;
        refusals.insert(id, refusal.to_string());
        return Err(refusal);
    }
    context.game.refused_part_changes.remove(&id);
    context.game.replace_vehicle(id, identity, spec);
    context.game.spawning_vehicles.insert(id);
    Ok(Ack)
}

fn preview_config(
    context: &mut Context,
    args: GetPartConfigForConfigArgs,
) -> Result<PartConfigReply, Failure> {
    let mut request = SpawnRequest {
        model: args.model.to_owned(),
        ..SpawnRequest::default()
    };
    request
        .apply_config(args.config, &context.installation.user_folder)
        .map_err(|rule| context.bad_field("config", &rule))?;

    let (identity, _, notices) = request.build_vehicle(&context.installation.content);
    context.raise_notices(notices)?;
    let content = &context.installation.content;
    Ok(PartConfigReply {
        config: describe_config(&identity, content, context.call.dialect),
    })
}

fn annotate_parts(context: &mut Context, args: VehicleArgs) -> Result<Ack, Failure> {
    set_shows_parts(context, args.vid, true)
}

fn revert_annotations(context: &mut Context, args: VehicleArgs) -> Result<Ack, Failure> {
    set_shows_parts(context, args.vid, false)
}

/// Sets whether annotation images show each part of a vehicle in a colour of its own.
fn set_shows_parts(
    context: &mut Context,
    vid: NameOrId,
    shows_parts: bool,
) -> Result<Ack, Failure> {
    let (id, _) = context.named_vehicle(vid)?;
    if let Some(vehicle) = context.game.world.vehicle_mut(id) {
        vehicle.identity.shows_parts = shows_parts;
    }
    context.game.world.note_edit();
    Ok(Ack)
}

fn get_part_colours(
    context: &mut Context,
    args: VehicleArgs,
) -> Result<PartAnnotationsReply, Failure> {
    let (_, vehicle) = context.named_vehicle(args.vid)?;
    Ok(PartAnnotationsReply {
        colors: colours_by_part(vehicle).collect(),
    })
}

fn get_part_colour(
    context: &mut Context,
    args: GetPartAnnotationArgs,
) -> Result<PartAnnotationReply, Failure> {
    // The request names no vehicle, but the name of a part starts with its vehicle's model.
    let all_vehicles = context.game.world.vehicles();
    let color = all_vehicles
        .filter(|(_, vehicle)| args.part.starts_with(&vehicle.identity.model))
        .flat_map(|(_, vehicle)| colours_by_part(vehicle))
        .find(|(part, _)| part == args.part)
        .map(|(_, colour)| colour);
    Ok(PartAnnotationReply { color })
}

/// Returns the full name and the annotation colour of each of a vehicle's parts.
fn colours_by_part(vehicle: &Vehicle) -> impl Iterator<Item = (String, [f64; 3])> {
    part_colours(&vehicle.spec)
        .into_iter()
        .map(|(part, colour)| {
            let full_name = format!("{}_{part}", vehicle.identity.model);
            (full_name, colour.map(f64::from))
        })
}
