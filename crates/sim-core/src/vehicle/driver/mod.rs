//! The AI driver. It produces the same pedal and steering inputs as a client does, by the laws of
//! the game's own AI (`vehicle/ai.lua`).
//!
//! Each vehicle owns a [`Driver`]. Clients change its [`DriverSettings`] directly, and its
//! [`DriverMode`] and destination through the methods in `commands`. Once a frame the world calls
//! `update::drive` with a `WorldView`, which holds the level and a `Neighbour` for each vehicle.
//! That function copies the vehicle's own state into a `CarState`, and runs three stages:
//!
//! 1. `behaviour` picks the route for the mode. After planning, it also lowers the speed for other
//!    vehicles and for junctions.
//! 2. `planning` lays a path along the route, and derives a steering target and a desired speed
//!    from the path.
//! 3. `control` turns the target and the speed into steering and pedal inputs.
//!
//! Timed scripts and the cruise control skip the first two stages. The laws that differ between
//! releases of the game are listed in [`crate::DrivingLaws`].

mod behaviour;
mod car;
mod commands;
mod control;
mod neighbour;
mod planning;
mod settings;
mod surroundings;
mod update;
mod world_view;

use glam::DVec3;

pub(crate) use behaviour::ClaimIndex;
pub use behaviour::{Goal, LinePoint};
use behaviour::{ManualCommand, Perception, PursuitState, WanderState};
use car::CarState;
pub use control::ScriptNode;
use control::cruise::{CruiseControl, PlatoonLink};
use control::{Controller, ScriptFollower};
use neighbour::Intent;
pub(crate) use neighbour::Neighbour;
use planning::Plan;
pub use settings::{DriverMode, DriverSettings, SpeedMode};
use surroundings::is_clear_of_vehicles;
pub(crate) use update::drive;
pub(crate) use world_view::WorldView;

use crate::vehicle::ShiftMode;

/// The AI of one vehicle.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Driver {
    /// How the AI drives.
    pub settings: DriverSettings,
    /// The script that was last recorded: positions of the car's front, each with its time in
    /// seconds.
    pub recording: Vec<(DVec3, f64)>,
    /// Whether points are being added to the recording.
    pub is_recording: bool,
    /// The time since the recording began.
    recording_time_s: f64,
    mode: DriverMode,
    /// The command that the next frame in `manual` mode turns into a route. It outlasts a change of
    /// mode and a reset.
    pending_command: Option<ManualCommand>,
    script: Option<ScriptFollower>,
    mode_state: ModeState,
    wandering: WanderState,
    controller: Controller,
    cruise: CruiseControl,
    platoon_link: PlatoonLink,
    /// Whether the driver has ever been in `traffic` mode. Release 0.39 keeps that mode's speed
    /// planner in later modes.
    has_been_traffic: bool,
    /// The gearbox mode to restore when the AI hands back the controls.
    saved_shift_mode: Option<ShiftMode>,
    /// A hash of the vehicle's name, which selects the driver's stream of random numbers. The
    /// vehicle's id would not do, since ids go on counting from load to load.
    name_hash: u64,
    /// Why the driver cannot go on, until [`Self::take_stall_reason`] collects the reason.
    stall_reason: Option<StallReason>,
}

/// Why a driver cannot do as it was told.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StallReason {
    /// There is nobody to chase, follow or flee.
    NoTarget,
    /// No road lies within the AI's search radius.
    NoRoad,
    /// The named waypoint is not joined to any road.
    OffRoad(String),
    /// No road leads to the named waypoint.
    NoRoute(String),
    /// The road ends, and the car may not turn around.
    DeadEnd,
    /// An obstacle that the AI cannot see is in the car's way.
    Blocked,
    /// A vehicle stands in the car's lane.
    VehicleAhead,
}

/// The part of a driver's state that a change of mode or a reset discards.
#[derive(Debug, Clone, Default, PartialEq)]
struct ModeState {
    plan: Option<Box<Plan>>,
    /// Whether the plan follows a line given by a client, which the AI does not reshape.
    follows_given_line: bool,
    perception: Perception,
    pursuit: PursuitState,
    has_reported_stall: bool,
    /// Whether `stop` mode brakes gently, for the sake of the vehicles behind.
    stops_gently: bool,
}

impl Driver {
    /// Creates the driver of the vehicle with the given name.
    pub(crate) fn for_vehicle(name: &str) -> Self {
        Self {
            name_hash: crate::stream_id_from_name(name),
            ..Self::default()
        }
    }

    /// The mode that the AI is in.
    pub fn mode(&self) -> DriverMode {
        self.mode
    }

    /// Starts to record a script, and discards any earlier recording.
    pub fn start_recording(&mut self) {
        self.recording.clear();
        self.is_recording = true;
        self.recording_time_s = 0.0;
    }

    /// Forgets the random routes and what has been learned of the car, so that a restarted run
    /// repeats the first.
    pub fn restart(&mut self) {
        self.controller = Controller::default();
        self.wandering = WanderState::default();
    }

    /// Takes the reason why the AI cannot go on. At most one reason is reported for each command.
    pub fn take_stall_reason(&mut self) -> Option<StallReason> {
        self.stall_reason.take()
    }

    /// Records a stall, unless the current command has had one already.
    fn report_stall(&mut self, reason: StallReason) {
        if !self.mode_state.has_reported_stall {
            self.mode_state.has_reported_stall = true;
            self.stall_reason = Some(reason);
        }
    }

    /// Discards the plan and the perception, whose distances along the old path would mean nothing
    /// on a new one.
    fn discard_plan(&mut self) {
        self.mode_state.plan = None;
        self.mode_state.perception = Perception::default();
    }

    /// Whether the driver has work in each frame: driving, recording or cruise control.
    pub(crate) fn is_active(&self) -> bool {
        self.mode != DriverMode::Disabled
            || self.is_recording
            || !matches!(self.cruise, CruiseControl::Off)
    }

    /// The part of the driver's plans that other drivers can see.
    pub(crate) fn intent(&self) -> Intent {
        let state = &self.mode_state;
        Intent {
            is_en_route: state.plan.is_some() || self.script.is_some(),
            claim: state.perception.claim,
            passing: state.perception.passing,
        }
    }

    /// Adds the position of the car's front to the recording, if the car has moved far enough.
    fn record(&mut self, front: DVec3, dt_s: f64) {
        const SPACING_M: f64 = 1.0;
        const MAX_POINTS: usize = 1_000_000;
        let points = &mut self.recording;
        if points.len() >= MAX_POINTS {
            return;
        }
        if points
            .last()
            .is_none_or(|(last, _)| last.distance(front) >= SPACING_M)
        {
            points.push((front, self.recording_time_s));
        }
        self.recording_time_s += dt_s;
    }
}
