//! The state of a driver's own car in one frame.

use glam::{DVec2, DVec3};

use crate::Vehicle;
use crate::vehicle::Slip;

/// The quantities that a driver reads from its own car at the start of a frame.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct CarState {
    /// The middle of the car's front, on the ground. The game's AI measures everything from here
    /// (`vehicle/ai.lua`).
    pub front: DVec3,
    /// The unit vector that the car faces along, seen from above.
    pub heading: DVec2,
    pub velocity_mps: DVec2,
    /// The speed in any direction, so never negative.
    pub speed_mps: f64,
    /// The speed along the heading, which is negative in reverse.
    pub forward_speed_mps: f64,
    /// The acceleration along the heading.
    pub acceleration_mps2: f64,
    pub yaw_rate_rad_per_s: f64,
    /// The sine of the car's pitch, which is positive uphill.
    pub sin_pitch: f64,
    /// The cosine of the car's tilt from upright.
    pub cos_tilt: f64,
    pub width_m: f64,
    /// The tyres' coefficient of static friction on the present ground.
    pub grip: f64,
    pub is_airborne: bool,
    /// Whether no gear is engaged.
    pub is_declutched: bool,
    pub slip: Slip,
}

impl CarState {
    pub fn from_vehicle(vehicle: &Vehicle) -> Self {
        let pose = vehicle.body.pose;
        let spec = &vehicle.spec;
        let forward = pose.forward();
        let velocity_mps = vehicle.velocity_mps();
        // Forward is -Y, so the hull's minimum corner lies at the bottom of the front.
        let (hull_min, _) = spec.bounding_box_m();
        Self {
            front: pose.to_world(hull_min.with_x(0.0)),
            heading: pose.heading(),
            velocity_mps: velocity_mps.truncate(),
            speed_mps: velocity_mps.length(),
            forward_speed_mps: velocity_mps.dot(forward),
            acceleration_mps2: vehicle.acceleration_mps2().dot(forward),
            yaw_rate_rad_per_s: vehicle.body.yaw_rate_rad_per_s(),
            sin_pitch: forward.z,
            cos_tilt: pose.up().z,
            width_m: spec.width_m,
            grip: vehicle.static_friction(),
            is_airborne: vehicle.body.contact_normal.is_none(),
            is_declutched: vehicle.gearbox.engaged_gear(spec) == 0,
            slip: vehicle.slip(),
        }
    }

    /// The position of the car's front, seen from above.
    pub fn position(&self) -> DVec2 {
        self.front.truncate()
    }

    /// The unit vector to the car's right.
    pub fn right(&self) -> DVec2 {
        -self.heading.perp()
    }

    /// The angle from the car's heading to the unit vector `direction`, positive to the right. A
    /// direction behind the car counts as its mirror image ahead.
    pub fn bearing_rad(&self, direction: DVec2) -> f64 {
        libm::asin(self.right().dot(direction).clamp(-1.0, 1.0))
    }

    /// The largest acceleration that the AI asks of the tyres, in g.
    pub fn usable_grip(&self) -> f64 {
        0.95 * self.grip
    }

    /// An ordinary car that faces along X, for tests.
    #[cfg(test)]
    pub fn heading_along_x(x: f64, y: f64, speed_mps: f64) -> Self {
        Self {
            front: DVec3::new(x, y, 0.0),
            heading: DVec2::X,
            velocity_mps: DVec2::X * speed_mps,
            speed_mps,
            forward_speed_mps: speed_mps,
            cos_tilt: 1.0,
            width_m: 2.0,
            grip: 1.0,
            ..Self::default()
        }
    }
}
