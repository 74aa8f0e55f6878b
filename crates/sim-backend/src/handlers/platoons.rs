//! Requests about platoons, which name a platoon by its id.
//!
//! The game acknowledges most requests that it cannot carry out
//! (`ge/extensions/tech/techCore.lua`). [`compat::platoons`] serves older clients.

use backend_api::{Notice, NoticeKind};
use sim_core::{Vehicle, VehicleId, World};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, NameOrId, NewPlatoonReply, PlatoonArgs, PlatoonsMessage};

use super::equipment::ignore;
use super::roads::checked_graph;
use super::{Context, Handled, compat};
use crate::ai_notices::NO_ROADS;
use crate::platoon::{LeaderMode, MAX_PLATOONS, Platoon, Platoons};

const NO_PLATOON: &str = "there is no such platoon";

pub(super) fn handle(context: &mut Context, message: PlatoonsMessage) -> Handled {
    use PlatoonsMessage::*;
    match message {
        CreatePlatoon(message) => context.serve(message, create),
        JoinPlatoonById(message) => context.serve(message, join),
        LeavePlatoonById(message) => context.serve(message, leave),
        SplitPlatoon(message) => context.serve(message, split),
        Launch(message) => context.serve(message, launch),
        ChangePlatoonSpeed(message) => context.serve(message, change_speed),
        DisbandPlatoon(message) => context.serve(message, disband),
        LoadPlatoon(message) => context.serve(message, compat::platoons::load),
        JoinPlatoonByLeader(message) => context.serve(message, compat::platoons::join),
        JoinMiddlePlatoon(message) => context.serve(message, compat::platoons::join),
        LeavePlatoonByLeader(message) => context.serve(message, compat::platoons::leave),
        LaunchPlatoon(message) => context.serve(message, compat::platoons::launch),
        PlatoonSpeed(message) => context.serve(message, compat::platoons::launch),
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

/// Fails if there is no room for another platoon.
pub(super) fn check_room(context: &Context) -> Result<(), Failure> {
    if context.loaded()?.platoons.by_id.len() >= MAX_PLATOONS {
        return Err(Failure::error(format!(
            "There can be at most {MAX_PLATOONS} platoons."
        )));
    }
    Ok(())
}

/// Raises a notice if a leader in `mode` needs roads, and the level has none.
pub(super) fn check_roads(context: &mut Context, mode: LeaderMode) -> Result<(), Failure> {
    if matches!(mode, LeaderMode::Span | LeaderMode::Traffic) {
        let scene = context.game.world.scene();
        checked_graph(scene)?;
        if !scene.road_map().has_drivable_road() {
            let message = format!("a platoon cannot drive: {NO_ROADS}");
            context.raise_notices([Notice::harmless(NoticeKind::Ai, message)])?;
        }
    }
    Ok(())
}

/// Borrows the platoons and the world together.
pub(super) fn platoons_and_world<'a>(
    context: &'a mut Context,
) -> Result<(&'a mut Platoons, &'a mut World), Failure> {
    let game = &mut *context.game;
    match &mut game.loaded {
        Some(loaded) => Ok((&mut loaded.platoons, &mut game.world)),
        None => Err(super::context::no_level()),
    }
}

/// Returns the id and a copy of the platoon that the request names, if there is such a platoon.
fn requested_platoon(context: &Context, args: &PlatoonArgs) -> Option<(u32, Platoon)> {
    let id = u32::try_from(args.platoon_id?).ok()?;
    let platoon = context.game.loaded.as_ref()?.platoons.by_id.get(&id)?;
    Some((id, platoon.clone()))
}

fn create(context: &mut Context, args: PlatoonArgs) -> Result<NewPlatoonReply, Failure> {
    let leader = required_vehicle(context, "leaderID", args.leader)?;
    let follower = required_vehicle(context, "followerID", args.member)?;
    if leader == follower {
        return Err(Failure::error("Failed to create platoon."));
    }
    check_room(context)?;

    let platoon = Platoon {
        members: vec![leader, follower],
        ..Platoon::default()
    };
    let (platoons, world) = platoons_and_world(context)?;
    platoon.assign_roles(world);
    Ok(NewPlatoonReply {
        platoon_id: platoons.add(platoon),
    })
}

/// Adds a vehicle at the given index, or else at the end.
fn join(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let member = required_vehicle(context, "followerID", args.member)?;
    let Some((id, mut platoon)) = requested_platoon(context, &args) else {
        return ignore(context, NO_PLATOON);
    };
    if platoon.members.contains(&member) {
        return ignore(context, "the vehicle is in that platoon already");
    }
    let length = platoon.members.len();
    let position = match args.index.map(usize::try_from) {
        None => length,
        Some(Ok(index)) if index <= length => index,
        Some(_) => return ignore(context, "the index lies outside the platoon"),
    };

    platoon.members.insert(position, member);
    let (platoons, world) = platoons_and_world(context)?;
    platoon.assign_roles(world);
    platoons.by_id.insert(id, platoon);
    Ok(Ack)
}

fn leave(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let member = required_vehicle(context, "vehicleID", args.member)?;
    let Some((id, platoon)) = requested_platoon(context, &args) else {
        return ignore(context, NO_PLATOON);
    };
    if !platoon.members.contains(&member) {
        return ignore(context, "the vehicle is not in that platoon");
    }
    let (platoons, world) = platoons_and_world(context)?;
    platoons.remove_member(id, member, world);
    Ok(Ack)
}

/// Makes a new platoon of the members from the given index on. Each half needs two vehicles.
fn split(context: &mut Context, args: PlatoonArgs) -> Result<NewPlatoonReply, Failure> {
    let refusal = || Failure::error("Failed to split platoon.");
    let (id, mut front) = requested_platoon(context, &args).ok_or_else(refusal)?;
    let position = args
        .index
        .and_then(|index| usize::try_from(index).ok())
        .filter(|index| (2..=front.members.len().saturating_sub(2)).contains(index))
        .ok_or_else(refusal)?;
    check_room(context)?;

    let rear = Platoon {
        members: front.members.split_off(position),
        ..front
    };
    let (platoons, world) = platoons_and_world(context)?;
    front.assign_roles(world);
    rear.assign_roles(world);
    platoons.by_id.insert(id, front);
    Ok(NewPlatoonReply {
        platoon_id: platoons.add(rear),
    })
}

fn launch(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let Some((id, mut platoon)) = requested_platoon(context, &args) else {
        return ignore(context, NO_PLATOON);
    };
    platoon.is_launched = true;
    platoon.leader_mode = LeaderMode::from_number(args.mode.unwrap_or(0));
    check_roads(context, platoon.leader_mode)?;
    store_with_speed(context, id, platoon, &args)
}

fn change_speed(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let Some((id, platoon)) = requested_platoon(context, &args) else {
        return ignore(context, NO_PLATOON);
    };
    store_with_speed(context, id, platoon, &args)
}

/// Stores a platoon with the request's speed, and passes that on to the leader of a launched one.
fn store_with_speed(
    context: &mut Context,
    id: u32,
    mut platoon: Platoon,
    args: &PlatoonArgs,
) -> Result<Ack, Failure> {
    platoon.speed_mps = args.speed.map_or(0.0, |speed| speed.0);
    let (platoons, world) = platoons_and_world(context)?;
    let leader = platoon.members.first().and_then(|id| world.vehicle(*id));
    let keeps_old_speed =
        platoon.leader_mode == LeaderMode::Cruise && leader.is_some_and(Vehicle::is_cruising);
    if platoon.is_launched {
        platoon.assign_leader(world);
    }
    platoons.by_id.insert(id, platoon);

    if keeps_old_speed {
        return ignore(
            context,
            "the leader's cruise control is on already; use the leader's acc.change_speed",
        );
    }
    Ok(Ack)
}

fn disband(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let Some((id, _)) = requested_platoon(context, &args) else {
        return ignore(context, NO_PLATOON);
    };
    let (platoons, world) = platoons_and_world(context)?;
    platoons.disband(id, world);
    Ok(Ack)
}
