//! The choice between the two models that move a vehicle, and everything that depends on it.

use glam::DVec3;

use super::body::{Environment, Mobility};
use super::dynamic::DynamicChassis;
use super::engine::WheelForces;
use super::kinematic::KinematicChassis;
use super::{Body, DrivingAids, Slip, Vehicle, WheelState};
use crate::{StaticScene, VehicleSpec};

/// The model that moves a vehicle.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Physics {
    /// A rigid body on four sprung wheels, which can slide, spin and roll over.
    #[default]
    Dynamic,
    /// A cheaper body without wheels of its own, which follows the ground and stays under control.
    Kinematic,
}

/// The state of a vehicle's model.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Chassis {
    Dynamic(Box<DynamicChassis>),
    Kinematic(KinematicChassis),
}

impl Chassis {
    pub fn new(physics: Physics, spec: &VehicleSpec, body: &Body, scene: &StaticScene) -> Self {
        match physics {
            Physics::Dynamic => Self::Dynamic(Box::new(DynamicChassis::new(spec, body, scene))),
            Physics::Kinematic => Self::Kinematic(KinematicChassis::default()),
        }
    }
}

/// The stages of a step, in the order in which the world calls them.
impl Vehicle {
    /// Applies the forces of the whole step to a kinematic vehicle, or readies a dynamic one for
    /// its substeps.
    pub(super) fn begin_chassis_step(&mut self, environment: Environment, dt_s: f64) {
        let scene = environment.scene;
        self.body.lift_to_surface();
        match self.physics() {
            Physics::Kinematic => self.apply_forces(environment, dt_s),
            Physics::Dynamic => self.body.surface_if_under_ground(&self.spec, scene),
        }
        if let Chassis::Dynamic(chassis) = &mut self.chassis {
            chassis.find_ground(&self.spec, &self.body, scene, dt_s);
        }
    }

    /// Changes the velocity from outside. The wheels keep pace with the body.
    pub(super) fn add_velocity(&mut self, change_mps: DVec3) {
        self.body.velocity_mps += change_mps;
        if let Chassis::Dynamic(chassis) = &mut self.chassis {
            chassis.spin_up(change_mps.dot(self.body.pose.forward()));
        }
    }

    /// Changes the velocity as the engine, the tyres, gravity and drag do in `dt_s`.
    pub(crate) fn apply_forces(&mut self, environment: Environment, dt_s: f64) {
        let engine = self.run_engine(dt_s);
        let Self {
            spec,
            body,
            commands,
            ..
        } = self;
        match &mut self.chassis {
            Chassis::Dynamic(chassis) => {
                chassis.apply_forces(spec, body, commands, engine, environment, dt_s);
            }
            Chassis::Kinematic(chassis) => {
                chassis.apply_forces(spec, body, commands, engine, environment.gravity_mps2, dt_s);
            }
        }
    }

    fn run_engine(&mut self, dt_s: f64) -> WheelForces {
        let speed_mps = match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.driven_speed_mps(&self.spec),
            Chassis::Kinematic(_) => self.body.forward_speed_mps(),
        };
        let clutch = self.controls.filtered.clutch;
        self.engine
            .update(&self.spec, &self.gearbox, clutch, speed_mps, dt_s)
    }

    /// How the vehicle gives way in a collision.
    pub(crate) fn mobility(&self) -> Mobility {
        match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.mobility(&self.spec, &self.body),
            Chassis::Kinematic(_) => KinematicChassis::mobility(&self.spec, &self.body),
        }
    }

    /// Ends a step of `dt_s`, in which the body has moved. `shell_normal` is the normal of a surface
    /// on which the body itself, and not a wheel, has rested.
    pub(crate) fn finish_step(
        &mut self,
        environment: Environment,
        shell_normal: Option<DVec3>,
        dt_s: f64,
    ) {
        let Self { spec, body, .. } = self;
        match &mut self.chassis {
            Chassis::Dynamic(chassis) => {
                chassis.finish_step(body, shell_normal, dt_s);
                self.damage
                    .absorb_wheel_landings(spec, chassis.landings_mps);
            }
            Chassis::Kinematic(chassis) => {
                let Environment {
                    scene,
                    gravity_mps2,
                } = environment;
                let stopped_mps = chassis.follow_ground(spec, body, scene, gravity_mps2, dt_s);
                self.damage
                    .absorb_landing(spec, body.pose.rotation.inverse() * stopped_mps);
            }
        }
        body.lower_into_ground(dt_s);
    }

    /// Whether the vehicle lies still on its shell, and is left out of the physics.
    pub(crate) fn is_asleep(&self) -> bool {
        matches!(&self.chassis, Chassis::Dynamic(chassis) if chassis.is_asleep)
    }

    /// Lets a sleeping vehicle feel its forces again.
    pub(crate) fn wake(&mut self) {
        if let Chassis::Dynamic(chassis) = &mut self.chassis {
            chassis.is_asleep = false;
        }
    }
}

/// The readings that depend on the model.
impl Vehicle {
    /// The model that moves the vehicle.
    pub fn physics(&self) -> Physics {
        match self.chassis {
            Chassis::Dynamic(_) => Physics::Dynamic,
            Chassis::Kinematic(_) => Physics::Kinematic,
        }
    }

    /// Hands the vehicle to another model, without stopping it.
    pub(crate) fn set_physics(&mut self, physics: Physics, scene: &StaticScene) {
        if physics != self.physics() {
            self.body.angular_velocity_rad_per_s =
                self.body.pose.up() * self.body.yaw_rate_rad_per_s();
            self.chassis = Chassis::new(physics, &self.spec, &self.body, scene);
        }
    }

    /// The state of each wheel, in the order of [`WheelPlace::ALL`](super::WheelPlace::ALL).
    pub fn wheels(&self) -> [WheelState; 4] {
        std::array::from_fn(|index| match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.wheel(index),
            Chassis::Kinematic(chassis) => chassis.wheel(self, index),
        })
    }

    /// The activity of the anti-lock brakes and of the traction and stability control.
    pub fn driving_aids(&self) -> DrivingAids {
        match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.aids,
            Chassis::Kinematic(chassis) => chassis.driving_aids(&self.commands),
        }
    }

    /// The mean speed of all treads, negative when they turn backwards.
    pub fn mean_tread_speed_mps(&self) -> f64 {
        match &self.chassis {
            Chassis::Dynamic(chassis) => {
                // Only a trailer's rear wheels turn.
                let speeds_mps = chassis.tread_speeds_mps();
                let turning = if self.spec.trailer {
                    &speeds_mps[..2]
                } else {
                    &speeds_mps
                };
                turning.iter().sum::<f64>() / turning.len() as f64
            }
            Chassis::Kinematic(chassis) => chassis.tread_speed_mps(),
        }
    }

    /// The mean speed of the driven treads.
    pub(super) fn driven_speed_mps(&self) -> f64 {
        match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.driven_speed_mps(&self.spec),
            Chassis::Kinematic(chassis) => chassis.tread_speed_mps(),
        }
    }

    /// The heat that goes into each brake.
    pub(super) fn brake_powers_w(&self) -> [f64; 4] {
        match &self.chassis {
            Chassis::Dynamic(_) => self
                .wheels()
                .map(|wheel| wheel.brake_force_n * wheel.tread_speed_mps.abs()),
            Chassis::Kinematic(chassis) => {
                let front_w = chassis.brake_power_w() * self.spec.front_brake_share() / 2.0;
                let rear_w = chassis.brake_power_w() / 2.0 - front_w;
                [rear_w, rear_w, front_w, front_w]
            }
        }
    }

    /// The tyres' coefficient of static friction on the present ground, as the AI and Lua read it.
    pub fn static_friction(&self) -> f64 {
        let factor = match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.friction_factor(),
            Chassis::Kinematic(chassis) => chassis.ground_grip(),
        };
        self.spec.grip * factor
    }

    /// The speeds at which the tyres' treads slide over the ground.
    pub(crate) fn slip(&self) -> Slip {
        match &self.chassis {
            Chassis::Dynamic(chassis) => chassis.slip(&self.spec),
            Chassis::Kinematic(chassis) => chassis.slip(self),
        }
    }
}
