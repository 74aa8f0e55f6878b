//! The orders that a client can give the AI of a vehicle, with the immediate effects of the game's
//! `ai.setMode`.

use super::behaviour::Order;
use super::control::Script;
use super::{Goal, LinePoint, Mode, ScriptNode, SpeedMode, Trip};
use crate::Vehicle;
use crate::vehicle::{InputChange, Inputs, ShiftMode};

impl Vehicle {
    /// Hands the controls to the AI, or takes them back and lets the vehicle coast.
    pub fn set_driver_mode(&mut self, mode: Mode) {
        match mode {
            // The game only notes this mode, and leaves it to the route follower, which is not
            // running in these two.
            Mode::Stop if matches!(self.driver.mode, Mode::Disabled | Mode::Script) => {}
            Mode::Stop => self.driver.mode = mode,
            Mode::Disabled => {
                self.start_trip(mode);
                self.controls.command_as_driver(Inputs::default());
                self.hand_back_gearbox();
            }
            _ => {
                self.start_trip(mode);
                // The game selects arcade mode only now, so a client can take the gearbox back.
                self.driver
                    .own_shift_mode
                    .get_or_insert(self.gearbox.requested_mode());
                self.gearbox.request_mode(ShiftMode::Arcade);
            }
        }
    }

    fn start_trip(&mut self, mode: Mode) {
        let driver = &mut self.driver;
        driver.mode = mode;
        driver.trip = Trip::default();
        driver.script = None;
        driver.controller.engage();
        if mode == Mode::Traffic {
            driver.settings.speed_mode = SpeedMode::Legal;
            driver.settings.keeps_lane = true;
            driver.has_been_traffic = true;
        }
    }

    /// After a reset a script runs on, a wandering driver finds a new route, and any other waits
    /// for orders.
    pub(crate) fn reset_driver(&mut self) {
        self.driver.controller.reset();
        if self.driver.mode != Mode::Disabled {
            let released = Some(0.0);
            self.controls.command(InputChange {
                steering: released,
                throttle: released,
                brake: released,
                ..Default::default()
            });
        }
        match self.driver.mode {
            Mode::Disabled | Mode::Script => {}
            Mode::Stop => self.driver.trip = Trip::default(),
            mode => self.set_driver_mode(mode),
        }
    }

    /// Brakes gently and parks, whoever was driving.
    pub fn park(&mut self) {
        self.set_cruise(None);
        self.driver.script = None;
        self.driver.mode = Mode::Stop;
        self.driver.trip.pulls_up = true;
    }

    pub(super) fn hand_back_gearbox(&mut self) {
        if let Some(mode) = self.driver.own_shift_mode.take() {
            self.gearbox.request_mode(mode);
        }
    }

    /// Gives `manual` mode its waypoints. The AI drives through them by the cheapest roads, and
    /// parks at the last.
    pub fn set_goals(&mut self, goals: Vec<Goal>) {
        self.driver.order = Some(Order::Goals(goals));
        self.driver.trip.has_stalled = false;
    }

    /// Drives along a line, which must have a point.
    pub fn follow_line(&mut self, points: Vec<LinePoint>) {
        self.set_driver_mode(Mode::Manual);
        self.driver.order = Some(Order::Line(points));
    }

    /// Follows a script after `delay_s`, and pulls the parking brake at its end.
    pub fn follow_script(&mut self, nodes: Vec<ScriptNode>, delay_s: f64) {
        self.set_driver_mode(Mode::Script);
        self.driver.script = Some(Script::new(nodes, delay_s));
    }

    /// Switches the adaptive cruise control on at that speed, or off.
    pub fn set_cruise(&mut self, speed_mps: Option<f64>) {
        self.driver.cruise_mps = speed_mps;
        self.controls.cruise = None;
    }
}
