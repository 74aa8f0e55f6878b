//! The model of one vehicle.
//!
//! A client or the AI sets the [`Controls`]. Each step then runs the vehicle's parts in this order:
//!
//! 1. The [`Controls`] move towards their commanded positions, and the [`Lights`] follow.
//! 2. The [`Gearbox`] picks a gear, and turns the inputs into the [`Pedals`] that take effect.
//! 3. The [`Engine`] turns the throttle into a force at the driven wheels.
//! 4. Gravity and air drag act on the [`Body`].
//! 5. The [`Tyres`] change the body's velocity and yaw rate, within the limit of their grip.
//! 6. The body moves and is kept out of the ground. A hard landing adds to the [`Damage`].
//!
//! Once a frame, after its last step, the vehicle updates its [`Gauges`] and the rates behind
//! [`Vehicle::motion`]. Collisions and towing involve several vehicles, so the world handles them.

mod body;
mod controls;
mod damage;
pub mod driver;
mod engine;
mod equipment;
mod gauges;
mod gearbox;
mod lights;
mod motion;
mod structure;
mod tyres;

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DVec2, DVec3};

pub use body::Body;
pub(crate) use body::DEEPLY_BURIED_M;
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
pub(crate) use tyres::Slip;
use tyres::TyreInputs;
pub use tyres::Tyres;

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
        /// The mass of the other vehicle.
        partner_mass_kg: f64,
    },
}

impl Coupler {
    /// The vehicle to which this coupler is attached.
    pub fn partner(self) -> Option<VehicleId> {
        match self {
            Self::Latched { partner, .. } => Some(partner),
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
    pub tyres: Tyres,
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
    /// The engine's force at the wheels in the last step, positive forwards.
    pub(crate) drive_force_n: f64,
    rates: FrameRates,
    push: Option<Push>,
}

impl Vehicle {
    /// Creates a parked vehicle with its reference point at `pose`.
    pub(crate) fn new(
        identity: VehicleIdentity,
        spec: Arc<VehicleSpec>,
        pose: Pose,
        scene: &StaticScene,
        gravity_mps2: f64,
    ) -> Self {
        let mut vehicle = Self {
            driver: Driver::for_vehicle(&identity.name),
            identity,
            controls: Controls::default(),
            gearbox: Gearbox::new(ShiftMode::default()),
            engine: Engine::new(&spec),
            tyres: Tyres::default(),
            body: Body::new(&spec, pose, scene),
            lights: Lights::default(),
            equipment: Equipment::default(),
            gauges: Gauges::default(),
            damage: Damage::default(),
            coupler: Coupler::Idle,
            reset_pose: pose,
            is_frozen: false,
            drive_force_n: 0.0,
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
        let turning_mps =
            (DVec3::Z * self.body.yaw_rate_rad_per_s).cross(self.spec.reference_offset_m());
        self.body.velocity_mps + self.body.pose.rotation * turning_mps
    }

    /// The mean acceleration of the centre of gravity in the last frame.
    pub(crate) fn acceleration_mps2(&self) -> DVec3 {
        self.rates.acceleration_mps2
    }

    /// The speeds at which the tyres' treads slide over the ground.
    pub(crate) fn slip(&self) -> Slip {
        self.tyres.slip(
            &self.spec,
            &self.body,
            self.controls.filtered.steering,
            self.rates.acceleration_mps2,
        )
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
        self.tyres.tread_speed_mps / self.spec.tyre_radius_m * self.spec.final_drive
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
        self.body.velocity_mps = pose.rotation * (old.pose.rotation.inverse() * old.velocity_mps);
        self.body.yaw_rate_rad_per_s = old.yaw_rate_rad_per_s;
    }

    /// Moves the vehicle to `pose`, and gives it the velocity that covers that move in `dt_s`.
    pub(crate) fn drag_to(&mut self, pose: Pose, scene: &StaticScene, dt_s: f64) {
        let old_pose = self.body.pose;
        self.body = Body::new(&self.spec, pose, scene);
        self.body.velocity_mps = (self.body.pose.position - old_pose.position) / dt_s;
        self.body.yaw_rate_rad_per_s = old_pose.heading().perp_dot(pose.heading()) / dt_s;
        self.tyres.tread_speed_mps = self.body.forward_speed_mps();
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
        self.tyres = Tyres::default();
        self.push = None;
        self.drive_force_n = 0.0;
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

    /// Advances the vehicle by one step of at most [`MAX_STEP_S`].
    pub(crate) fn step(&mut self, scene: &StaticScene, gravity_mps2: f64, dt_s: f64) {
        let spec = &*self.spec;
        let speed_mps = self.body.forward_speed_mps();

        self.controls.filter(spec, dt_s);
        self.lights.update(self.steering_wheel_deg(), dt_s);
        if !self.is_frozen {
            let inputs = self.controls.with_cruise_control();
            self.gearbox.update(spec, &inputs, speed_mps, dt_s);
        }
        let pedals = self.pedals();
        if pedals.throttle > 0.0 {
            self.controls.auto_release_parking_brake();
        }

        let inputs = self.controls.filtered;
        let engine_forces = self
            .engine
            .update(spec, &self.gearbox, inputs.clutch, speed_mps, dt_s);
        // Engine braking opposes the motion, and fades out below 1 m/s.
        self.drive_force_n =
            engine_forces.drive_n - engine_forces.drag_n * speed_mps.clamp(-1.0, 1.0);
        let tyre_inputs = TyreInputs {
            engine: engine_forces,
            steering: inputs.steering,
            brake: pedals.brake,
            parking_brake: inputs.parking_brake,
            is_locked: self.is_frozen || self.gearbox.lever == Lever::Park,
            has_abs: spec.abs && self.equipment.is_abs_on,
            flat_tyre_count: self.damage.flat_tyre_count(),
            towed_mass_kg: match self.coupler {
                Coupler::Latched {
                    partner_mass_kg, ..
                } => partner_mass_kg,
                Coupler::Idle | Coupler::Searching { .. } => 0.0,
            },
        };

        if let Some(Push {
            remaining_mps,
            remaining_s,
        }) = self.push
        {
            let change_mps = remaining_mps * (dt_s.min(remaining_s) / remaining_s);
            self.body.velocity_mps += change_mps;
            self.push = (remaining_s > dt_s).then_some(Push {
                remaining_mps: remaining_mps - change_mps,
                remaining_s: remaining_s - dt_s,
            });
        }
        self.body.apply_gravity_and_drag(spec, gravity_mps2, dt_s);
        self.tyres =
            self.tyres
                .apply_tyre_forces(spec, &mut self.body, &tyre_inputs, gravity_mps2, dt_s);

        // Any change of velocity while the body moves is the ground stopping it.
        let velocity_before_mps = self.body.velocity_mps;
        self.body.integrate(spec, scene, gravity_mps2, dt_s);
        let ground_response_mps = self.body.velocity_mps - velocity_before_mps;
        let impact_mps = self.body.pose.rotation.inverse() * -ground_response_mps;
        self.damage.absorb_landing(spec.mass_kg, impact_mps);
    }
}
