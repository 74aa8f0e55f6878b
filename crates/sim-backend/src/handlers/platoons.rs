//! Requests about platoons.
//!
//! A handler edits a copy of the platoon and then stores it, so a refused request changes nothing.
//! The requests of older clients share these handlers, and [`compat::platoons`] reads the fields
//! that only those clients send.

use backend_api::{Notice, NoticeKind};
use sim_core::VehicleId;
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, Count, NameOrId, NewPlatoonReply, PlatoonArgs, PlatoonsMessage,
};

use super::roads::checked_graph;
use super::{Context, Handled, compat};
use crate::ai_notices::NO_ROADS;
use crate::platoon::{LeaderMode, Platoon};

/// The leader's modes, in the order of the numbers by which clients select them.
const LEADER_MODES: [LeaderMode; 4] = [
    LeaderMode::Client,
    LeaderMode::Span,
    LeaderMode::Traffic,
    LeaderMode::Cruise,
];

pub(super) fn handle(context: &mut Context, message: PlatoonsMessage) -> Handled {
    use PlatoonsMessage::*;
    match message {
        CreatePlatoon(message) => context.serve(message, create),
        LoadPlatoon(message) => context.serve(message, compat::platoons::load),
        JoinPlatoonById(message) => context.serve(message, join),
        JoinPlatoonByLeader(message) => context.serve(message, join),
        JoinMiddlePlatoon(message) => context.serve(message, join),
        LeavePlatoonById(message) => context.serve(message, leave),
        LeavePlatoonByLeader(message) => context.serve(message, leave),
        SplitPlatoon(message) => context.serve(message, split),
        Launch(message) => context.serve(message, launch),
        LaunchPlatoon(message) => context.serve(message, launch),
        ChangePlatoonSpeed(message) => context.serve(message, launch),
        PlatoonSpeed(message) => context.serve(message, launch),
        DisbandPlatoon(message) => context.serve(message, disband),
    }
}

/// Returns the vehicle that a required field names. `value` is the value of that field.
pub(super) fn required_vehicle(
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
pub(super) fn new_member(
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
pub(super) fn member_position(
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
fn requested_platoon(context: &Context, args: &PlatoonArgs) -> Result<(usize, Platoon), Failure> {
    let platoons = &context.loaded()?.platoons;
    let index = match args.platoon_id {
        Some(Count(id)) => (id as usize).checked_sub(1),
        None => compat::platoons::index_by_leader(context, platoons, args)?,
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

/// Stores a new platoon, and returns the reply with its id.
fn add(context: &mut Context, platoon: Platoon) -> Result<NewPlatoonReply, Failure> {
    let index = context.loaded()?.platoons.len();
    store(context, index, platoon)?;
    Ok(NewPlatoonReply {
        platoon_id: index as u32 + 1,
    })
}

pub(super) fn create(context: &mut Context, args: PlatoonArgs) -> Result<NewPlatoonReply, Failure> {
    let leader = new_member(context, "leaderID", args.leader, &[])?;
    let follower = new_member(context, "followerID", args.member, &[leader])?;
    let mut platoon = Platoon {
        members: vec![leader, follower],
        ..Platoon::default()
    };
    compat::platoons::complete_new_platoon(context, &mut platoon, &args)?;
    add(context, platoon)
}

/// Adds a vehicle at the given index, or else in front of the given member, or else at the end.
fn join(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (index, mut platoon) = requested_platoon(context, &args)?;
    let length = platoon.members.len();
    let position = if let Some(Count(position)) = args.index {
        if position as usize > length {
            return Err(context.bad_field("index", &format!("must be at most {length}")));
        }
        position as usize
    } else {
        compat::platoons::successor_position(context, &platoon, &args)?.unwrap_or(length)
    };

    let id = new_member(context, "followerID", args.member, &[])?;
    platoon.members.insert(position, id);
    store(context, index, platoon)?;
    Ok(Ack)
}

fn leave(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (index, mut platoon) = requested_platoon(context, &args)?;
    let position = member_position(context, &platoon, "vehicleID", args.member)?;
    platoon.members.remove(position);
    store(context, index, platoon)?;
    Ok(Ack)
}

fn split(context: &mut Context, args: PlatoonArgs) -> Result<NewPlatoonReply, Failure> {
    let (index, mut front) = requested_platoon(context, &args)?;
    let position = args.index.map_or(0, |Count(position)| position as usize);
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
    add(context, rear)
}

/// Sets a platoon's speed and, if the request has one, the mode of its leader.
fn launch(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (index, mut platoon) = requested_platoon(context, &args)?;
    let Some(speed) = args.speed else {
        return Err(context.bad_field("speed", "is missing"));
    };
    platoon.speed_mps = speed.0;
    if let Some(Count(number)) = args.mode {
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
    Ok(Ack)
}

fn disband(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (index, mut platoon) = requested_platoon(context, &args)?;
    platoon.members.clear();
    store(context, index, platoon)?;
    Ok(Ack)
}
