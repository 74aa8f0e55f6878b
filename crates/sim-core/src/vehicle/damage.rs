//! The energy that a vehicle has absorbed, by the side that took it, and its flat tyres. Nothing
//! deforms.

use glam::DVec3;

/// The suspension takes a landing up to this speed, which is a drop of 0.8 m.
const HARMLESS_LANDING_MPS: f64 = 4.0;

/// A side of the body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "they are directions")]
pub enum Side {
    Left,
    Right,
    Rear,
    Front,
    Roof,
    Floor,
}

/// It only grows, until a reset.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Damage {
    sides_j: [f64; 6],
    /// For each wheel, whether its tyre is flat.
    pub is_flat: [bool; 4],
}

impl Damage {
    /// What that side has absorbed.
    pub fn on_j(&self, side: Side) -> f64 {
        self.sides_j[side as usize]
    }

    /// What all sides have.
    pub fn total_j(&self) -> f64 {
        self.sides_j.iter().sum()
    }

    /// How many tyres are flat.
    pub fn flat_tyres(&self) -> u8 {
        self.is_flat.into_iter().map(u8::from).sum()
    }

    /// `towards` points from the body at what it has hit, along the body's axes.
    pub fn absorb(&mut self, energy_j: f64, towards: DVec3) {
        let towards = towards.normalize_or_zero();
        for (axis, part) in towards
            .to_array()
            .into_iter()
            .enumerate()
            .filter(|(_, part)| part.abs() > 0.05)
        {
            self.sides_j[2 * axis + usize::from(part < 0.0)] += energy_j * part * part;
        }
    }

    /// `into_ground_mps` is the velocity that the ground has stopped, along the body's axes.
    pub(super) fn land(&mut self, mass_kg: f64, into_ground_mps: DVec3) {
        let excess = into_ground_mps.length_squared() - HARMLESS_LANDING_MPS * HARMLESS_LANDING_MPS;
        if excess > 0.0 {
            self.absorb(0.5 * mass_kg * excess, into_ground_mps);
        }
    }
}
