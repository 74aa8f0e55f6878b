//! The ideal radar: the true state of the vehicles ahead, as the game defines it in
//! `vehicle/controller/tech/idealRADARSensor.lua`.

use glam::{DVec2, DVec3};

use super::sampler::PHYSICS_STEP_S;
use super::{SampleInput, SensorModel};

const RANGE_M: f64 = 150.0;
const MAX_TARGETS: usize = 4;

/// An ideal radar, which has no settings.
#[derive(Debug, Clone, Copy)]
pub struct IdealRadar;

impl SensorModel for IdealRadar {
    type Reading = Vec<IdealRadarTarget>;

    fn measure(&mut self, input: &SampleInput) -> Option<Self::Reading> {
        Some(read(input))
    }
}

/// A vehicle that the ideal radar reports. The default value stands for no vehicle.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct IdealRadarTarget {
    /// The target's vehicle id.
    pub id: u32,
    /// The target's width and length.
    pub size_m: DVec2,
    /// The world position of the middle of the target's bounding box.
    pub position: DVec3,
    /// The target's velocity, in world axes.
    pub velocity_mps: DVec3,
    /// The target's acceleration, in world axes.
    pub acceleration_mps2: DVec3,
    /// The squared distance from the ego vehicle's reference point to [`Self::position`].
    pub distance_squared_m2: f64,
    /// The distance from the ego vehicle's front to the target's rear, ahead and to the side. As in
    /// the game, left and right look alike.
    pub gap_m: DVec2,
    /// The target's speed less the ego vehicle's, ahead and to the side. As in the game, both
    /// speeds lose their signs first.
    pub relative_velocity_mps: DVec2,
    /// The target's acceleration less the ego vehicle's, ahead and to the side. As in the game,
    /// both accelerations lose their signs first.
    pub relative_acceleration_mps2: DVec2,
}

/// The nearest vehicles that were ahead and faced the same way at the time of the sample.
///
/// Nothing hides a vehicle from the ideal radar.
fn read(input: &SampleInput) -> Vec<IdealRadarTarget> {
    let world = input.world;
    let ego = input.vehicle;
    let ego_motion = input.motion;
    let ego_pose = ego_motion.pose;
    let forward = ego_pose.forward();
    let left = ego_pose.left();
    let reference = ego_pose.to_world(ego.spec.reference_offset_m() - ego.spec.origin_offset_m());
    let front = ego_pose.to_world(DVec3::new(0.0, -ego.spec.length_m, ego.spec.height_m) / 2.0);
    // The game subtracts the lengths of two projections, so their signs are lost.
    let projected = |vector: DVec3| DVec2::new(vector.dot(forward), vector.dot(left)).abs();
    let relative = |of_ego: DVec3, of_target: DVec3| projected(of_target) - projected(of_ego);

    // The game differentiates the targets' positions twice, and the ego vehicle's velocity once.
    // Each time, a wrong time step multiplies the result by this factor.
    let inflation = if world.release.ideal_radar_inflates_rates {
        input.interval_s / PHYSICS_STEP_S
    } else {
        1.0
    };
    let ego_acceleration_mps2 = ego_motion.acceleration_mps2 * inflation;

    let mut targets = Vec::new();
    for (id, other) in world.vehicles() {
        // A cheap test at twice the range spares working out the motion of distant vehicles.
        let is_near =
            other.body.pose.position.distance_squared(reference) < 4.0 * RANGE_M * RANGE_M;
        if id == input.vehicle_id || !is_near {
            continue;
        }
        let motion = other.motion().earlier(input.ago_s);
        let spec = &other.spec;
        let position = motion.pose.to_world(DVec3::Z * spec.height_m / 2.0);
        let offset = position - reference;
        let is_ahead = offset.dot(forward) > 0.0;
        let faces_same_way = motion.pose.forward().dot(forward) > 0.0;
        if is_ahead && faces_same_way && offset.length() < RANGE_M {
            let rear = position - motion.pose.forward() * spec.length_m / 2.0;
            let velocity_mps = motion.velocity_mps * inflation;
            let acceleration_mps2 = motion.acceleration_mps2 * inflation * inflation;
            targets.push(IdealRadarTarget {
                id: id.0,
                size_m: DVec2::new(spec.width_m, spec.length_m),
                position,
                velocity_mps,
                acceleration_mps2,
                distance_squared_m2: offset.length_squared(),
                gap_m: relative(front - reference, rear - reference),
                relative_velocity_mps: relative(ego_motion.velocity_mps, velocity_mps),
                relative_acceleration_mps2: relative(ego_acceleration_mps2, acceleration_mps2),
            });
        }
    }
    targets.sort_by(|a, b| a.distance_squared_m2.total_cmp(&b.distance_squared_m2));
    // Many readings may be buffered, so each keeps no more memory than it needs.
    targets[..targets.len().min(MAX_TARGETS)].to_vec()
}
