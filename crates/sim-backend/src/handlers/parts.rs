//! Part configurations, and the colours of parts in annotation images.

use sim_core::optics::part_colours;
use sim_core::{Vehicle, VehicleId};
use tcom_protocol::requests::Vid;
use tcom_protocol::{Table, Value, table};

use super::{Context, Handler, Results};
use crate::parts;
use crate::vehicle_order::{VehicleOrder, describe_config};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetPartConfig", |context| {
        let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        Ok(
            table! { "config" => describe_config(&vehicle.identity, &context.installation.content, context.call.dialect) },
        )
    }),
    ("GetPartOptions", |context| {
        let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        let options = parts::options(
            context
                .installation
                .content
                .serving_model(&vehicle.identity.model),
        );
        let listed = options
            .into_iter()
            .map(|(slot, parts)| (slot, parts.into_iter().collect::<Value>()));
        Ok(table! { "options" => listed.collect::<Table>() })
    }),
    ("GetPartConfigForConfig", |context| {
        let order = VehicleOrder {
            model: context.field("model")?,
            ..VehicleOrder::default()
        };
        let (identity, _, notices) =
            configured(context, order, "config")?.fill(&context.installation.content);
        context.raise(notices)?;
        Ok(
            table! { "config" => describe_config(&identity, &context.installation.content, context.call.dialect) },
        )
    }),
    ("SetPartConfig", |context| {
        let (id, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        let order = configured(context, VehicleOrder::again(&vehicle.identity), "config")?;
        rebuild(context, id, &order)
    }),
    ("AnnotateParts", |context| show_parts(context, true)),
    ("RevertAnnotations", |context| show_parts(context, false)),
    ("GetPartAnnotations", |context| {
        let (_, vehicle) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
        Ok(table! { "colors" => colours(vehicle).collect::<Table>() })
    }),
    ("GetPartAnnotation", |context| {
        let wanted: &str = context.field("part")?;
        let owners = context
            .game
            .world
            .vehicles()
            .filter(|(_, vehicle)| wanted.starts_with(&vehicle.identity.model));
        let found = owners
            .flat_map(|(_, vehicle)| colours(vehicle))
            .find(|(part, _)| part == wanted);
        Ok(table! { "color" => found.map(|(_, colour)| colour) })
    }),
];

/// With the configuration in that field of the request.
pub(super) fn configured(
    context: &Context,
    mut order: VehicleOrder,
    field: &str,
) -> Result<VehicleOrder, tcom_protocol::Failure> {
    let outcome = order.configure(
        &context.call.request.0[field],
        &context.installation.user_folder,
    );
    outcome
        .map(|()| order)
        .map_err(|rule| context.bad_field(field, &rule))
}

/// Its port and sockets stay, which suits each way in which clients reconnect.
fn rebuild(context: &mut Context, id: VehicleId, order: &VehicleOrder) -> Results {
    let (identity, spec, notices) = order.fill(&context.installation.content);
    context.raise(notices)?;
    context.game.replace(id, identity, spec);
    Ok(table! {})
}

fn show_parts(context: &mut Context, shows_parts: bool) -> Results {
    let (id, _) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    context
        .game
        .world
        .vehicle_mut(id)
        .into_iter()
        .for_each(|vehicle| vehicle.identity.shows_parts = shows_parts);
    context.game.world.note_edit();
    Ok(table! {})
}

fn colours(vehicle: &Vehicle) -> impl Iterator<Item = (String, [u8; 3])> {
    part_colours(&vehicle.spec)
        .into_iter()
        .map(|(part, colour)| (format!("{}_{part}", vehicle.identity.model), colour))
}
