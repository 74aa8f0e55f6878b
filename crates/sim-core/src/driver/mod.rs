//! The AI. It works the same pedals and wheel as a client, so the vehicle cannot tell them apart.
//!
//! `plan` decides where to go, `lane` makes a `path` of that, and `pilot` follows the path at the speed that `speed`
//! allows. `traffic`, `passing` and `junction` mind the other vehicles.

mod cruise;
mod junction;
mod lane;
mod passing;
mod path;
mod pilot;
mod plan;
mod settings;
mod sighting;
mod speed;
mod traffic;

use std::collections::{BTreeSet, VecDeque};

use glam::{DVec2, DVec3};

pub(crate) use junction::Claimants;
pub use path::Mark;
use path::Path;
pub use settings::{Mode, Settings, SpeedMode, Stop};
use sighting::Intent;
pub(crate) use sighting::{Scene, Sighting};

use crate::roads::{NodeId, RoadMap};
use crate::vehicle::{InputChange, ShiftMode};
use crate::{Vehicle, VehicleId};

/// The AI of one vehicle.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Driver {
    /// How it drives.
    pub settings: Settings,
    /// The speed that the adaptive cruise control holds, while it is on.
    pub cruise_mps: Option<f64>,
    /// While a script is recorded: where the front has been, and when.
    pub recording: Option<Vec<(DVec3, f64)>>,
    recorded_s: f64,
    mode: Mode,
    /// What the gearbox goes back to when the AI lets go.
    own_shift_mode: Option<ShiftMode>,
    /// How often it has drawn a route.
    draws: u64,
    /// Keys its random numbers. The vehicle's id would not do, since ids go on counting from load to load.
    name_key: Option<u64>,
    trip: Trip,
    /// Until it is taken.
    stall: Option<Stall>,
}

/// Why a driver has come to stand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stall {
    /// There is nobody to chase, follow or flee.
    NoTarget,
    /// The level has none.
    NoRoad,
    /// No road leads to its next stop any more.
    NoRoute,
    /// Its road ends, and it may not turn around.
    DeadEnd,
    /// Something is in its way, which it cannot see.
    Blocked,
}

/// All that a new order or a reset makes void.
#[derive(Debug, Clone, Default, PartialEq)]
struct Trip {
    /// Those that it has not passed yet.
    stops: Vec<Stop>,
    path: Option<Path>,
    /// The parts of a script that are still to come. Between two, the vehicle changes direction.
    legs: VecDeque<Path>,
    /// Since the path was planned, or since the first mark is due.
    path_s: f64,
    visited: BTreeSet<NodeId>,
    /// Where the target has been.
    trail: VecDeque<DVec2>,
    target_stood_s: f64,
    /// Whether it has met a vehicle, and so keeps right although it need not.
    gives_way: bool,
    outlook: traffic::Outlook,
    /// How long it has been pushing in vain; negative while it backs up.
    stuck_s: f64,
    /// Where it last backed up, and how often it has there.
    backed_up: (DVec2, u32),
    /// How long it has had no path, in a mode that needs one.
    lost_s: f64,
    has_stalled: bool,
    /// Whether it stops gently, for the sake of those behind.
    pulls_up: bool,
}

impl Driver {
    /// What it is doing.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Starts to record a script.
    pub fn start_recording(&mut self) {
        (self.recording, self.recorded_s) = (Some(Vec::new()), 0.0);
    }

    /// Makes the random routes start over, as they do in a new vehicle.
    pub fn restart_draws(&mut self) {
        self.draws = 0;
    }

    /// Why it cannot go on. That is told once for each order.
    pub fn take_stall(&mut self) -> Option<Stall> {
        self.stall.take()
    }

    fn stall(&mut self, cause: Stall) {
        if !std::mem::replace(&mut self.trip.has_stalled, true) {
            self.stall = Some(cause);
        }
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.mode != Mode::Disabled || self.recording.is_some() || self.cruise_mps.is_some()
    }

    pub(crate) fn intent(&self) -> Intent {
        let Trip { path, outlook, .. } = &self.trip;
        Intent { is_under_way: path.is_some(), claim: outlook.claim, passing: outlook.passing }
    }

    /// After a reset. A wandering driver finds a new route, and any other waits for orders.
    pub(crate) fn drop_route(&mut self) {
        self.trip = Trip::default();
        self.mode = if matches!(self.mode, Mode::Marks | Mode::Stop) { Mode::Disabled } else { self.mode };
    }

    /// After the vehicle or the roads have moved. It keeps its goal, and finds its way there anew.
    pub(crate) fn forget_roads(&mut self) {
        if self.mode != Mode::Marks {
            self.trip = Trip { stops: std::mem::take(&mut self.trip.stops), ..Trip::default() };
        }
    }

    fn record(&mut self, front: DVec3, dt_s: f64) {
        const EVERY_M: f64 = 1.0;
        const MAX_POINTS: usize = 1_000_000;
        if let Some(trail) = self.recording.as_mut().filter(|trail| trail.len() < MAX_POINTS) {
            let has_moved = trail.last().is_none_or(|(last, _)| last.distance(front) >= EVERY_M);
            trail.extend(has_moved.then_some((front, self.recorded_s)));
            self.recorded_s += dt_s;
        }
    }
}

impl Vehicle {
    /// Hands the controls to the AI, or takes them back and lets the vehicle coast.
    pub fn set_driver_mode(&mut self, mode: Mode) {
        let driver = &mut self.driver;
        match mode {
            Mode::Stop if driver.mode == Mode::Disabled => return,
            Mode::Stop => {}
            _ => driver.drop_route(),
        }
        driver.mode = mode;
        if mode == Mode::Traffic {
            (driver.settings.speed_mode, driver.settings.keeps_lane) = (SpeedMode::Legal, true);
        }
        if mode == Mode::Disabled {
            self.controls.command(inputs(0.0, 0.0, 0.0, false));
            self.hand_back_gearbox();
        }
    }

    /// Brakes gently and parks, whoever was driving.
    pub fn park(&mut self) {
        self.set_cruise(None);
        (self.driver.mode, self.driver.trip.pulls_up) = (Mode::Stop, true);
    }

    fn hand_back_gearbox(&mut self) {
        self.driver.own_shift_mode.take().into_iter().for_each(|mode| self.gearbox.request_mode(mode));
    }

    /// Drives through `stops` by the cheapest roads, and parks at the last.
    pub fn drive_to(&mut self, stops: Vec<Stop>) {
        self.set_driver_mode(Mode::Manual);
        self.driver.trip.stops = stops;
    }

    /// Whether roads lead through `stops`.
    pub fn can_reach(&self, stops: &[Stop], map: &RoadMap) -> bool {
        plan::through(stops, &Sighting::of(VehicleId(0), self), map).is_some()
    }

    /// Follows `marks`, after `delay_s`, and parks at the last.
    pub fn follow(&mut self, marks: &[Mark], delay_s: f64) {
        self.set_driver_mode(Mode::Marks);
        let mut legs = Path::legs(marks);
        self.driver.trip = Trip { path: legs.pop_front(), legs, path_s: -delay_s, ..Trip::default() };
    }

    /// Switches the adaptive cruise control on at that speed, or off.
    pub fn set_cruise(&mut self, speed_mps: Option<f64>) {
        (self.driver.cruise_mps, self.controls.cruise) = (speed_mps, None);
    }
}

fn inputs(steering: f64, throttle: f64, brake: f64, is_parked: bool) -> InputChange {
    let [steering, throttle, brake, parking_brake] = [steering, throttle, brake, u8::from(is_parked).into()].map(Some);
    InputChange { steering, throttle, brake, parking_brake, clutch: Some(0.0) }
}

/// Reads what these drivers are about to need. Among a thousand each would wait for memory; so they wait together.
pub(crate) fn fetch_paths<'a>(drivers: impl Iterator<Item = &'a Driver>) {
    const USUAL_STAKES: usize = 28;
    let paths = drivers.filter_map(|driver| driver.trip.path.as_ref());
    let stakes = paths.flat_map(|path| path.stakes[path.passed..].iter().take(USUAL_STAKES).step_by(2));
    std::hint::black_box(stakes.fold(0, |all, stake| all ^ stake.source));
}

pub(crate) fn drive(vehicle: &mut Vehicle, scene: &Scene, dt_s: f64) {
    if !vehicle.driver.is_busy() || vehicle.is_frozen {
        return;
    }
    let mut driver = std::mem::take(&mut vehicle.driver);
    driver.name_key.get_or_insert_with(|| crate::name_key(&vehicle.identity.name));
    driver.record(vehicle.front(), dt_s);
    driver.plan(scene, dt_s);
    let change = driver.pilot(vehicle, scene, dt_s);
    // While the AI drives, it minds the cruise control itself.
    vehicle.controls.cruise =
        driver.cruise_mps.filter(|_| change.is_none()).map(|set_mps| cruise::pedals(set_mps, vehicle, scene));
    if let Some(change) = change {
        driver.own_shift_mode.get_or_insert(vehicle.gearbox.requested_mode());
        vehicle.gearbox.request_mode(ShiftMode::Arcade);
        vehicle.controls.command(change);
    }
    let is_parked = driver.trip.path.is_none() && vehicle.body.forward_speed_mps().abs() <= pilot::CRAWL_MPS;
    vehicle.driver = driver;
    if vehicle.driver.mode == Mode::Disabled || (vehicle.driver.mode == Mode::Manual && is_parked) {
        vehicle.hand_back_gearbox();
    }
}
