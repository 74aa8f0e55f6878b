//! The notices that say why the AI cannot drive, where the game would let the car stand in silence.

use backend_api::{Notice, NoticeKind};
use sim_core::World;
use sim_core::vehicle::driver::StallReason;

/// The cause that a notice gives when the level has no drivable road.
pub const NO_ROADS: &str = "this level has no road to drive on, unless the scenario adds one";

/// Returns the notice that the AI of the named vehicle cannot drive.
pub fn cannot_drive_notice(vehicle_name: &str, cause: &str) -> Notice {
    let message = format!("the AI of '{vehicle_name}' cannot drive: {cause}");
    Notice::harmless(NoticeKind::Ai, message)
}

/// Returns a notice for each AI driver that has given up since the last call, with the cause.
pub fn take_stall_notices(world: &mut World) -> Vec<Notice> {
    let mut stalls = Vec::new();
    for vehicle in world.vehicles_mut() {
        if let Some(stall) = vehicle.driver.take_stall_reason() {
            stalls.push((stall, vehicle.identity.name.clone()));
        }
    }

    let scene = world.scene();
    let mut notices = Vec::new();
    for (stall, vehicle_name) in stalls {
        let cause = match stall {
            StallReason::NoTarget => "it has no target".to_owned(),
            StallReason::NoRoad if !scene.road_map().has_drivable_road() => NO_ROADS.to_owned(),
            StallReason::NoRoad => {
                let reach_m = scene.graph().search_radius_m();
                format!("no road lies within {reach_m:.0} m of it")
            }
            StallReason::OffRoad(waypoint) => off_road_cause(&waypoint),
            StallReason::NoRoute(waypoint) => format!("no road leads to '{waypoint}'"),
            StallReason::DeadEnd => "its road leads nowhere".to_owned(),
            StallReason::Blocked => "something blocks its way".to_owned(),
            StallReason::VehicleAhead => "a vehicle stands in its lane".to_owned(),
        };
        notices.push(cannot_drive_notice(&vehicle_name, &cause));
    }
    notices
}

/// Explains why a waypoint has not become a node of a road.
pub fn off_road_cause(waypoint: &str) -> String {
    format!(
        "waypoint '{waypoint}' lies on no road; to join one it must be nearer to the road's \
         middle, in height too, than both its scale and half the road's width, and along a \
         straight its scale must differ from that half width by more than a tenth"
    )
}
