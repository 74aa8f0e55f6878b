//! The commands that a client can give a vehicle's AI, with the immediate effects of `setMode` in
//! the game's `vehicle/ai.lua`.

use super::behaviour::ManualCommand;
use super::control::ScriptFollower;
use super::{DriverMode, Goal, LinePoint, ModeState, ScriptNode, SpeedMode};
use crate::Vehicle;
use crate::vehicle::{InputChange, InputSource, Inputs, ShiftMode};

impl Vehicle {
    /// Hands the controls to the AI. [`DriverMode::Disabled`] takes them back, and lets the vehicle
    /// coast.
    pub fn set_driver_mode(&mut self, mode: DriverMode) {
        match mode {
            // The game only notes `stop` and leaves the rest to its route follower, which does not
            // run while the AI is disabled or follows a script (`vehicle/ai.lua`).
            DriverMode::Stop
                if matches!(self.driver.mode, DriverMode::Disabled | DriverMode::Script) => {}
            DriverMode::Stop => self.driver.mode = mode,
            DriverMode::Disabled => {
                self.enter_driver_mode(mode);
                self.controls.command_from_ai(Inputs::default());
                self.restore_shift_mode();
            }
            _ => {
                self.enter_driver_mode(mode);
                // The game selects arcade mode only at this moment, so a client can change the
                // gearbox's mode afterwards (`vehicle/ai.lua`).
                if self.driver.saved_shift_mode.is_none() {
                    self.driver.saved_shift_mode = Some(self.gearbox.requested_mode());
                }
                self.gearbox.request_mode(ShiftMode::Arcade);
            }
        }
    }

    /// Sets the driver's mode, and discards the state of the previous one.
    fn enter_driver_mode(&mut self, mode: DriverMode) {
        let driver = &mut self.driver;
        driver.mode = mode;
        driver.mode_state = ModeState::default();
        driver.script = None;
        // The game's recorder runs in place of a mode, so any mode ends it (`vehicle/ai.lua`).
        driver.is_recording = false;
        driver.controller.on_mode_change();
        // Traffic mode overwrites two settings, which stay so in later modes (`vehicle/ai.lua`).
        if mode == DriverMode::Traffic {
            driver.settings.speed_mode = SpeedMode::Legal;
            driver.settings.keeps_lane = true;
            driver.has_been_traffic = true;
        }
    }

    /// Resets the driver along with its vehicle. A script runs on, a wandering driver finds a new
    /// route, and any other driver waits for a command.
    pub(crate) fn reset_driver(&mut self) {
        self.driver.controller.on_vehicle_reset();
        if self.driver.mode != DriverMode::Disabled {
            let released = Some(0.0);
            self.controls.command_from(
                InputSource::Ai,
                InputChange {
                    steering: released,
                    throttle: released,
                    brake: released,
                    ..Default::default()
                },
            );
        }
        match self.driver.mode {
            DriverMode::Disabled | DriverMode::Script => {}
            DriverMode::Stop => self.driver.mode_state = ModeState::default(),
            mode => self.set_driver_mode(mode),
        }
    }

    /// Makes the AI brake gently and park, whoever was driving.
    pub fn park(&mut self) {
        self.stop_cruise_control();
        self.driver.script = None;
        self.driver.mode = DriverMode::Stop;
        self.driver.mode_state.stops_gently = true;
    }

    /// Returns the gearbox to the mode that it had before the AI took over.
    pub(super) fn restore_shift_mode(&mut self) {
        if let Some(mode) = self.driver.saved_shift_mode.take() {
            self.gearbox.request_mode(mode);
        }
    }

    /// Gives `manual` mode its waypoints. The AI drives through them by the cheapest roads, and
    /// parks at the last.
    pub fn set_goals(&mut self, goals: Vec<Goal>) {
        self.driver.pending_command = Some(ManualCommand::Goals(goals));
        self.driver.mode_state.has_reported_stall = false;
    }

    /// Makes the AI drive along a line, which must have at least one point.
    pub fn follow_line(&mut self, points: Vec<LinePoint>) {
        self.set_driver_mode(DriverMode::Manual);
        self.driver.pending_command = Some(ManualCommand::Line(points));
    }

    /// Makes the AI follow a script after `delay_s`, and pull the parking brake at its end.
    pub fn follow_script(&mut self, nodes: Vec<ScriptNode>, delay_s: f64) {
        self.set_driver_mode(DriverMode::Script);
        self.driver.script = Some(ScriptFollower::new(nodes, delay_s));
    }
}
