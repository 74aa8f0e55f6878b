//! The host of what happens without a request: frame hooks, a played capture, and Lua that was
//! given at launch.

use tcom_protocol::{Aftermath, Failure, Host, Notice, VehicleKey};

/// It keeps the effects until the server fetches them.
#[derive(Debug, Default)]
pub struct Offstage {
    pub notices: Vec<Notice>,
    pub aftermath: Aftermath,
}

impl Host for Offstage {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        // A hook may raise the same in every frame of a long step.
        if !self
            .notices
            .iter()
            .rev()
            .take(8)
            .any(|recent| *recent == notice)
        {
            self.notices.push(notice);
        }
        Ok(())
    }

    fn open_vehicle_port(&mut self, _: VehicleKey, _: &str) -> Result<u16, Failure> {
        Ok(0)
    }

    fn listed_vehicle_port(&self, _: VehicleKey) -> Option<u16> {
        None
    }

    fn close_vehicle_port(&mut self, vehicle: VehicleKey) {
        self.aftermath.removed_vehicles.push(vehicle);
    }

    /// Only a played capture steps, and it counts its frames itself.
    fn step(&mut self, _frames: u32) {}

    fn quit(&mut self) -> Result<(), Failure> {
        self.aftermath.quits = true;
        Ok(())
    }
}
