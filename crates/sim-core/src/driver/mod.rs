//! The AI. It works the same pedals and wheel as a client, by the laws of the game's own AI.
//!
//! Once a frame, `behaviour` decides where the driver's mode goes and minds the other vehicles.
//! `planning` lays a line along that route, with a target and a wanted speed. `control` turns those
//! into inputs. `orders` holds what clients can tell a driver, and `frame` calls the three parts in
//! turn.

mod behaviour;
mod car;
mod control;
mod frame;
mod orders;
mod planning;
mod settings;
mod sighting;
mod surroundings;

use glam::DVec3;

pub(crate) use behaviour::Claimants;
pub use behaviour::{Goal, LinePoint};
use behaviour::{Order, Outlook, Pursuit, Wandering};
use car::Car;
pub use control::ScriptNode;
use control::{Controller, Script};
pub(crate) use frame::drive;
use planning::Plan;
pub use settings::{Mode, Settings, SpeedMode};
use sighting::Intent;
pub(crate) use sighting::{Scene, Sighting};
use surroundings::is_clear_of_vehicles;

use crate::vehicle::ShiftMode;

/// The AI of one vehicle.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Driver {
    /// How the AI drives.
    pub settings: Settings,
    /// The speed that the adaptive cruise control holds, while it is on.
    pub cruise_mps: Option<f64>,
    /// While a script is recorded: where the front has been, and when.
    pub recording: Option<Vec<(DVec3, f64)>>,
    recorded_s: f64,
    mode: Mode,
    /// The order that the next frame in `manual` mode takes up. It outlasts a change of mode and a
    /// reset.
    order: Option<Order>,
    script: Option<Script>,
    trip: Trip,
    wandering: Wandering,
    controller: Controller,
    /// Whether the driver has been in `traffic` mode, whose way of planning speeds it then keeps.
    has_been_traffic: bool,
    /// What the gearbox goes back to when the AI lets go.
    own_shift_mode: Option<ShiftMode>,
    /// Keys the driver's random numbers. The vehicle's id would not do, since ids go on counting
    /// from load to load.
    name_key: u64,
    /// Why the driver cannot go on, until that is taken.
    stall: Option<Stall>,
}

/// Why a driver cannot do as it was told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stall {
    /// There is nobody to chase, follow or flee.
    NoTarget,
    /// No road lies within the AI's reach.
    NoRoad,
    /// The waypoint of that name is not joined to any road.
    OffRoad(String),
    /// No road leads to the waypoint of that name.
    NoRoute(String),
    /// The road ends, and the car may not turn around.
    DeadEnd,
    /// Something is in the car's way, which the AI cannot see.
    Blocked,
    /// A vehicle stands in the car's lane.
    VehicleAhead,
}

/// All that a new mode or a reset makes void.
#[derive(Debug, Clone, Default, PartialEq)]
struct Trip {
    plan: Option<Box<Plan>>,
    /// Whether the plan follows a client's line, which the AI does not reshape.
    is_on_line: bool,
    outlook: Outlook,
    pursuit: Pursuit,
    has_stalled: bool,
    /// Whether the car stops gently, for the sake of those behind.
    pulls_up: bool,
}

impl Driver {
    /// The driver of the vehicle of that name.
    pub(crate) fn named(name: &str) -> Self {
        Self {
            name_key: crate::name_key(name),
            ..Self::default()
        }
    }

    /// The mode that the AI is in.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Starts to record a script.
    pub fn start_recording(&mut self) {
        self.recording = Some(Vec::new());
        self.recorded_s = 0.0;
    }

    /// Forgets the random routes and what has been learned of the car, so that a restarted run
    /// repeats the first.
    pub fn restart(&mut self) {
        self.controller = Controller::default();
        self.wandering = Wandering::default();
    }

    /// Why the AI cannot go on. That is told once for each order.
    pub fn take_stall(&mut self) -> Option<Stall> {
        self.stall.take()
    }

    fn report(&mut self, cause: Stall) {
        if !std::mem::replace(&mut self.trip.has_stalled, true) {
            self.stall = Some(cause);
        }
    }

    /// Distances along the old line mean nothing on a new one, so the outlook goes with the plan.
    fn drop_plan(&mut self) {
        self.trip.plan = None;
        self.trip.outlook = Outlook::default();
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.mode != Mode::Disabled || self.recording.is_some() || self.cruise_mps.is_some()
    }

    pub(crate) fn intent(&self) -> Intent {
        let Trip { plan, outlook, .. } = &self.trip;
        Intent {
            is_under_way: plan.is_some() || self.script.is_some(),
            claim: outlook.claim,
            passing: outlook.passing,
        }
    }

    fn record(&mut self, front: DVec3, dt_s: f64) {
        const EVERY_M: f64 = 1.0;
        const MAX_POINTS: usize = 1_000_000;
        if let Some(trail) = self
            .recording
            .as_mut()
            .filter(|trail| trail.len() < MAX_POINTS)
        {
            if trail
                .last()
                .is_none_or(|(last, _)| last.distance(front) >= EVERY_M)
            {
                trail.push((front, self.recorded_s));
            }
            self.recorded_s += dt_s;
        }
    }
}
