//! The [`Host`] for code that runs without a request: frame hooks, a capture that is being played,
//! and Lua that was given at launch.

use tcom_protocol::{Aftermath, Failure, Host, Notice, VehicleKey};

/// How many of the newest notices a new one is compared with, to drop repeats.
const REPEAT_WINDOW: usize = 8;

/// A [`Host`] that stores notices and effects until the server fetches them.
#[derive(Debug, Default)]
pub struct BackgroundHost {
    pub notices: Vec<Notice>,
    pub effects: Aftermath,
}

impl Host for BackgroundHost {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        // A hook may raise the same notice in every frame of a long step.
        let mut recent_notices = self.notices.iter().rev().take(REPEAT_WINDOW);
        if !recent_notices.any(|recent| *recent == notice) {
            self.notices.push(notice);
        }
        Ok(())
    }

    /// Opens no port, since there is no client to connect to it.
    fn open_vehicle_port(&mut self, _: VehicleKey, _: &str) -> Result<u16, Failure> {
        Ok(0)
    }

    fn listed_vehicle_port(&self, _: VehicleKey) -> Option<u16> {
        None
    }

    fn close_vehicle_port(&mut self, vehicle: VehicleKey) {
        self.effects.removed_vehicles.push(vehicle);
    }

    /// Does nothing. Only a played capture steps in the background, and it counts its own frames.
    fn step(&mut self, _frames: u32) {}

    fn quit(&mut self) -> Result<(), Failure> {
        self.effects.quits = true;
        Ok(())
    }
}
