//! The switches that are not pedals, levers or lights.

use super::{EscMode, Vehicle};
use crate::Fuel;

/// The ignition level of a running vehicle.
const IGNITION_ON: u32 = 2;

/// The ignition, the horn and the switches of the driving aids.
///
/// Resetting a vehicle restores its ignition, and leaves the other switches as they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Equipment {
    /// The ignition level: 0 off, 1 accessory, 2 on, 3 starter.
    pub(super) ignition_level: u32,
    /// Whether the horn sounds.
    pub is_horn_on: bool,
    /// Whether the anti-lock brakes work, if there are any.
    pub is_abs_on: bool,
    /// The setting of the traction and stability control, if the vehicle has them.
    pub esc_mode: EscMode,
}

impl Default for Equipment {
    fn default() -> Self {
        Self {
            ignition_level: IGNITION_ON,
            is_horn_on: false,
            is_abs_on: true,
            esc_mode: EscMode::default(),
        }
    }
}

impl Vehicle {
    /// The ignition level: 0 off, 1 accessory, 2 on, 3 starter.
    pub fn ignition_level(&self) -> u32 {
        self.equipment.ignition_level
    }

    /// Sets the ignition level.
    ///
    /// Below "on" the engine stops, and only the starter makes a combustion engine run again.
    pub fn set_ignition_level(&mut self, level: u32) {
        let needs_starter = self.engine.is_stopped && self.spec.fuel != Fuel::Electric;
        self.engine.is_stopped = level < IGNITION_ON || (level == IGNITION_ON && needs_starter);
        self.equipment.ignition_level = level;
    }
}
