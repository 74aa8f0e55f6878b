//! The search for all contacts that may act before a step ends.

use glam::DVec3;

use super::constraint::{Anchor, Constraint, Kind};
use super::hull::Hull;
use super::sweep::{Meeting, Solid};
use crate::grid::SpatialGrid;
use crate::scene::{Collider, GroundFaces, MIN_DRIVABLE_NORMAL_Z};
use crate::vehicle::Physics;
use crate::{StaticScene, Vehicle, VehicleId};

/// Bodies count as touching within this distance, which covers what forces add to a step's way.
const MARGIN_M: f64 = 0.01;
/// An overlap this deep comes from placing a vehicle, never from a collision.
const DEEP_OVERLAP_M: f64 = 0.02;
/// Vehicles that have not parted sideways after this time, as between two walls, part lengthways.
const MAX_SIDEWAYS_PARTING_S: f64 = 2.5;
/// The coefficient of friction of bodywork on bodywork, or on a wall.
const BODYWORK_FRICTION: f64 = 0.3;
/// The coefficient of friction of bodywork that scrapes over asphalt.
const SCRAPING_FRICTION: f64 = 0.5;

/// A vehicle's hull, and the way that it will go in the rest of the step.
struct MovingHull {
    hull: Hull,
    travel_m: DVec3,
    /// The distance within which the hull counts as touching. Turning adds to it.
    margin_m: f64,
    /// The radius of a circle about the hull's centre that holds it on all of its way.
    reach_m: f64,
}

impl MovingHull {
    fn of(vehicle: &Vehicle, duration_s: f64) -> Self {
        let hull = Hull::of(vehicle);
        let radius_m = hull.radius_m();
        let travel_m = vehicle.body.velocity_mps * duration_s;
        let turn_rad = vehicle.body.angular_velocity_rad_per_s.length() * duration_s;
        let margin_m = MARGIN_M + radius_m * turn_rad.min(1.0);
        Self {
            hull,
            travel_m,
            margin_m,
            reach_m: radius_m + travel_m.length() + margin_m,
        }
    }
}

/// The result of a search.
pub(super) struct Contacts {
    pub constraints: Vec<Constraint>,
    /// The indexes of the vehicles that are deep inside another.
    pub overlapping: Vec<usize>,
}

/// Finds the contacts of the next `duration_s`, and wakes the vehicles that others touch. The
/// constraints begin with `joints`.
pub(super) fn find_contacts(
    vehicles: &mut [(&VehicleId, &mut Vehicle)],
    joints: &[Constraint],
    scene: &StaticScene,
    duration_s: f64,
) -> Contacts {
    let hulls: smallvec::SmallVec<[_; 2]> = vehicles
        .iter()
        .map(|(_, vehicle)| MovingHull::of(vehicle, duration_s))
        .collect();
    let mut contacts = Contacts {
        constraints: joints.to_vec(),
        overlapping: Vec::new(),
    };
    if hulls.len() > 1 {
        contacts.add_pairs(vehicles, &hulls);
    }
    // The scene comes last, so that it has the last word over a vehicle that another pushes.
    for (index, ((_, vehicle), moving)) in vehicles.iter().zip(&hulls).enumerate() {
        if vehicle.is_asleep() {
            continue;
        }
        // The kinematic model follows all gentler ground by itself.
        let ground = match vehicle.physics() {
            Physics::Dynamic => GroundFaces::All,
            Physics::Kinematic => GroundFaces::Steep,
        };
        let bounds = moving.hull.swept_bounds(moving.travel_m, moving.margin_m);
        scene.for_each_collider(bounds, ground, |collider| {
            contacts.add_collider(index, vehicle, moving, &collider);
        });
    }
    contacts
}

impl Contacts {
    fn add_pairs(&mut self, vehicles: &mut [(&VehicleId, &mut Vehicle)], hulls: &[MovingHull]) {
        let centre_of = |moving: &MovingHull| moving.hull.pose.translation.truncate();
        let max_reach_m = hulls
            .iter()
            .map(|moving| moving.reach_m)
            .fold(1.0, f64::max);
        let grid = SpatialGrid::new(hulls.iter().map(centre_of), 8.0 * max_reach_m);
        let mut nearby = Vec::new();
        for (first, own) in hulls.iter().enumerate() {
            grid.find_candidates(centre_of(own), own.reach_m + max_reach_m, &mut nearby);
            // Each pair is handled once, from its lower index.
            for &second in nearby.iter().filter(|second| **second > first) {
                let other = &hulls[second];
                let reach_m = own.reach_m + other.reach_m;
                if centre_of(own).distance_squared(centre_of(other)) < reach_m * reach_m {
                    self.add_pair(vehicles, [first, second], [own, other]);
                }
            }
        }
    }

    fn add_pair(
        &mut self,
        vehicles: &mut [(&VehicleId, &mut Vehicle)],
        [first, second]: [usize; 2],
        [own, other]: [&MovingHull; 2],
    ) {
        let travel_m = own.travel_m - other.travel_m;
        let margin_m = own.margin_m + other.margin_m;
        let own_vehicle = &*vehicles[first].1;
        let other_vehicle = &*vehicles[second].1;
        // A trailer's box includes its drawbar, so it does not collide with the vehicle that tows it.
        if own.hull.stays_clear_of(&other.hull, travel_m, margin_m)
            || own_vehicle.coupler.partner() == Some(*vehicles[second].0)
            || (own_vehicle.is_asleep() && other_vehicle.is_asleep())
        {
            return;
        }
        let solid = own.hull.as_solid();
        let obstacle = other.hull.as_solid();
        // The search for the depth of an overlap can fail where two boxes lie symmetrically.
        let meeting = if own.hull.is_deep_inside(&other.hull) {
            shortest_way_out(&solid, &obstacle, &parting_axes(own_vehicle, other_vehicle))
        } else if let Some(meeting) = solid.sweep(&obstacle, travel_m, margin_m) {
            meeting
        } else {
            return;
        };

        // Vehicles that were placed inside each other part on the ground, not one over the other.
        let are_both_grounded = [own_vehicle, other_vehicle]
            .iter()
            .all(|vehicle| vehicle.body.contact_normal.is_some());
        let (normal, friction, points) = if meeting.depth_m > DEEP_OVERLAP_M && are_both_grounded {
            self.overlapping.extend([first, second]);
            let axes = parting_axes(own_vehicle, other_vehicle);
            let Meeting {
                normal, depth_m, ..
            } = shortest_way_out(&solid, &obstacle, &axes);
            // A push along a line through each centre of gravity turns neither vehicle.
            let centre = own_vehicle.body.pose.position;
            let other_centre = other_vehicle.body.pose.position;
            let needed_m = (centre - other_centre).dot(normal) + depth_m;
            (
                normal,
                0.0,
                vec![[centre, other_centre + normal * needed_m]],
            )
        } else {
            (
                meeting.normal,
                BODYWORK_FRICTION,
                contact_points(&solid, &obstacle, &meeting),
            )
        };
        for [point, other_point] in points {
            self.constraints.push(Constraint {
                first: Anchor::on(first, own_vehicle, point),
                second: Anchor::on(second, other_vehicle, other_point),
                kind: Kind::Contact { normal, friction },
            });
        }
        vehicles[first].1.wake();
        vehicles[second].1.wake();
    }

    fn add_collider(
        &mut self,
        index: usize,
        vehicle: &Vehicle,
        moving: &MovingHull,
        collider: &Collider,
    ) {
        let Some(meeting) = meet_collider(vehicle, moving, collider) else {
            return;
        };
        let is_floor = meeting.normal.z >= MIN_DRIVABLE_NORMAL_Z;
        if is_floor && vehicle.physics() == Physics::Kinematic {
            return;
        }
        let friction = if !is_floor {
            BODYWORK_FRICTION
        } else if vehicle.spec.has_wheels() {
            SCRAPING_FRICTION * collider.ground_model.static_grip()
        } else {
            vehicle.spec.grip * collider.ground_model.static_grip()
        };
        let solid = moving.hull.as_solid();
        let obstacle = Solid::from(collider);
        let mut points = contact_points(&solid, &obstacle, &meeting);
        // A body that is squeezed against a wall could pivot through it about its corners, so its
        // middle gets a stop of its own.
        let middle = solid.pose.translation;
        let to_face_m = (middle - points[0][1]).dot(meeting.normal);
        let stop_m = moving.hull.shape.half_extents.min_element() / 2.0;
        points.push([middle, middle - meeting.normal * (to_face_m - stop_m)]);
        for [point, fixed_point] in points {
            self.constraints.push(Constraint {
                first: Anchor::on(index, vehicle, point),
                second: Anchor::fixed(fixed_point),
                kind: Kind::Contact {
                    normal: meeting.normal,
                    friction,
                },
            });
        }
    }
}

/// Finds whether and how a vehicle meets one piece of the scene.
fn meet_collider(vehicle: &Vehicle, moving: &MovingHull, collider: &Collider) -> Option<Meeting> {
    let solid = moving.hull.as_solid();
    let obstacle = Solid::from(collider);
    if let Some(normal) = collider.ground_normal {
        // The ground pushes only out of its face, never out of the edges between its triangles.
        let gap_m = solid.gap_along_m(&obstacle, normal);
        let centre_height_m =
            (solid.pose.translation - obstacle.farthest_point(normal)).dot(normal);
        if gap_m + moving.travel_m.dot(normal).min(0.0) > moving.margin_m || centre_height_m < 0.0 {
            return None;
        }
        let meeting = solid.first_meeting(&obstacle, moving.travel_m, moving.margin_m)?;
        return Some(Meeting { normal, ..meeting });
    }

    let meeting = solid.sweep(&obstacle, moving.travel_m, moving.margin_m)?;
    // A vehicle that was placed inside a solid cannot leave it through the ground.
    let is_pushed_down = meeting.normal.z < -MIN_DRIVABLE_NORMAL_Z;
    if meeting.depth_m > vehicle.spec.height_m / 4.0 && is_pushed_down {
        let heading = vehicle.body.pose.heading().extend(0.0);
        let wall_axis = (collider.pose.rotation * DVec3::X).with_z(0.0);
        let axes = level_axes(heading, wall_axis.normalize_or(heading));
        return Some(shortest_way_out(&solid, &obstacle, &axes));
    }
    Some(meeting)
}

/// The directions in which two vehicles that are inside each other may part.
fn parting_axes(first: &Vehicle, second: &Vehicle) -> Vec<DVec3> {
    let [heading, other_heading] =
        [first, second].map(|vehicle| vehicle.body.pose.heading().extend(0.0));
    if first.overlapping_s.min(second.overlapping_s) > MAX_SIDEWAYS_PARTING_S {
        vec![heading]
    } else {
        level_axes(heading, other_heading).to_vec()
    }
}

/// Two level directions, and the level directions at right angles to them.
fn level_axes(first: DVec3, second: DVec3) -> [DVec3; 4] {
    [first, first.cross(DVec3::Z), second, second.cross(DVec3::Z)]
}

/// The shortest way along one of `axes` by which `solid` can leave `obstacle`.
fn shortest_way_out(solid: &Solid, obstacle: &Solid, axes: &[DVec3]) -> Meeting {
    let mut shortest = Meeting {
        normal: DVec3::Z,
        travel_m: DVec3::ZERO,
        depth_m: f64::INFINITY,
    };
    for normal in axes.iter().flat_map(|axis| [*axis, -*axis]) {
        let depth_m = -solid.gap_along_m(obstacle, normal);
        if depth_m < shortest.depth_m {
            shortest.normal = normal;
            shortest.depth_m = depth_m;
        }
    }
    shortest
}

/// The pairs of points that touch at a meeting, where those points are now.
fn contact_points(solid: &Solid, obstacle: &Solid, meeting: &Meeting) -> Vec<[DVec3; 2]> {
    let arrived = solid.moved_by(meeting.travel_m);
    let mut points = arrived.patch_corners(obstacle, meeting.normal);
    if points.is_empty() {
        points.push(arrived.nearest_points(obstacle, meeting.normal));
    }
    for [own_point, _] in &mut points {
        *own_point -= meeting.travel_m;
    }
    points
}
