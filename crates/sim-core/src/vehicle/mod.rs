//! One vehicle. Each step runs its parts in order: controls, gearbox, engine, tyres, body.

mod body;
mod controls;
mod damage;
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

use glam::DVec3;

pub use body::Body;
pub(crate) use body::DEEPLY_BURIED_M;
pub use controls::{Controls, InputChange, Inputs};
pub use damage::{Damage, Side};
pub use engine::Engine;
pub use equipment::Equipment;
pub use gauges::Gauges;
pub(crate) use gearbox::STANDSTILL_MPS;
pub use gearbox::{Gearbox, Lever, Pedals, ShiftMode};
pub use lights::{LightChange, Lights, Signal, Switches};
pub use motion::Motion;
pub use structure::MassProperties;
pub(crate) use tyres::Slip;
pub use tyres::Tyres;

use crate::driver::Driver;
use crate::{Land, Pose, VehicleId, VehicleSpec};

/// A longer frame is cut into equal steps. At this length 50 and 60 frames a second need one step
/// each.
pub(crate) const MAX_STEP_S: f64 = 0.0201;

/// What tells one vehicle from another, apart from its figures.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Identity {
    /// Unique in the world.
    pub name: String,
    /// The model that was asked for, even if a stand-in serves it.
    pub model: String,
    /// The part configuration that was asked for.
    pub config: String,
    /// The parts that were asked for in place of that configuration's, by slot.
    pub parts: BTreeMap<String, String>,
    /// The tuning values that were asked for.
    pub tuning: BTreeMap<String, f64>,
    /// Whether each of its parts has a colour of its own in a class image.
    pub shows_parts: bool,
    /// The text on its plates.
    pub license: Option<String>,
    /// Red, green, blue and gloss.
    pub paint: Option<[f64; 4]>,
}

/// A vehicle's tow hitch, or a trailer's drawbar.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Coupler {
    /// It latches only to one that searches.
    #[default]
    Idle,
    /// It latches to whatever fits and comes near.
    Searching {
        /// Until it gives up.
        left_s: f64,
    },
    /// It is coupled.
    Latched {
        /// To that vehicle.
        partner: VehicleId,
        /// Which weighs this much.
        partner_kg: f64,
    },
}

impl Coupler {
    /// The vehicle that it is coupled to.
    pub fn partner(self) -> Option<VehicleId> {
        if let Self::Latched { partner, .. } = self {
            Some(partner)
        } else {
            None
        }
    }
}

/// A change of velocity, spread evenly over some time.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Push {
    change_mps: DVec3,
    left_s: f64,
}

/// A vehicle or a prop.
#[derive(Debug, Clone, PartialEq)]
#[allow(missing_docs, reason = "each part is documented on its type")]
pub struct Vehicle {
    pub identity: Identity,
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
    /// Where it was made, or last reset.
    pub reset_pose: Pose,
    /// Held in place until its scenario starts. Inputs are stored meanwhile.
    pub is_frozen: bool,
    /// Braked by its parking assistant.
    pub(crate) is_held: bool,
    /// What the engine gave the wheels in the last step; positive forwards.
    pub(crate) drive_force_n: f64,
    rates: motion::Rates,
    push: Option<Push>,
}

impl Vehicle {
    pub(crate) fn new(
        identity: Identity,
        spec: Arc<VehicleSpec>,
        pose: Pose,
        land: &Land,
        gravity_mps2: f64,
    ) -> Self {
        let mut vehicle = Self {
            driver: Driver::named(&identity.name),
            identity,
            controls: Controls::default(),
            gearbox: Gearbox::new(ShiftMode::default()),
            engine: Engine::new(&spec),
            tyres: Tyres::default(),
            body: Body::new(&spec, pose, land),
            lights: Lights::default(),
            equipment: Equipment::default(),
            gauges: Gauges::default(),
            damage: Damage::default(),
            coupler: Coupler::Idle,
            reset_pose: pose,
            is_frozen: false,
            is_held: false,
            drive_force_n: 0.0,
            rates: Default::default(),
            push: None,
            spec,
        };
        vehicle.gauges = Gauges::fresh(&vehicle, gravity_mps2);
        vehicle
    }

    /// The pose nearest to `pose` in which a vehicle of that kind stands on its wheels.
    pub(crate) fn grounded(spec: &VehicleSpec, pose: Pose, land: &Land) -> Pose {
        Body::grounded(spec, pose, land)
    }

    /// The pose of the reference point, which is the vehicle's position for all outside purposes.
    pub fn pose(&self) -> Pose {
        Pose {
            position: self.body.pose.to_world(self.spec.reference_m()),
            ..self.body.pose
        }
    }

    /// The velocity of the reference point.
    pub fn velocity_mps(&self) -> DVec3 {
        let turning_mps = (DVec3::Z * self.body.yaw_rate_rad_per_s).cross(self.spec.reference_m());
        self.body.velocity_mps + self.body.pose.rotation * turning_mps
    }

    /// The mean acceleration of the centre of gravity in the last frame.
    pub(crate) fn acceleration_mps2(&self) -> DVec3 {
        self.rates.acceleration_mps2
    }

    /// How fast the treads slide over the ground.
    pub(crate) fn slip(&self) -> Slip {
        self.tyres.slip(
            &self.spec,
            &self.body,
            self.controls.filtered.steering,
            self.rates.acceleration_mps2,
        )
    }

    /// The middle of the front end.
    pub fn front(&self) -> DVec3 {
        let (least, _) = self.spec.hull_m();
        self.body.pose.to_world(DVec3::new(
            0.0,
            least.y,
            least.z + 0.55 * self.spec.height_m,
        ))
    }

    /// The pose in which its front point lies over `point`, and it faces along `heading`.
    pub fn pose_with_front_at(&self, point: DVec3, heading: glam::DVec2) -> Pose {
        let rotation = Pose::facing(point, heading).rotation;
        let (front_m, _) = self.spec.hull_m();
        Pose {
            position: point
                + rotation * (self.spec.reference_m() - DVec3::new(0.0, front_m.y, front_m.z)),
            rotation,
        }
    }

    /// The bounding box: at the front bottom right, top right, top left and bottom left, then the
    /// same at the rear.
    pub fn corners(&self) -> [DVec3; 8] {
        let (least, greatest) = self.spec.hull_m();
        let ring = [
            (least.x, least.z),
            (least.x, greatest.z),
            (greatest.x, greatest.z),
            (greatest.x, least.z),
        ];
        std::array::from_fn(|corner| {
            let (x, z) = ring[corner % 4];
            self.body.pose.to_world(DVec3::new(
                x,
                if corner < 4 { least.y } else { greatest.y },
                z,
            ))
        })
    }

    /// The steering wheel's angle, positive to the left.
    pub fn steering_wheel_deg(&self) -> f64 {
        -self.controls.filtered.steering * self.spec.steering_wheel_lock_deg
    }

    /// What the engine and the brakes get.
    pub fn pedals(&self) -> Pedals {
        if self.is_frozen || self.is_held {
            Pedals {
                throttle: 0.0,
                brake: 1.0,
            }
        } else {
            self.gearbox.pedals
        }
    }

    /// The speed of the drive shaft; negative when reversing.
    pub fn gearbox_output_rad_per_s(&self) -> f64 {
        self.tyres.tread_speed_mps / self.spec.tyre_radius_m * self.spec.final_drive
    }

    /// Pushes for `duration_s` with the force that would bring a free body to `speed_mps` along its
    /// heading.
    pub fn push_to_speed(&mut self, speed_mps: f64, duration_s: f64) {
        self.push_to_velocity(self.body.pose.forward() * speed_mps, duration_s);
    }

    /// The same in any direction.
    pub fn push_to_velocity(&mut self, velocity_mps: DVec3, duration_s: f64) {
        let change_mps = velocity_mps - self.body.velocity_mps;
        self.push = Some(Push {
            change_mps,
            left_s: duration_s,
        })
        .filter(|_| duration_s > 0.0);
    }

    /// Moves it without stopping it: the velocity turns with the body.
    pub(crate) fn move_to(&mut self, pose: Pose, land: &Land) {
        let old = std::mem::replace(&mut self.body, Body::new(&self.spec, pose, land));
        self.body.velocity_mps = pose.rotation * (old.pose.rotation.inverse() * old.velocity_mps);
        self.body.yaw_rate_rad_per_s = old.yaw_rate_rad_per_s;
    }

    /// Takes it to `pose` within one step, at whatever speed that needs.
    pub(crate) fn drag_to(&mut self, pose: Pose, land: &Land, dt_s: f64) {
        let old = std::mem::replace(&mut self.body, Body::new(&self.spec, pose, land)).pose;
        self.body.velocity_mps = (self.body.pose.position - old.position) / dt_s;
        self.body.yaw_rate_rad_per_s = old.heading().perp_dot(pose.heading()) / dt_s;
        self.tyres.tread_speed_mps = self.body.forward_speed_mps();
    }

    /// Puts it at `pose` as new: stopped, refuelled and parked in neutral. Pedals, shift mode and
    /// lamps stay.
    pub(crate) fn reset_at(&mut self, pose: Pose, land: &Land, gravity_mps2: f64) {
        (self.body, self.reset_pose) = (Body::new(&self.spec, pose, land), pose);
        self.controls.reset();
        self.gearbox.reset();
        self.lights.reset();
        self.engine = Engine::new(&self.spec);
        self.equipment.ignition_level = Equipment::default().ignition_level;
        self.tyres = Tyres::default();
        (self.push, self.drive_force_n, self.rates) = Default::default();
        self.damage = Damage::default();
        self.reset_driver();
        self.gauges = Gauges::fresh(self, gravity_mps2);
    }

    /// Updates the gauges after a frame.
    pub(crate) fn end_frame(&mut self, start: motion::FrameStart, gravity_mps2: f64, frame_s: f64) {
        self.rates = self.rates_since(start, frame_s);
        self.gauges =
            self.gauges
                .after_frame(self, self.rates.acceleration_mps2, gravity_mps2, frame_s);
    }

    pub(crate) fn step(&mut self, land: &Land, gravity_mps2: f64, dt_s: f64) {
        let spec = &*self.spec;
        let speed_mps = self.body.forward_speed_mps();
        self.controls.filter(spec, dt_s);
        self.lights.update(self.steering_wheel_deg(), dt_s);
        if !self.is_frozen {
            self.gearbox
                .update(spec, &self.controls.under_cruise_control(), speed_mps, dt_s);
        }
        let pedals = self.pedals();
        if pedals.throttle > 0.0 {
            self.controls.drive_off();
        }

        let inputs = self.controls.filtered;
        let demand = tyres::Demand {
            engine: self
                .engine
                .update(spec, &self.gearbox, inputs.clutch, speed_mps, dt_s),
            steering: inputs.steering,
            brake: pedals.brake,
            parking_brake: inputs.parking_brake,
            is_locked: self.is_frozen || self.gearbox.lever == Lever::Park,
            has_abs: spec.abs && self.equipment.is_abs_on,
            flat_tyres: self.damage.flat_tyres(),
            towed_kg: if let Coupler::Latched { partner_kg, .. } = self.coupler {
                partner_kg
            } else {
                0.0
            },
        };
        self.drive_force_n =
            demand.engine.drive_n - demand.engine.drag_n * speed_mps.clamp(-1.0, 1.0);
        if let Some(Push { change_mps, left_s }) = self.push {
            let now_mps = change_mps * (dt_s.min(left_s) / left_s);
            self.body.velocity_mps += now_mps;
            self.push = Some(Push {
                change_mps: change_mps - now_mps,
                left_s: left_s - dt_s,
            })
            .filter(|_| left_s > dt_s);
        }
        self.body.fly(spec, gravity_mps2, dt_s);
        self.tyres = self
            .tyres
            .grip(spec, &mut self.body, &demand, gravity_mps2, dt_s);
        let falling_mps = self.body.velocity_mps;
        self.body.travel(spec, land, gravity_mps2, dt_s);
        let landing_mps = self.body.velocity_mps - falling_mps;
        self.damage.land(
            spec.mass_kg,
            self.body.pose.rotation.inverse() * -landing_mps,
        );
    }
}
