//! The state of a driver's own car in one frame.

use glam::{DVec2, DVec3};

use crate::Vehicle;
use crate::vehicle::Slip;

/// The state of the driver's own car.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Car {
    /// The middle of the car's front, on the ground. The game's AI measures everything from here.
    pub front: DVec3,
    pub heading: DVec2,
    pub velocity_mps: DVec2,
    /// The speed in any direction, so never negative.
    pub speed_mps: f64,
    /// The speed along the heading, which is negative in reverse.
    pub forward_mps: f64,
    pub acceleration_mps2: f64,
    pub yaw_rate_rad_per_s: f64,
    /// The sine of the slope that the car points up.
    pub climb: f64,
    /// The cosine of the car's tilt.
    pub uprightness: f64,
    pub width_m: f64,
    /// The tyres' static friction.
    pub grip: f64,
    pub is_airborne: bool,
    pub is_declutched: bool,
    pub slip: Slip,
}

impl Car {
    pub fn of(vehicle: &Vehicle) -> Self {
        let (pose, spec) = (vehicle.body.pose, &vehicle.spec);
        let (forward, velocity_mps) = (pose.forward(), vehicle.velocity_mps());
        let (least, _) = spec.hull_m();
        Self {
            front: pose.to_world(least.with_x(0.0)),
            heading: pose.heading(),
            velocity_mps: velocity_mps.truncate(),
            speed_mps: velocity_mps.length(),
            forward_mps: velocity_mps.dot(forward),
            acceleration_mps2: vehicle.acceleration_mps2().dot(forward),
            yaw_rate_rad_per_s: vehicle.body.yaw_rate_rad_per_s,
            climb: forward.z,
            uprightness: pose.up().z,
            width_m: spec.width_m,
            grip: spec.grip,
            is_airborne: vehicle.body.contact_normal.is_none(),
            is_declutched: vehicle.gearbox.engaged_gear(spec) == 0,
            slip: vehicle.slip(),
        }
    }

    /// The front, seen from above.
    pub fn place(&self) -> DVec2 {
        self.front.truncate()
    }

    /// The unit vector to the car's right.
    pub fn right(&self) -> DVec2 {
        -self.heading.perp()
    }

    /// The most that the AI asks of the tyres, in g.
    pub fn usable_grip(&self) -> f64 {
        0.95 * self.grip
    }

    /// An ordinary car that faces along X, for tests.
    #[cfg(test)]
    pub fn driving(x: f64, y: f64, speed_mps: f64) -> Self {
        Self {
            front: DVec3::new(x, y, 0.0),
            heading: DVec2::X,
            velocity_mps: DVec2::X * speed_mps,
            speed_mps,
            forward_mps: speed_mps,
            uprightness: 1.0,
            width_m: 2.0,
            grip: 1.0,
            ..Self::default()
        }
    }
}
