//! The kinematic model: a body without suspension that follows the ground, and cannot spin or roll
//! over. One step costs a fraction of what the dynamic model's does.

mod tyres;

use glam::{DMat3, DQuat, DVec2, DVec3};

use super::body::Mobility;
use super::engine::WheelForces;
use super::footing::{MAX_SUPPORT_SLOPE, SupportPlane};
use super::wheels::{DrivingAids, EscMode, Friction, Slip, WheelCommands, WheelPlace, WheelState};
use super::{Body, Vehicle};
use crate::scene::MAX_STEP_HEIGHT_M;
use crate::{GroundModel, StaticScene, VehicleSpec};
use tyres::{TyreInputs, Tyres};

/// A body that touches the ground rolls onto its wheels at this rate.
const RIGHTING_RAD_PER_S: f64 = 3.0;

/// The state of the kinematic model.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct KinematicChassis {
    tyres: Tyres,
    /// The surface under each wheel.
    ground_models: [GroundModel; 4],
    /// The engine's force at the wheels in the last step, positive forwards.
    drive_force_n: f64,
}

impl KinematicChassis {
    /// The speed of all treads, negative when reversing.
    pub fn tread_speed_mps(&self) -> f64 {
        self.tyres.tread_speed_mps
    }

    /// The heat that goes into all brakes together.
    pub fn brake_power_w(&self) -> f64 {
        self.tyres.brake_power_w
    }

    /// The mean static grip of the surfaces under the wheels, relative to asphalt.
    pub fn ground_grip(&self) -> f64 {
        self.ground_models
            .iter()
            .map(|model| model.static_grip())
            .sum::<f64>()
            / 4.0
    }

    /// Changes the body's velocity as gravity, drag and the tyres do in `dt_s`.
    pub fn apply_forces(
        &mut self,
        spec: &VehicleSpec,
        body: &mut Body,
        commands: &WheelCommands,
        engine: WheelForces,
        gravity_mps2: f64,
        dt_s: f64,
    ) {
        self.drive_force_n = engine.net_force_n(body.forward_speed_mps());
        body.apply_gravity_and_drag(spec, gravity_mps2, dt_s);
        // The ground cancels the part of the velocity that points into it.
        if let Some(normal) = body.contact_normal {
            body.velocity_mps -= normal * body.velocity_mps.dot(normal).min(0.0);
        }

        let mut friction = Friction::default();
        for (ground_model, is_flat) in self.ground_models.into_iter().zip(commands.is_flat) {
            let tyre = Friction::between(spec, is_flat, ground_model);
            friction.peak += tyre.peak / 4.0;
            friction.sliding += tyre.sliding / 4.0;
            friction.rolling += tyre.rolling / 4.0;
        }
        let inputs = TyreInputs {
            commands,
            engine,
            friction,
        };
        self.tyres = self
            .tyres
            .apply_tyre_forces(spec, body, &inputs, gravity_mps2, dt_s);
    }

    /// Keeps a body that has just moved for `dt_s` out of the ground. Returns the velocity that the
    /// ground has stopped.
    pub fn follow_ground(
        &mut self,
        spec: &VehicleSpec,
        body: &mut Body,
        scene: &StaticScene,
        gravity_mps2: f64,
        dt_s: f64,
    ) -> DVec3 {
        // The wheels may have come down, or rolled up a slope, since they last stood on anything.
        let dropped_m = (-body.velocity_mps.z * dt_s).max(0.0);
        let risen_m = (MAX_SUPPORT_SLOPE * body.velocity_mps.length() * dt_s).min(spec.height_m);
        let climb_m = MAX_STEP_HEIGHT_M + dropped_m + risen_m;
        let plane = SupportPlane::under(spec, body.pose, scene, climb_m);
        self.ground_models = plane.ground_models;

        let gap_m = body.pose.position.z - plane.resting_height_m(spec, body.pose);
        // A body on the ground follows it downwards as fast as gravity can pull, and no faster.
        let max_gap_m = if body.contact_normal.is_some() {
            (1e-9 - gravity_mps2 * dt_s * dt_s).max(0.0)
        } else {
            0.0
        };
        if gap_m > max_gap_m {
            body.contact_normal = None;
            return DVec3::ZERO;
        }

        // The body loses all of its velocity into the ground, and a little of any velocity away
        // from it.
        body.contact_normal = Some(plane.normal);
        let normal_mps = body.velocity_mps.dot(plane.normal);
        let stopped_mps = plane.normal * normal_mps.min(2.0 * max_gap_m / dt_s);
        body.velocity_mps -= stopped_mps;
        if rotate_upright(body, plane.normal, dt_s) {
            body.pose.position.z = plane.resting_height_m(spec, body.pose);
        } else {
            body.pose.position.z -= gap_m;
        }
        stopped_mps
    }

    /// A collision turns the body only about its up axis, and cannot lift it off the ground.
    pub fn mobility(spec: &VehicleSpec, body: &Body) -> Mobility {
        let up = body.pose.up();
        let along_up = DMat3::from_cols(up * up.x, up * up.y, up * up.z);
        let vertical = if body.contact_normal.is_some() {
            0.0
        } else {
            1.0
        };
        Mobility {
            inverse_mass: DVec3::new(1.0, 1.0, vertical) / spec.mass_kg,
            inverse_inertia: along_up / spec.inertia_kg_m2().z,
        }
    }

    /// Estimates the speeds at which the treads slide.
    pub fn slip(&self, vehicle: &Vehicle) -> Slip {
        self.tyres.slip(
            &vehicle.spec,
            &vehicle.body,
            vehicle.commands.steering_tangent,
            vehicle.acceleration_mps2(),
        )
    }

    /// The aids that would be active, since the tyres are at their limit.
    pub fn driving_aids(&self, commands: &WheelCommands) -> DrivingAids {
        let mut aids = DrivingAids {
            is_abs_active: commands.has_abs && self.tyres.is_brake_limited,
            ..DrivingAids::default()
        };
        if commands.esc_mode != EscMode::Off {
            aids.is_esc_active = self.tyres.is_cornering_limited;
            aids.drive_cut_fraction = self.tyres.excess_drive_fraction;
        }
        aids
    }

    /// Derives a wheel's state from the motion of the whole vehicle.
    pub fn wheel(&self, vehicle: &Vehicle, index: usize) -> WheelState {
        let spec = &*vehicle.spec;
        let place = WheelPlace::ALL[index];
        // The outer wheels of a bend have further to go.
        let turning_mps = vehicle.body.yaw_rate_rad_per_s() * place.rest_point_m(spec).x;
        let ground_mps = vehicle.body.forward_speed_mps() - turning_mps;
        let tread_speed_mps = if self.tread_speed_mps() == 0.0 {
            0.0
        } else {
            self.tread_speed_mps() - turning_mps
        };
        let mut state = WheelState {
            tread_speed_mps,
            drive_force_n: self.drive_force_n * place.drive_share(spec),
            brake_force_n: place.full_brake_force_n(spec) * vehicle.pedals().brake,
            ..WheelState::default()
        };
        if vehicle.body.contact_normal.is_some() {
            let ground_model = self.ground_models[index];
            let friction = Friction::between(spec, vehicle.damage.is_flat[index], ground_model);
            state.slip_mps = DVec2::X * (tread_speed_mps - ground_mps);
            state.load_n = wheel_load_n(vehicle, place);
            state.rolling_resistance_n = friction.rolling * state.load_n;
            state.ground_model = Some(ground_model);
        }
        state
    }
}

/// Turns the body's up axis towards the ground's `normal`, at a limited rate. Returns whether the
/// body has turned.
fn rotate_upright(body: &mut Body, normal: DVec3, dt_s: f64) -> bool {
    let up = body.pose.up();
    if up.distance_squared(normal) < 1e-18 {
        return false;
    }
    let axis = up.cross(normal);
    let tilt_rad = libm::atan2(axis.length(), up.dot(normal));
    // A body that lies exactly upside down has no preferred axis, and rolls over its side.
    let axis = if axis.length() > 1e-10 {
        axis.normalize()
    } else {
        body.pose.forward()
    };
    let turn = DQuat::from_axis_angle(axis, tilt_rad.min(RIGHTING_RAD_PER_S * dt_s));
    body.pose.rotation = (turn * body.pose.rotation).normalize();
    body.angular_velocity_rad_per_s = turn * body.angular_velocity_rad_per_s;
    true
}

/// The force with which a wheel presses on the ground. Acceleration moves load from one axle to the
/// other, and from one side to the other.
fn wheel_load_n(vehicle: &Vehicle, place: WheelPlace) -> f64 {
    let spec = &*vehicle.spec;
    // X points left and Y backwards, and Z holds gravity.
    let g_force_mps2 = vehicle.gauges.g_force_mps2;
    let moment_nm = spec.mass_kg * spec.cog_height_m() * g_force_mps2;
    let weight_n = (-spec.mass_kg * g_force_mps2.z).max(0.0);

    let front_n = weight_n * spec.front_weight_share + moment_nm.y / spec.wheelbase_m;
    let front_n = front_n.clamp(0.0, weight_n);
    let axle_n = if place.is_front {
        front_n
    } else {
        weight_n - front_n
    };
    let transfer_n = place.left_sign() * moment_nm.x / spec.track_width_m() / 2.0;
    (axle_n / 2.0 - transfer_n).clamp(0.0, axle_n)
}
