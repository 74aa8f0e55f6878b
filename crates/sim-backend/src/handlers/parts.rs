//! Part configurations, and the colours of parts in annotation images.

use sim_core::render::part_colours;
use sim_core::{Vehicle, VehicleId};
use tcom_protocol::messages::PartsMessage;
use tcom_protocol::requests::Vid;
use tcom_protocol::{Failure, Table, Value, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::parts;
use crate::vehicle_order::{VehicleOrder, describe_config};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetPartConfig", |context| {
        let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        let content = &context.installation.content;
        let config = describe_config(&vehicle.identity, content, context.call.dialect);
        Ok(table! { "config" => config })
    }),
    ("GetPartOptions", |context| {
        let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        let content = &context.installation.content;
        let model = content.serving_model(&vehicle.identity.model);
        let options: Table = parts::options(model)
            .into_iter()
            .map(|(slot, parts)| (slot, parts.into_iter().collect::<Value>()))
            .collect();
        Ok(table! { "options" => options })
    }),
    ("GetPartConfigForConfig", |context| {
        let mut request = VehicleOrder {
            model: context.field("model")?,
            ..VehicleOrder::default()
        };
        apply_config_field(context, &mut request, "config")?;
        let (identity, _, notices) = request.fill(&context.installation.content);
        context.raise_notices(notices)?;
        let content = &context.installation.content;
        Ok(table! { "config" => describe_config(&identity, content, context.call.dialect) })
    }),
    ("SetPartConfig", |context| {
        let (id, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        let mut request = VehicleOrder::again(&vehicle.identity);
        apply_config_field(context, &mut request, "config")?;
        respawn(context, id, &request)
    }),
    ("AnnotateParts", |context| set_shows_parts(context, true)),
    ("RevertAnnotations", |context| {
        set_shows_parts(context, false)
    }),
    ("GetPartAnnotations", |context| {
        let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        Ok(table! { "colors" => colours_by_part(vehicle).collect::<Table>() })
    }),
    ("GetPartAnnotation", |context| {
        let wanted: &str = context.field("part")?;
        // The request names no vehicle, but the name of a part starts with its vehicle's model.
        let all_vehicles = context.game.world.vehicles();
        let colour = all_vehicles
            .filter(|(_, vehicle)| wanted.starts_with(&vehicle.identity.model))
            .flat_map(|(_, vehicle)| colours_by_part(vehicle))
            .find(|(part, _)| part == wanted)
            .map(|(_, colour)| colour);
        Ok(table! { "color" => colour })
    }),
];

/// Applies the part configuration in a field of the client's request to `spawn_request`.
pub(super) fn apply_config_field(
    context: &Context,
    spawn_request: &mut VehicleOrder,
    field: &str,
) -> Result<(), Failure> {
    let config = &context.call.request[field];
    spawn_request
        .configure(config, &context.installation.user_folder)
        .map_err(|rule| context.bad_field(field, &rule))
}

/// Replaces a vehicle by a newly built one. The vehicle's port and its sockets stay open, which
/// suits each of the ways in which clients reconnect.
fn respawn(context: &mut Context, id: VehicleId, request: &VehicleOrder) -> HandlerResult {
    let (identity, spec, notices) = request.fill(&context.installation.content);
    context.raise_notices(notices)?;
    context.game.replace_vehicle(id, identity, spec);
    Ok(table! {})
}

/// Sets whether annotation images show each part of the named vehicle in a colour of its own.
fn set_shows_parts(context: &mut Context, shows_parts: bool) -> HandlerResult {
    let (id, _) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    if let Some(vehicle) = context.game.world.vehicle_mut(id) {
        vehicle.identity.shows_parts = shows_parts;
    }
    context.game.world.note_edit();
    Ok(table! {})
}

/// Returns the full name and the annotation colour of each of a vehicle's parts.
fn colours_by_part(vehicle: &Vehicle) -> impl Iterator<Item = (String, [u8; 3])> {
    part_colours(&vehicle.spec)
        .into_iter()
        .map(|(part, colour)| (format!("{}_{part}", vehicle.identity.model), colour))
}

pub(super) fn handle(context: &mut Context, _: PartsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
