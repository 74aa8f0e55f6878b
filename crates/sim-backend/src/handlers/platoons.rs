//! Requests about platoons.
//!
//! Clients up to 1.35 identify a platoon by its leader, and later ones by an id
//! (beamngpy/api/beamng/platoon.py). A handler edits a copy of the platoon and then stores it, so a
//! refused request changes nothing.

use backend_api::{Notice, NoticeKind};
use sim_core::VehicleId;
use tcom_protocol::messages::PlatoonsMessage;
use tcom_protocol::requests::{Count, NameOrId, PlatoonRequest};
use tcom_protocol::{Failure, table};

use super::roads::checked_graph;
use super::{Context, Handled, Handler, HandlerResult};
use crate::ai_notices::NO_ROADS;
use crate::platoon::{LeaderMode, Platoon};

/// The leader's modes, in the order of the numbers by which clients select them.
const LEADER_MODES: [LeaderMode; 4] = [
    LeaderMode::Client,
    LeaderMode::Span,
    LeaderMode::Traffic,
    LeaderMode::Cruise,
];

pub(super) const ALL: &[(&str, Handler)] = &[
    ("CreatePlatoon", |context| {
        Ok(table! { "platoonId" => create(context)? })
    }),
    ("LoadPlatoon", |context| {
        create(context)?;
        Ok(table! {})
    }),
    ("JoinPlatoon", join),
    ("JoinMiddlePlatoon", join),
    ("LeavePlatoon", leave),
    ("SplitPlatoon", split),
    ("Launch", launch),
    ("LaunchPlatoon", launch),
    ("ChangePlatoonSpeed", launch),
    ("PlatoonSpeed", launch),
    ("DisbandPlatoon", |context| {
        let (index, mut platoon) = requested_platoon(context)?;
        platoon.members.clear();
        store(context, index, platoon)?;
        Ok(table! {})
    }),
];

/// Returns the vehicle that a required field names. `value` is the value of that field.
fn required_vehicle(
    context: &Context,
    field: &str,
    value: Option<NameOrId>,
) -> Result<VehicleId, Failure> {
    let wanted = value.ok_or_else(|| context.bad_field(field, "is missing"))?;
    let (id, _) = context.named_vehicle(wanted)?;
    Ok(id)
}

/// Returns the vehicle that a required field names. Fails if the vehicle is in a platoon already,
/// or among `pending_members`, the members of a platoon that is being created.
fn new_member(
    context: &Context,
    field: &str,
    value: Option<NameOrId>,
    pending_members: &[VehicleId],
) -> Result<VehicleId, Failure> {
    let wanted = value.ok_or_else(|| context.bad_field(field, "is missing"))?;
    let (id, _) = context.named_vehicle(wanted)?;
    let platoons = &context.loaded()?.platoons;
    let is_in_platoon = platoons.iter().any(|platoon| platoon.members.contains(&id));
    if is_in_platoon || pending_members.contains(&id) {
        return Err(Failure::value_error(format!(
            "Vehicle \"{wanted}\" is in a platoon already."
        )));
    }
    Ok(id)
}

/// Returns the position in `platoon` of the vehicle that a required field names.
fn member_position(
    context: &Context,
    platoon: &Platoon,
    field: &str,
    value: Option<NameOrId>,
) -> Result<usize, Failure> {
    let id = required_vehicle(context, field, value)?;
    platoon
        .members
        .iter()
        .position(|member| *member == id)
        .ok_or_else(|| context.bad_field(field, "must name a member of the platoon"))
}

/// Returns the index of the platoon that the request is about, and a copy of the platoon.
fn requested_platoon(context: &Context) -> Result<(usize, Platoon), Failure> {
    let request: PlatoonRequest = context.parse()?;
    let platoons = &context.loaded()?.platoons;
    let index = match request.platoon_id {
        Some(Count(id)) => (id as usize).checked_sub(1),
        None => {
            let leader = required_vehicle(context, "leaderID", request.leader)?;
            platoons
                .iter()
                .position(|platoon| platoon.members.first() == Some(&leader))
        }
    };
    if let Some(index) = index
        && let Some(platoon) = platoons.get(index)
        && !platoon.members.is_empty()
    {
        return Ok((index, platoon.clone()));
    }
    Err(Failure::value_error("There is no such platoon."))
}

/// Stores a platoon and updates its drivers. An index past the last one adds a platoon.
fn store(context: &mut Context, index: usize, platoon: Platoon) -> Result<(), Failure> {
    let platoons = &mut context.loaded_mut()?.platoons;
    if index >= platoons.len() {
        platoons.resize_with(index + 1, Platoon::default);
    }
    let old = std::mem::replace(&mut platoons[index], platoon.clone());
    platoon.update_drivers(&old, &mut context.game.world);
    Ok(())
}

/// Stores a new platoon, and returns its id.
fn add(context: &mut Context, platoon: Platoon) -> Result<u32, Failure> {
    let index = context.loaded()?.platoons.len();
    store(context, index, platoon)?;
    Ok(index as u32 + 1)
}

/// Creates a platoon of two to four vehicles, and returns its id.
fn create(context: &mut Context) -> Result<u32, Failure> {
    let request: PlatoonRequest = context.parse()?;
    let mut members = vec![new_member(context, "leaderID", request.leader, &[])?];
    members.push(new_member(context, "followerID", request.member, &members)?);
    for (field, value) in [
        ("follower2ID", request.second_member),
        ("follower3ID", request.third_member),
    ] {
        if value.is_some() {
            members.push(new_member(context, field, value, &members)?);
        }
    }

    // A platoon that is given a speed sets off at once.
    let has_roads = context.game.world.scene().road_map().has_drivable_road();
    let leader_mode = match request.speed {
        None => LeaderMode::Client,
        Some(_) if has_roads => LeaderMode::Traffic,
        Some(_) => LeaderMode::Cruise,
    };
    let platoon = Platoon {
        members,
        leader_mode,
        speed_mps: request.speed.map_or(0.0, |speed| speed.0),
    };
    add(context, platoon)
}

/// Adds a vehicle at the given index, or else in front of the given member, or else at the end.
fn join(context: &mut Context) -> HandlerResult {
    let (index, mut platoon) = requested_platoon(context)?;
    let request: PlatoonRequest = context.parse()?;
    let length = platoon.members.len();
    let position = if let Some(Count(position)) = request.index {
        if position as usize > length {
            return Err(context.bad_field("index", &format!("must be at most {length}")));
        }
        position as usize
    } else if request.successor.is_some() {
        member_position(context, &platoon, "vPid", request.successor)?
    } else {
        length
    };

    let id = new_member(context, "followerID", request.member, &[])?;
    platoon.members.insert(position, id);
    store(context, index, platoon)?;
    Ok(table! {})
}

fn leave(context: &mut Context) -> HandlerResult {
    let (index, mut platoon) = requested_platoon(context)?;
    let request: PlatoonRequest = context.parse()?;
    let position = member_position(context, &platoon, "vehicleID", request.member)?;
    platoon.members.remove(position);
    store(context, index, platoon)?;
    Ok(table! {})
}

/// Makes a new platoon of the members from the given index on, and replies with its id.
fn split(context: &mut Context) -> HandlerResult {
    let (index, mut front) = requested_platoon(context)?;
    let request: PlatoonRequest = context.parse()?;
    let position = request.index.map_or(0, |Count(position)| position as usize);
    if position < 2 || position + 2 > front.members.len() {
        return Err(Failure::value_error(
            "Each half of a split platoon needs two vehicles.",
        ));
    }

    let rear = Platoon {
        members: front.members.split_off(position),
        ..front
    };
    store(context, index, front)?;
    Ok(table! { "platoonId" => add(context, rear)? })
}

/// Sets a platoon's speed and, if the request has one, the mode of its leader.
fn launch(context: &mut Context) -> HandlerResult {
    let (index, mut platoon) = requested_platoon(context)?;
    let request: PlatoonRequest = context.parse()?;
    let Some(speed) = request.speed else {
        return Err(context.bad_field("speed", "is missing"));
    };
    platoon.speed_mps = speed.0;
    if let Some(Count(number)) = request.mode {
        platoon.leader_mode = LEADER_MODES[number as usize];
    }

    if matches!(platoon.leader_mode, LeaderMode::Span | LeaderMode::Traffic) {
        let scene = context.game.world.scene();
        checked_graph(scene)?;
        if !scene.road_map().has_drivable_road() {
            let message = format!("a platoon cannot drive: {NO_ROADS}");
            context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
        }
    }
    store(context, index, platoon)?;
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: PlatoonsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
