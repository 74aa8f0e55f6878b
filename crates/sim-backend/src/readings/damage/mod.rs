//! The Damage sensor.
//!
//! `crush` turns the energy that the body has absorbed into the depth to which each side is pushed
//! in. Each part and deform group of `parts` has a place, and is damaged once the crush reaches it.

mod crush;
mod parts;

use sim_core::{Drive, Vehicle};
use tcom_protocol::messages::{
    ClassicalSensorType, DamageReading, DeformGroupDamage, Map, PartDamage,
};

use crush::Crush;
use parts::{DEFORM_GROUPS, PARTS};

/// The sensor's `damage` for each joule that a crash takes from the motion. The game counts only
/// what bends its beams, and this factor is fitted to its reading for a pickup that hit a wall at
/// 99 m/s.
const DAMAGE_PER_J: f64 = 0.625;
/// The damage that the game adds for each flat tyre (vehicle/beamstate.lua).
const FLAT_TYRE_DAMAGE: f64 = 1000.0;

/// Returns the sensor's `damage`, which is that of the crashes plus that of the flat tyres
/// (vehicle/beamstate.lua).
pub fn total_damage(vehicle: &Vehicle) -> f64 {
    DAMAGE_PER_J * vehicle.damage.total_energy_j() + tyre_damage(vehicle)
}

/// Returns the energy that a vehicle must absorb for the sensor's `damage` to grow by `damage`.
pub fn energy_for_damage_j(damage: f64) -> f64 {
    damage / DAMAGE_PER_J
}

fn tyre_damage(vehicle: &Vehicle) -> f64 {
    FLAT_TYRE_DAMAGE * f64::from(vehicle.damage.flat_tyre_count())
}

/// Returns the reading of the Damage sensor.
pub fn damage(vehicle: &Vehicle) -> DamageReading {
    // The parts and groups are those of a car, so a vehicle without an engine reports none.
    let (part_damage, deform_group_damage) = if vehicle.spec.drive == Drive::None {
        (Map::with_capacity(0), Map::with_capacity(0))
    } else {
        let crush = Crush::of(vehicle);
        let parts = damaged_parts(&crush, &vehicle.identity.model);
        (parts, deform_groups(&crush))
    };
    DamageReading {
        reading_type: ClassicalSensorType::Damage.into(),
        damage: total_damage(vehicle),
        damage_ext: tyre_damage(vehicle),
        has_flat_tyre: tyre_damage(vehicle) > 0.0,
        part_damage,
        deform_group_damage,
    }
}

/// Describes the parts that have any damage, by id.
fn damaged_parts(crush: &Crush, model: &str) -> Map<PartDamage> {
    let mut parts = Map::with_capacity(0);
    for (id_suffix, name, place) in PARTS {
        let damage = crush.damage_at(place);
        if damage > 0.0 {
            parts.push(format!("{model}_{id_suffix}"), PartDamage { name, damage });
        }
    }
    parts
}

/// Describes all deform groups, by name.
fn deform_groups(crush: &Crush) -> Map<DeformGroupDamage> {
    let mut groups = Map::with_capacity(DEFORM_GROUPS.len());
    for &(name, max_events, place) in DEFORM_GROUPS {
        let event_count = (crush.damage_at(&place) * max_events).floor();
        let group = DeformGroupDamage {
            event_count,
            damage: event_count / max_events,
            max_events,
            inverse_max_events: 1.0 / max_events,
        };
        groups.push(name, group);
    }
    groups
}
