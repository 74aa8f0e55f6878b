//! The game's settings that a vehicle reads when it spawns.

use crate::Vehicle;
use crate::vehicle::ShiftMode;

/// The ignition level at which a vehicle spawns with its engine running.
const ENGINE_RUNNING: u32 = 3;

/// The state in which new vehicles start. Vehicles that exist keep theirs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SpawnSettings {
    /// Whether the anti-lock brakes work, if there are any.
    pub is_abs_on: bool,
    /// The gearbox's mode.
    pub shift_mode: ShiftMode,
    /// The ignition level, also after a reset: 0 off, 1 accessory, 2 on, 3 with the engine running.
    pub ignition_level: u32,
}

impl Default for SpawnSettings {
    fn default() -> Self {
        Self {
            is_abs_on: true,
            shift_mode: ShiftMode::default(),
            ignition_level: ENGINE_RUNNING,
        }
    }
}

impl SpawnSettings {
    pub(super) fn apply_to_new(self, vehicle: &mut Vehicle) {
        vehicle.equipment.is_abs_on = self.is_abs_on;
        if self.shift_mode != vehicle.gearbox.mode {
            vehicle.gearbox.request_mode(self.shift_mode);
            vehicle.gearbox.reset();
        }
        self.apply_ignition(vehicle);
    }

    /// Stops the engine of a new or reset vehicle, unless it is to run (vehicle/electrics.lua).
    pub(super) fn apply_ignition(self, vehicle: &mut Vehicle) {
        if self.ignition_level < ENGINE_RUNNING {
            vehicle.set_ignition_level(0);
            vehicle.set_ignition_level(self.ignition_level);
        }
    }
}
