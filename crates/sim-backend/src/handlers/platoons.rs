//! Requests about platoons. Clients up to 1.35 know a platoon by its leader, and later ones by an
//! id.

use sim_core::VehicleId;
use tcom_protocol::requests::{Count, NameOrId, PlatoonRequest};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::ai::NO_ROADS;
use super::{Context, Handler, Results};
use crate::platoon::{Lead, Platoon};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("CreatePlatoon", |context| {
        Ok(table! { "platoonId" => create(context)? })
    }),
    ("LoadPlatoon", |context| create(context).map(|_| table! {})),
    ("JoinPlatoon", join),
    ("JoinMiddlePlatoon", join),
    ("LeavePlatoon", leave),
    ("SplitPlatoon", split),
    ("Launch", launch),
    ("LaunchPlatoon", launch),
    ("ChangePlatoonSpeed", launch),
    ("PlatoonSpeed", launch),
    ("DisbandPlatoon", |context| {
        let (id, platoon) = named(context)?;
        store(
            context,
            id,
            Platoon {
                members: Vec::new(),
                ..platoon
            },
        )
    }),
];

fn vehicle(context: &Context, field: &str, given: Option<NameOrId>) -> Result<VehicleId, Failure> {
    Ok(context
        .named_vehicle(given.ok_or_else(|| context.bad_field(field, "is missing"))?)?
        .0)
}

fn newcomer(
    context: &Context,
    field: &str,
    given: Option<NameOrId>,
    beside: &[VehicleId],
) -> Result<VehicleId, Failure> {
    let id = vehicle(context, field, given)?;
    let mut members = context
        .loaded()?
        .platoons
        .iter()
        .flat_map(|platoon| &platoon.members)
        .chain(beside);
    if let Some(name) = given.filter(|_| members.any(|member| *member == id)) {
        return Err(Failure::value_error(format!(
            "Vehicle \"{name}\" is in a platoon already."
        )));
    }
    Ok(id)
}

/// A copy of the platoon that the request means, and its index.
fn named(context: &Context) -> Result<(usize, Platoon), Failure> {
    let (request, platoons): (PlatoonRequest, _) = (context.parse()?, &context.loaded()?.platoons);
    let index = match request.platoon_id {
        Some(Count(id)) => (id as usize).checked_sub(1),
        None => {
            let leader = vehicle(context, "leaderID", request.leader)?;
            platoons
                .iter()
                .position(|platoon| platoon.members.first() == Some(&leader))
        }
    };
    let found = index.and_then(|index| {
        Some((
            index,
            platoons
                .get(index)
                .filter(|platoon| !platoon.members.is_empty())?
                .clone(),
        ))
    });
    found.ok_or_else(|| Failure::value_error("There is no such platoon."))
}

/// An index past the last adds a platoon.
fn store(context: &mut Context, index: usize, new: Platoon) -> Results {
    let platoons = &mut context.loaded_mut()?.platoons;
    platoons.resize_with(platoons.len().max(index + 1), Platoon::default);
    let old = std::mem::replace(&mut platoons[index], new.clone());
    new.take_over(&old, &mut context.game.world);
    Ok(table! {})
}

fn create(context: &mut Context) -> Result<u32, Failure> {
    let request: PlatoonRequest = context.parse()?;
    let optional = [request.second_member, request.third_member]
        .into_iter()
        .flatten()
        .map(|given| ("", Some(given)));
    let mut members = Vec::new();
    for (field, given) in [("leaderID", request.leader), ("followerID", request.member)]
        .into_iter()
        .chain(optional)
    {
        members.push(newcomer(context, field, given, &members)?);
    }
    let has_roads = context.game.world.land().map().has_drivable_road();
    let lead = match request.speed {
        None => Lead::Client,
        Some(_) if has_roads => Lead::Traffic,
        Some(_) => Lead::Cruise,
    };
    let index = context.loaded()?.platoons.len();
    store(
        context,
        index,
        Platoon {
            members,
            lead,
            speed_mps: request.speed.map_or(0.0, |speed| speed.0),
        },
    )?;
    Ok(index as u32 + 1)
}

fn place_of(
    context: &Context,
    platoon: &Platoon,
    field: &str,
    given: Option<NameOrId>,
) -> Result<usize, Failure> {
    let id = vehicle(context, field, given)?;
    platoon
        .members
        .iter()
        .position(|member| *member == id)
        .ok_or_else(|| context.bad_field(field, "must name a member of the platoon"))
}

fn join(context: &mut Context) -> Results {
    let ((id, mut platoon), request): (_, PlatoonRequest) = (named(context)?, context.parse()?);
    let place = match (request.index, request.successor) {
        (Some(Count(index)), _) if index as usize > platoon.members.len() => {
            return Err(context.bad_field(
                "index",
                &format!("must be at most {}", platoon.members.len()),
            ));
        }
        (Some(Count(index)), _) => index as usize,
        (None, None) => platoon.members.len(),
        (None, successor) => place_of(context, &platoon, "vPid", successor)?,
    };
    platoon
        .members
        .insert(place, newcomer(context, "followerID", request.member, &[])?);
    store(context, id, platoon)
}

fn leave(context: &mut Context) -> Results {
    let (id, mut platoon) = named(context)?;
    platoon.members.remove(place_of(
        context,
        &platoon,
        "vehicleID",
        context.parse::<PlatoonRequest>()?.member,
    )?);
    store(context, id, platoon)
}

fn split(context: &mut Context) -> Results {
    let ((id, mut front), request): (_, PlatoonRequest) = (named(context)?, context.parse()?);
    let place = request
        .index
        .map(|Count(index)| index as usize)
        .filter(|index| *index >= 2 && index + 2 <= front.members.len());
    let place = place
        .ok_or_else(|| Failure::value_error("Each half of a split platoon needs two vehicles."))?;
    let (rear, rear_id) = (
        Platoon {
            members: front.members.split_off(place),
            ..front.clone()
        },
        context.loaded()?.platoons.len(),
    );
    store(context, id, front)?;
    store(context, rear_id, rear)?;
    Ok(table! { "platoonId" => rear_id as u32 + 1 })
}

fn launch(context: &mut Context) -> Results {
    let ((id, mut platoon), request): (_, PlatoonRequest) = (named(context)?, context.parse()?);
    platoon.speed_mps = request
        .speed
        .ok_or_else(|| context.bad_field("speed", "is missing"))?
        .0;
    platoon.lead = request.mode.map_or(platoon.lead, |Count(mode)| {
        [Lead::Client, Lead::Span, Lead::Traffic, Lead::Cruise][mode as usize]
    });
    let needs_roads = matches!(platoon.lead, Lead::Span | Lead::Traffic);
    if needs_roads {
        super::roads::checked_graph(context.game.world.land())?;
    }
    if needs_roads && !context.game.world.land().map().has_drivable_road() {
        context.raise([Notice::harmless(
            NoticeKind::Ai,
            format!("a platoon cannot drive: {NO_ROADS}"),
        )])?;
    }
    store(context, id, platoon)
}
