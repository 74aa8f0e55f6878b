//! The platoon requests of clients up to 1.35, which know no ids or indexes and name vehicles
//! instead (beamngpy/api/beamng/platoon.py).
//!
//! A handler edits a copy of the platoon and then stores it, so a refused request changes nothing.

use sim_core::VehicleId;
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, NameOrId, PlatoonArgs};

use crate::handlers::Context;
use crate::handlers::platoons::{check_roads, check_room, platoons_and_world, required_vehicle};
use crate::platoon::{LeaderMode, Platoon};

/// Creates a platoon of two to four vehicles.
pub fn load(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let mut platoon = Platoon::default();
    for (field, value, is_required) in [
        ("leaderID", args.leader, true),
        ("followerID", args.member, true),
        ("follower2ID", args.second_member, false),
        ("follower3ID", args.third_member, false),
    ] {
        if is_required || value.is_some() {
            let id = new_member(context, field, value, &platoon.members)?;
            platoon.members.push(id);
        }
    }
    check_room(context)?;

    // A platoon that is given a speed sets off at once.
    if let Some(speed) = args.speed {
        let has_roads = context.game.world.scene().road_map().has_drivable_road();
        platoon.speed_mps = speed.0;
        platoon.leader_mode = if has_roads {
            LeaderMode::Traffic
        } else {
            LeaderMode::Cruise
        };
    }
    let (platoons, world) = platoons_and_world(context)?;
    platoon.update_drivers(&Platoon::default(), world);
    platoons.add(platoon);
    Ok(Ack)
}

/// Adds a vehicle in front of the given member, or else at the end.
pub fn join(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (id, mut platoon) = requested_platoon(context, &args)?;
    let position = match args.successor {
        Some(_) => member_position(context, &platoon, "vPid", args.successor)?,
        None => platoon.members.len(),
    };
    let member = new_member(context, "followerID", args.member, &[])?;
    platoon.members.insert(position, member);
    store(context, id, platoon)
}

pub fn leave(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (id, mut platoon) = requested_platoon(context, &args)?;
    let position = member_position(context, &platoon, "vehicleID", args.member)?;
    platoon.members.remove(position);
    store(context, id, platoon)
}

/// Sets a platoon's speed and, if the request has one, the mode of its leader.
pub fn launch(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    let (id, mut platoon) = requested_platoon(context, &args)?;
    let Some(speed) = args.speed else {
        return Err(context.bad_field("speed", "is missing"));
    };
    platoon.speed_mps = speed.0;
    if let Some(number) = args.mode {
        platoon.leader_mode = LeaderMode::from_number(number);
    }
    check_roads(context, platoon.leader_mode)?;
    store(context, id, platoon)
}

/// Returns the id and a copy of the platoon whose leader the request names.
fn requested_platoon(context: &Context, args: &PlatoonArgs) -> Result<(u32, Platoon), Failure> {
    let leader = required_vehicle(context, "leaderID", args.leader)?;
    let platoons = &context.loaded()?.platoons.by_id;
    platoons
        .iter()
        .find(|(_, platoon)| platoon.members.first() == Some(&leader))
        .map(|(id, platoon)| (*id, platoon.clone()))
        .ok_or_else(|| Failure::value_error("There is no such platoon."))
}

/// Stores a changed platoon, or drops an empty one, and updates the drivers.
fn store(context: &mut Context, id: u32, platoon: Platoon) -> Result<Ack, Failure> {
    let (platoons, world) = platoons_and_world(context)?;
    let old = platoons.by_id.remove(&id).unwrap_or_default();
    platoon.update_drivers(&old, world);
    if !platoon.members.is_empty() {
        platoons.by_id.insert(id, platoon);
    }
    Ok(Ack)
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
    let platoons = &context.loaded()?.platoons.by_id;
    let is_in_platoon = platoons
        .values()
        .any(|platoon| platoon.members.contains(&id));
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
