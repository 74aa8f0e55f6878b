//! The model of one vehicle.
//!
//! A client or the AI sets the [`Controls`]. Each step then runs the vehicle's parts in this order:
//!
//! 1. The [`Controls`] move towards their commanded positions, and the [`Lights`] follow.
//! 2. The [`Gearbox`] picks a gear, and turns the inputs into the [`Pedals`] that take effect.
//! 3. The [`Engine`] turns the throttle into a force at the driven wheels.
//! 4. The `chassis` turns that force, the brakes and the steering into a change of the [`Body`]'s
//!    velocity. The chassis is `dynamic` or `kinematic`, as [`Physics`] says.
//! 5. The world resolves collisions and hitches, which may add to the [`Damage`], and moves the
//!    body.
//!
//! A dynamic vehicle repeats the last three in several substeps. Once a frame, after its last step,
//! the vehicle updates its [`Gauges`] and the rates behind [`Vehicle::motion`].

mod body;
mod chassis;
mod controls;
mod damage;
pub mod driver;
mod dynamic;
mod engine;
mod equipment;
pub(crate) mod footing;
mod gauges;
mod gearbox;
mod kinematic;
mod lights;
mod motion;
mod structure;
mod wheels;

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec2, DVec3};

pub use body::Body;
pub(crate) use body::{DEEPLY_BURIED_M, Environment, Mobility};
use chassis::Chassis;
pub use chassis::Physics;
pub use controls::{Controls, InputChange, InputSource, Inputs};
pub use damage::{Damage, DamageSide};
pub use engine::Engine;
pub use equipment::Equipment;
pub use gauges::Gauges;
pub(crate) use gearbox::STANDSTILL_MPS;
pub use gearbox::{Gearbox, Pedals, ShiftMode};
pub use lights::{LightChange, LightSwitches, Lights, TurnSignal};
pub use motion::Motion;
use motion::{FrameRates, FrameStart};
pub use structure::MassProperties;
pub(crate) use wheels::Slip;
use wheels::WheelCommands;
pub use wheels::{DrivingAids, EscMode, WheelPlace, WheelState};

use crate::{Lever, Pose, StaticScene, VehicleSpec};
use driver::Driver;

/// The longest step of the model. A longer frame is cut into equal steps. With this value, 50 and
/// 60 frames a second both need only one step a frame.
pub(crate) const MAX_STEP_S: f64 = 0.0201;

/// The id of a vehicle. A world never uses an id twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VehicleId(pub u32);

/// The properties that tell one vehicle from another, apart from its [`VehicleSpec`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct VehicleIdentity {
    /// The vehicle's name, which is unique in the world.
    pub name: String,
    /// The model that was asked for, even if a stand-in serves it.
    pub model: String,
    /// The part configuration that was asked for.
    pub config: String,
    /// The parts that were asked for in place of those of the part configuration, by slot.
    pub parts: BTreeMap<String, String>,
    /// The tuning values that were asked for.
    pub tuning: BTreeMap<String, f64>,
    /// Whether each of the vehicle's parts has a colour of its own in a class image.
    pub shows_parts: bool,
    /// The text on the licence plates.
    pub license: Option<String>,
    /// The paint, as red, green, blue and gloss.
    pub paint: Option<[f64; 4]>,
}

/// The state of a vehicle's tow hitch, or of a trailer's drawbar.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Coupler {
    /// The coupler latches only to another coupler that is searching.
    #[default]
    Idle,
    /// The coupler latches to any matching coupler that comes near.
    Searching {
        /// The time until the search ends.
        remaining_s: f64,
    },
    /// The coupler is attached to another vehicle.
    Latched {
        /// The other vehicle.
        partner: VehicleId,
    },
}

impl Coupler {
    /// The vehicle to which this coupler is attached.
    pub fn partner(self) -> Option<VehicleId> {
        match self {
            Self::Latched { partner } => Some(partner),
            Self::Idle | Self::Searching { .. } => None,
        }
    }
}

/// A change of velocity from outside, which is spread evenly over some time.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Push {
    /// The part of the change that is still to be applied.
    remaining_mps: DVec3,
    remaining_s: f64,
}

/// A vehicle, a trailer or a prop.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each part is documented on its type")]
pub struct Vehicle {
    pub identity: VehicleIdentity,
    pub spec: Arc<VehicleSpec>,
    pub controls: Controls,
    pub gearbox: Gearbox,
    pub engine: Engine,
    pub body: Body,
    pub lights: Lights,
    pub equipment: Equipment,
    pub gauges: Gauges,
    pub damage: Damage,
    pub driver: Driver,
    pub coupler: Coupler,
    /// The pose at which the vehicle was spawned or last reset.
    pub reset_pose: Pose,
    /// Whether the vehicle is held in place until its scenario starts. Inputs are stored meanwhile.
    pub is_frozen: bool,
    /// How long the vehicle has been deep inside another.
    pub(crate) overlapping_s: f64,
    chassis: Chassis,
    /// The demands on the wheels in the last step.
    commands: WheelCommands,
    rates: FrameRates,
    push: Option<Push>,
}

impl Vehicle {
    /// Creates a parked vehicle with its reference point at `pose`.
    pub(crate) fn new(
        identity: VehicleIdentity,
        spec: Arc<VehicleSpec>,
        physics: Physics,
        pose: Pose,
        scene: &StaticScene,
        gravity_mps2: f64,
    ) -> Self {
        let body = Body::new(&spec, pose, scene);
        let mut vehicle = Self {
            driver: Driver::for_vehicle(&identity.name),
            identity,
            controls: Controls::default(),
            gearbox: Gearbox::new(ShiftMode::default()),
            engine: Engine::new(&spec),
            chassis: Chassis::new(physics, &spec, &body, scene),
            body,
            lights: Lights::default(),
            equipment: Equipment::default(),
            gauges: Gauges::default(),
            damage: Damage::default(),
            coupler: Coupler::Idle,
            reset_pose: pose,
            is_frozen: false,
            overlapping_s: 0.0,
            commands: WheelCommands::default(),
            rates: FrameRates::default(),
            push: None,
            spec,
        };
        vehicle.gauges = Gauges::initial(&vehicle, gravity_mps2);
        vehicle
    }

    /// The pose of the reference point, which clients see as the vehicle's pose.
    pub fn pose(&self) -> Pose {
        Pose {
            position: self.body.pose.to_world(self.spec.reference_offset_m()),
            ..self.body.pose
        }
    }

    /// The velocity of the reference point.
    pub fn velocity_mps(&self) -> DVec3 {
        self.body
            .velocity_at(self.body.pose.rotation * self.spec.reference_offset_m())
    }

    /// The mean acceleration of the centre of gravity in the last frame.
    pub(crate) fn acceleration_mps2(&self) -> DVec3 {
        self.rates.acceleration_mps2
    }

    /// The world position of the middle of the front end.
    pub fn front(&self) -> DVec3 {
        let (min, _) = self.spec.bounding_box_m();
        let front = DVec3::new(0.0, min.y, min.z + 0.55 * self.spec.height_m);
        self.body.pose.to_world(front)
    }

    /// The pose in which the vehicle faces along `heading`, with its front end over `point`.
    pub fn pose_with_front_at(&self, point: DVec3, heading: DVec2) -> Pose {
        let rotation = Pose::facing(point, heading).rotation;
        let (min, _) = self.spec.bounding_box_m();
        let front_to_reference_m = self.spec.reference_offset_m() - DVec3::new(0.0, min.y, min.z);
        Pose {
            position: point + rotation * front_to_reference_m,
            rotation,
        }
    }

    /// The world positions of the corners of the bounding box.
    ///
    /// The front corners come first, and then the rear ones. At each end the order is bottom right,
    /// top right, top left, bottom left.
    pub fn corners(&self) -> [DVec3; 8] {
        let (min, max) = self.spec.bounding_box_m();
        let outline = [
            (min.x, min.z),
            (min.x, max.z),
            (max.x, max.z),
            (max.x, min.z),
        ];
        std::array::from_fn(|corner| {
            let (x, z) = outline[corner % 4];
            let y = if corner < 4 { min.y } else { max.y };
            self.body.pose.to_world(DVec3::new(x, y, z))
        })
    }

    /// The steering wheel's angle, positive to the left.
    pub fn steering_wheel_deg(&self) -> f64 {
        -self.controls.filtered.steering * self.spec.steering_wheel_lock_deg
    }

    /// The throttle and the brake that take effect. A frozen vehicle has a full brake.
    pub fn pedals(&self) -> Pedals {
        if self.is_frozen {
            Pedals {
                throttle: 0.0,
                brake: 1.0,
            }
        } else {
            self.gearbox.pedals
        }
    }

    /// The speed of the drive shaft, negative when reversing.
    pub fn gearbox_output_rad_per_s(&self) -> f64 {
        self.driven_speed_mps() / self.spec.tyre_radius_m * self.spec.final_drive
    }

    /// Pushes the vehicle for `duration_s`, with the force that would bring a free body to
    /// `speed_mps` in the vehicle's forward direction.
    pub fn push_to_speed(&mut self, speed_mps: f64, duration_s: f64) {
        self.push_to_velocity(self.body.pose.forward() * speed_mps, duration_s);
    }

    /// Pushes the vehicle for `duration_s`, with the force that would bring a free body to
    /// `velocity_mps`.
    pub fn push_to_velocity(&mut self, velocity_mps: DVec3, duration_s: f64) {
        self.push = (duration_s > 0.0).then_some(Push {
            remaining_mps: velocity_mps - self.body.velocity_mps,
            remaining_s: duration_s,
        });
    }

    /// Moves the vehicle to `pose` without stopping it. The velocity turns with the body.
    pub(crate) fn move_to(&mut self, pose: Pose, scene: &StaticScene) {
        let old = std::mem::replace(&mut self.body, Body::new(&self.spec, pose, scene));
        let turn = pose.rotation * old.pose.rotation.inverse();
        self.body.velocity_mps = turn * old.velocity_mps;
        self.body.angular_velocity_rad_per_s = turn * old.angular_velocity_rad_per_s;
    }

    /// Puts the vehicle at `pose` as new: stopped, repaired, refuelled and parked in neutral.
    ///
    /// The pedals, the shift mode and the lamps stay as they are.
    pub(crate) fn reset_at(&mut self, pose: Pose, scene: &StaticScene, gravity_mps2: f64) {
        self.body = Body::new(&self.spec, pose, scene);
        self.reset_pose = pose;
        self.controls.reset();
        self.gearbox.reset();
        self.lights.reset();
        self.engine = Engine::new(&self.spec);
        self.equipment.ignition_level = Equipment::default().ignition_level;
        self.chassis = Chassis::new(self.physics(), &self.spec, &self.body, scene);
        self.push = None;
        self.commands = WheelCommands::default();
        self.rates = FrameRates::default();
        self.damage = Damage::default();
        self.reset_driver();
        self.gauges = Gauges::initial(self, gravity_mps2);
    }

    /// Updates the rates and the gauges after a frame.
    pub(crate) fn end_frame(&mut self, start: FrameStart, gravity_mps2: f64, frame_s: f64) {
        self.rates = self.rates_since(start, frame_s);
        let acceleration_mps2 = self.rates.acceleration_mps2;
        self.gauges = self
            .gauges
            .after_frame(self, acceleration_mps2, gravity_mps2, frame_s);
    }

    /// Begins a step of at most [`MAX_STEP_S`]: moves the controls, and readies the chassis.
    pub(crate) fn begin_step(&mut self, environment: Environment, dt_s: f64) {
        let spec = &*self.spec;
        self.controls.filter(spec, dt_s);
        self.lights.update(self.steering_wheel_deg(), dt_s);
        if !self.is_frozen {
            // A car that slides sideways is not standing, so its brake must not select reverse.
            let velocity_mps = self.body.pose.rotation.inverse() * self.body.velocity_mps;
            let speed_mps = velocity_mps.truncate().length().copysign(-velocity_mps.y);
            let inputs = self.controls.with_cruise_control();
            self.gearbox.update(spec, &inputs, speed_mps, dt_s);
        }
        if self.pedals().throttle > 0.0 {
            self.controls.auto_release_parking_brake();
        }
        self.engine.is_broken = self.damage.is_engine_broken;
        self.commands = self.wheel_commands();
        self.apply_push(dt_s);
        self.begin_chassis_step(environment, dt_s);
    }

    fn wheel_commands(&self) -> WheelCommands {
        let spec = &*self.spec;
        let inputs = self.controls.filtered;
        let is_towed = spec.trailer && self.coupler.partner().is_some();
        let is_parked_trailer = spec.trailer && !is_towed;
        let is_locked = std::array::from_fn(|wheel| {
            self.is_frozen
                || is_parked_trailer
                || self.damage.is_wheel_broken[wheel]
                || (self.gearbox.lever == Lever::Park && WheelPlace::ALL[wheel].is_driven(spec))
        });
        let mut commands = WheelCommands {
            is_locked,
            is_flat: self.damage.is_flat,
            has_abs: spec.abs && self.equipment.is_abs_on,
            esc_mode: if spec.esc {
                self.equipment.esc_mode
            } else {
                EscMode::Off
            },
            is_towed,
            ..WheelCommands::default()
        };
        // A trailer has neither steering nor brakes.
        if !spec.trailer {
            let wheel_rad = -inputs.steering * spec.road_wheel_lock_deg.to_radians();
            commands.steering_tangent = libm::tan(wheel_rad);
            commands.brake = self.pedals().brake;
            commands.parking_brake = inputs.parking_brake;
        }
        commands
    }

    fn apply_push(&mut self, dt_s: f64) {
        let Some(Push {
            remaining_mps,
            remaining_s,
        }) = self.push
        else {
            return;
        };
        let change_mps = remaining_mps * (dt_s.min(remaining_s) / remaining_s);
        self.add_velocity(change_mps);
        self.push = (remaining_s > dt_s).then_some(Push {
            remaining_mps: remaining_mps - change_mps,
            remaining_s: remaining_s - dt_s,
        });
    }
}
