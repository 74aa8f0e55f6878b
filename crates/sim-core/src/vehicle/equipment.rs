//! The switches that are not pedals, levers or lights.

/// The ignition level of a running vehicle.
const IGNITION_ON: u32 = 2;

/// A reset leaves these as they are, apart from the ignition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Equipment {
    /// 0 off, 1 accessory, 2 on, 3 starter.
    pub(super) ignition_level: u32,
    /// Whether the horn sounds.
    pub is_horn_on: bool,
    /// Whether the anti-lock brakes work, if there are any.
    pub is_abs_on: bool,
    /// The same for traction and stability control.
    pub is_esc_on: bool,
    /// Whether the vehicle stops by itself before it touches something at walking pace.
    pub has_parking_assist: bool,
}

impl Default for Equipment {
    fn default() -> Self {
        Self {
            ignition_level: IGNITION_ON,
            is_horn_on: false,
            is_abs_on: true,
            is_esc_on: true,
            has_parking_assist: false,
        }
    }
}

impl super::Vehicle {
    /// 0 off, 1 accessory, 2 on, 3 starter.
    pub fn ignition_level(&self) -> u32 {
        self.equipment.ignition_level
    }

    /// Below "on" the engine stops, and only the starter makes a combustion engine run again.
    pub fn set_ignition_level(&mut self, level: u32) {
        let needs_starter = self.engine.is_stopped && self.spec.fuel != crate::Fuel::Electric;
        self.engine.is_stopped = level < IGNITION_ON || (level == IGNITION_ON && needs_starter);
        self.equipment.ignition_level = level;
    }
}
