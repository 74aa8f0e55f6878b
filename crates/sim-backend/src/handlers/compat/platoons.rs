//! The platoon requests of clients up to 1.35, which know no ids or indexes and name vehicles
//! instead (beamngpy/api/beamng/platoon.py).

use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, PlatoonArgs};

use crate::handlers::Context;
use crate::handlers::platoons::{create, member_position, new_member, required_vehicle};
use crate::platoon::{LeaderMode, Platoon};

/// Creates a platoon without telling the client its id.
pub fn load(context: &mut Context, args: PlatoonArgs) -> Result<Ack, Failure> {
    create(context, args)?;
    Ok(Ack)
}

/// Gives a new platoon the further followers and the speed that the request has, if any.
pub fn complete_new_platoon(
    context: &Context,
    platoon: &mut Platoon,
    args: &PlatoonArgs,
) -> Result<(), Failure> {
    for (field, value) in [
        ("follower2ID", args.second_member),
        ("follower3ID", args.third_member),
    ] {
        if value.is_some() {
            let id = new_member(context, field, value, &platoon.members)?;
            platoon.members.push(id);
        }
    }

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
    Ok(())
}

/// Returns the index among `platoons` of the one whose leader the request names.
pub fn index_by_leader(
    context: &Context,
    platoons: &[Platoon],
    args: &PlatoonArgs,
) -> Result<Option<usize>, Failure> {
    let leader = required_vehicle(context, "leaderID", args.leader)?;
    Ok(platoons
        .iter()
        .position(|platoon| platoon.members.first() == Some(&leader)))
}

/// Returns the position of the member in front of which a vehicle joins, if the request names one.
pub fn successor_position(
    context: &Context,
    platoon: &Platoon,
    args: &PlatoonArgs,
) -> Result<Option<usize>, Failure> {
    if args.successor.is_none() {
        return Ok(None);
    }
    member_position(context, platoon, "vPid", args.successor).map(Some)
}
