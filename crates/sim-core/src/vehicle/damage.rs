//! The energy that a vehicle has absorbed, by the place that took it, and the parts that this has
//! broken. Nothing deforms.

use glam::DVec3;

use super::WheelPlace;
use crate::VehicleSpec;

/// The suspension takes a landing up to this speed, which is a drop of 0.8 m.
const HARMLESS_LANDING_MPS: f64 = 4.0;
/// The suspension stops a landing up to this speed. In a harder one the floor hits the ground too,
/// and that collision does the rest of the damage.
const MAX_SPRUNG_LANDING_MPS: f64 = 11.0;
/// The energy at the front that wrecks the engine: that of a crash into a wall at about 70 km/h.
const ENGINE_BREAKS_J_PER_KG: f64 = 200.0;
/// The energy in one quarter of the body that breaks the wheel there: that of a crash with one
/// corner at about 60 km/h.
const WHEEL_BREAKS_J_PER_KG: f64 = 130.0;
/// How many times as hard as a blow to the bodywork a blow from below is for a wheel.
const LANDING_WEIGHT: f64 = 4.0;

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
    /// The absorbed energy, by [`DamageSide`] and then by the quarter of the body around each
    /// wheel.
    energy_j: [[f64; 4]; 6],
    /// Whether the tyre of each wheel is flat.
    pub is_flat: [bool; 4],
    /// Whether each wheel is broken. A broken wheel no longer turns.
    pub is_wheel_broken: [bool; 4],
    /// Whether the engine is wrecked.
    pub is_engine_broken: bool,
}

impl Damage {
    /// The energy that one side has absorbed, in each wheel's quarter of the body.
    pub fn quarter_energies_j(&self, side: DamageSide) -> [f64; 4] {
        self.energy_j[side as usize]
    }

    /// The energy that one side has absorbed.
    pub fn side_energy_j(&self, side: DamageSide) -> f64 {
        self.quarter_energies_j(side).iter().sum()
    }

    /// The energy that all sides together have absorbed.
    pub fn total_energy_j(&self) -> f64 {
        self.energy_j.as_flattened().iter().sum()
    }

    /// The number of flat tyres.
    pub fn flat_tyre_count(&self) -> u8 {
        self.is_flat.into_iter().map(u8::from).sum()
    }

    /// Adds an impact on the part of the body that faces `towards`, in body axes.
    pub fn absorb(&mut self, spec: &VehicleSpec, energy_j: f64, towards: DVec3) {
        let (min, max) = spec.bounding_box_m();
        let point_m = min.midpoint(max) + towards.normalize_or_zero() * (max - min) / 2.0;
        self.absorb_at(spec, energy_j, towards, point_m);
    }

    /// Shares the energy of an impact among the sides that face it, and the quarters near it.
    ///
    /// `towards` points from the body at what it has hit. `point_m` is the place of the impact,
    /// relative to the centre of gravity. Both are in body axes.
    pub(crate) fn absorb_at(
        &mut self,
        spec: &VehicleSpec,
        energy_j: f64,
        towards: DVec3,
        point_m: DVec3,
    ) {
        /// A side that faces the impact less than this takes no damage. The body's own pitch and
        /// roll stay below this value.
        const MIN_COMPONENT: f64 = 0.15;
        let (min, max) = spec.bounding_box_m();
        // A blow to the outer third of the body spares the far side.
        let fraction = (3.0 * (point_m - min) / (max - min) - 1.0).clamp(DVec3::ZERO, DVec3::ONE);
        let quarter_shares = WheelPlace::ALL.map(|place| {
            let across = if place.is_left {
                fraction.x
            } else {
                1.0 - fraction.x
            };
            let along = if place.is_front {
                1.0 - fraction.y
            } else {
                fraction.y
            };
            across * along
        });

        let facing = towards
            .normalize_or_zero()
            .map(|component| {
                if component.abs() > MIN_COMPONENT {
                    component
                } else {
                    0.0
                }
            })
            .normalize_or_zero();
        for (axis, component) in facing.to_array().into_iter().enumerate() {
            let side = 2 * axis + usize::from(component < 0.0);
            // The squares of a unit vector's components add up to 1.
            let side_j = energy_j * component * component;
            for (quarter_j, share) in self.energy_j[side].iter_mut().zip(quarter_shares) {
                *quarter_j += side_j * share;
            }
        }
        self.break_parts(spec);
    }

    /// Adds the damage of a hard landing. `impact_mps` is the velocity that the ground has stopped,
    /// in body axes.
    pub(super) fn absorb_landing(&mut self, spec: &VehicleSpec, impact_mps: DVec3) {
        let excess_speed_squared =
            impact_mps.length_squared() - HARMLESS_LANDING_MPS * HARMLESS_LANDING_MPS;
        if excess_speed_squared > 0.0 {
            self.absorb(spec, 0.5 * spec.mass_kg * excess_speed_squared, impact_mps);
        }
    }

    /// Adds the damage of wheels that have met the ground at `speeds_mps`.
    pub(super) fn absorb_wheel_landings(&mut self, spec: &VehicleSpec, speeds_mps: [f64; 4]) {
        for (place, speed_mps) in WheelPlace::ALL.into_iter().zip(speeds_mps) {
            if speed_mps > HARMLESS_LANDING_MPS {
                let excess_speed_squared =
                    speed_mps.min(MAX_SPRUNG_LANDING_MPS).powi(2) - HARMLESS_LANDING_MPS.powi(2);
                let energy_j = 0.5 * place.carried_mass_kg(spec) * excess_speed_squared;
                self.absorb_at(spec, energy_j, DVec3::NEG_Z, place.rest_point_m(spec));
            }
        }
    }

    fn break_parts(&mut self, spec: &VehicleSpec) {
        use DamageSide::{Floor, Front, Left, Rear, Right};
        self.is_engine_broken = self.side_energy_j(Front) > ENGINE_BREAKS_J_PER_KG * spec.mass_kg;
        self.is_wheel_broken = std::array::from_fn(|wheel| {
            let energy_j = |side| self.quarter_energies_j(side)[wheel];
            let bodywork_j: f64 = [Left, Right, Rear, Front].map(energy_j).iter().sum();
            let total_j = bodywork_j + LANDING_WEIGHT * energy_j(Floor);
            spec.has_wheels() && total_j > WHEEL_BREAKS_J_PER_KG * spec.mass_kg
        });
    }
}
