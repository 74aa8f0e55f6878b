//! The state that the game keeps for a vehicle outside the simulation.

use std::collections::BTreeMap;

use sim_core::Vehicle;
use sim_lua::Interpreter;
use tcom_protocol::Table;

use crate::logging::{SampleRecorder, StatisticsSettings, VehicleLog};

/// A vehicle's settings, logs and Lua state. Respawning the vehicle discards all of them.
#[derive(Debug, Clone, Default)]
pub struct VehicleSession {
    /// The index of the player camera's mode.
    pub camera_mode: usize,
    /// The camera settings that clients have changed, by the index of the mode.
    pub camera_settings: BTreeMap<usize, Table>,
    /// The log that `StartVSLLogging` has started.
    pub log: Option<VehicleLog>,
    /// The settings for the next log of statistics.
    pub statistics: StatisticsSettings,
    /// The recorder of mass and node samples that `StartRecording` has started.
    pub sampler: Option<SampleRecorder>,
    /// The time at which the vehicle's first recording of samples began.
    pub first_sampled_at_s: Option<f64>,
    /// The vehicle's Lua state, which is created on first use.
    pub lua: Option<Interpreter>,
    /// The values that Lua has added to the Electrics sensor.
    pub custom_electrics: Table,
}

impl VehicleSession {
    /// Records the frame that has just ended in the vehicle's log and sample recorder.
    ///
    /// If the log cannot be written, it is stopped and the cause is returned.
    pub fn record_frame(&mut self, vehicle: &Vehicle, now_s: f64) -> Option<String> {
        if let Some(recorder) = &mut self.sampler {
            recorder.take_due_samples(vehicle, now_s);
        }
        if let Some(log) = &mut self.log
            && let Err(cause) = log.write_due_rows(vehicle, now_s)
        {
            self.log = None;
            return Some(cause);
        }
        None
    }
}
