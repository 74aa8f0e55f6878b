//! The energy that a vehicle has absorbed, by the side that took it, and its flat tyres. Nothing
//! deforms.

use glam::DVec3;

/// The suspension takes a landing up to this speed, which is a drop of 0.8 m.
const HARMLESS_LANDING_MPS: f64 = 4.0;

/// A side of the body. The variants are in the order +X, -X, +Y, -Y, +Z, -Z of the body axes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are plain directions")]
pub enum DamageSide {
    Left,
    Right,
    Rear,
    Front,
    Roof,
    Floor,
}

/// The damage of one vehicle, which only grows until the vehicle is reset.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Damage {
    /// The absorbed energy, indexed by [`DamageSide`].
    energy_by_side_j: [f64; 6],
    /// Whether the tyre of each wheel is flat.
    pub is_flat: [bool; 4],
}

impl Damage {
    /// The energy that one side has absorbed.
    pub fn side_energy_j(&self, side: DamageSide) -> f64 {
        self.energy_by_side_j[side as usize]
    }

    /// The energy that all sides together have absorbed.
    pub fn total_energy_j(&self) -> f64 {
        self.energy_by_side_j.iter().sum()
    }

    /// The number of flat tyres.
    pub fn flat_tyre_count(&self) -> u8 {
        self.is_flat.into_iter().map(u8::from).sum()
    }

    /// Shares the energy of an impact among the sides that face it.
    ///
    /// `towards` points from the body at what it has hit, in body axes.
    pub fn absorb(&mut self, energy_j: f64, towards: DVec3) {
        /// A side that faces the impact less than this takes no damage.
        const MIN_COMPONENT: f64 = 0.05;
        let components = towards.normalize_or_zero().to_array();
        for (axis, component) in components.into_iter().enumerate() {
            if component.abs() > MIN_COMPONENT {
                let side = 2 * axis + usize::from(component < 0.0);
                // The squares of a unit vector's components add up to 1.
                self.energy_by_side_j[side] += energy_j * component * component;
            }
        }
    }

    /// Adds the damage of a hard landing. `impact_mps` is the velocity that the ground has stopped,
    /// in body axes.
    pub(super) fn absorb_landing(&mut self, mass_kg: f64, impact_mps: DVec3) {
        let excess_speed_squared =
            impact_mps.length_squared() - HARMLESS_LANDING_MPS * HARMLESS_LANDING_MPS;
        if excess_speed_squared > 0.0 {
            self.absorb(0.5 * mass_kg * excess_speed_squared, impact_mps);
        }
    }
}
