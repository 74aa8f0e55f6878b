//! The true state of the vehicles ahead, in the game's terms.

use glam::{DVec2, DVec3};

use crate::{Vehicle, VehicleId, World};

const RANGE_M: f64 = 150.0;
const MAX_TRACKS: usize = 4;

/// Another vehicle. The default stands for none.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Track {
    /// Its number.
    pub id: u32,
    /// Its width and length.
    pub size_m: DVec2,
    /// The middle of its bounding box.
    pub position: DVec3,
    /// In the world.
    pub velocity_mps: DVec3,
    /// In the world.
    pub acceleration_mps2: DVec3,
    /// From the own reference point.
    pub distance_m2: f64,
    /// From the own front to its rear, ahead and aside. As in the game, left and right look alike.
    pub gap_m: DVec2,
    /// The same for the difference in velocity.
    pub relative_mps: DVec2,
    /// The same for the difference in acceleration.
    pub relative_mps2: DVec2,
}

/// The nearest vehicles that were ahead `ago_s` ago, and faced the same way. Nothing hides them.
pub(super) fn tracks(world: &World, own_id: VehicleId, own: &Vehicle, ago_s: f64) -> Vec<Track> {
    let motion = own.motion().earlier(ago_s);
    let (forward, left) = (motion.pose.forward(), motion.pose.left());
    let reference = motion
        .pose
        .to_world(own.spec.reference_m() - own.spec.origin_m());
    let front = motion
        .pose
        .to_world(DVec3::new(0.0, -own.spec.length_m, own.spec.height_m) / 2.0);
    let relative = |own: DVec3, other: DVec3| {
        let along = |vector: DVec3| DVec2::new(vector.dot(forward), vector.dot(left)).abs();
        along(other) - along(own)
    };
    let near = world.vehicles().filter(|(id, other)| {
        *id != own_id
            && other.body.pose.position.distance_squared(reference) < 4.0 * RANGE_M * RANGE_M
    });
    let found = near.filter_map(|(id, other)| {
        let (its, spec) = (other.motion().earlier(ago_s), &other.spec);
        let position = its.pose.to_world(DVec3::Z * spec.height_m / 2.0);
        let (offset, rear) = (
            position - reference,
            position - its.pose.forward() * spec.length_m / 2.0,
        );
        (offset.dot(forward) > 0.0
            && offset.length() < RANGE_M
            && its.pose.forward().dot(forward) > 0.0)
            .then(|| Track {
                id: id.0,
                size_m: DVec2::new(spec.width_m, spec.length_m),
                position,
                velocity_mps: its.velocity_mps,
                acceleration_mps2: its.acceleration_mps2,
                distance_m2: offset.length_squared(),
                gap_m: relative(front - reference, rear - reference),
                relative_mps: relative(motion.velocity_mps, its.velocity_mps),
                relative_mps2: relative(motion.acceleration_mps2, its.acceleration_mps2),
            })
    });
    let mut tracks: Vec<_> = found.collect();
    tracks.sort_by(|one, other| one.distance_m2.total_cmp(&other.distance_m2));
    tracks[..tracks.len().min(MAX_TRACKS)].to_vec()
}
