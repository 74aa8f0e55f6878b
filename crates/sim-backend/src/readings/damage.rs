//! The Damage sensor. The damage of each part and of each deform group follows from the energy that
//! its side of the body has absorbed.

use sim_core::vehicle::DamageSide;
use sim_core::{Drive, Vehicle};
use tcom_protocol::messages::{
    ClassicalSensorType, DamageReading, DeformGroupDamage, Map, PartDamage,
};

/// The deform groups of an etk800: each one's name, the number of events that destroys it, and its
/// side of the body. Every car reports these groups.
const DEFORM_GROUPS: [(&str, f64, DamageSide); 26] = [
    ("mainEngine", 2800.0, DamageSide::Front),
    ("mainEngine_accessories", 1000.0, DamageSide::Front),
    ("mainEngine_intake", 1300.0, DamageSide::Front),
    ("mainEngine_piping", 1200.0, DamageSide::Front),
    ("oilpan_damage", 800.0, DamageSide::Floor),
    ("radiator_damage", 400.0, DamageSide::Front),
    ("radtube_break", 500.0, DamageSide::Front),
    ("driveshaft", 100.0, DamageSide::Floor),
    ("differential_R", 1000.0, DamageSide::Rear),
    ("wheelaxleRL", 100.0, DamageSide::Left),
    ("wheelaxleRR", 100.0, DamageSide::Right),
    ("suspensionF", 400.0, DamageSide::Front),
    ("steeringF", 300.0, DamageSide::Front),
    ("windshield_break", 5250.0, DamageSide::Roof),
    ("tailgateglass_break", 900.0, DamageSide::Rear),
    ("doorglass_FL_break", 660.0, DamageSide::Left),
    ("doorglass_FR_break", 660.0, DamageSide::Right),
    ("doorglass_RL_break", 640.0, DamageSide::Left),
    ("doorglass_RR_break", 640.0, DamageSide::Right),
    ("headlightglass_L_break", 440.0, DamageSide::Front),
    ("headlightglass_R_break", 440.0, DamageSide::Front),
    ("taillightglass_L_break", 540.0, DamageSide::Rear),
    ("taillightglass_R_break", 540.0, DamageSide::Rear),
    ("fendersignal_L_break", 1300.0, DamageSide::Left),
    ("fendersignal_R_break", 1300.0, DamageSide::Right),
    ("frontflashers_break", 1400.0, DamageSide::Front),
];

/// The parts that can be damaged: the suffix of each one's id, its name, its side of the body, and
/// the energy that destroys it, in joules for each kilogram of the vehicle.
const PARTS: [(&str, &str, DamageSide, f64); 10] = [
    ("bumper_F", "Front Bumper", DamageSide::Front, 15.0),
    ("hood", "Hood", DamageSide::Front, 80.0),
    ("bumper_R", "Rear Bumper", DamageSide::Rear, 15.0),
    ("tailgate", "Tailgate", DamageSide::Rear, 80.0),
    ("door_FL", "Front Left Door", DamageSide::Left, 40.0),
    ("fender_L", "Front Left Fender", DamageSide::Left, 60.0),
    ("door_FR", "Front Right Door", DamageSide::Right, 40.0),
    ("fender_R", "Front Right Fender", DamageSide::Right, 60.0),
    ("roof", "Roof", DamageSide::Roof, 60.0),
    ("undertray", "Undertray", DamageSide::Floor, 60.0),
];
/// The energy that destroys a deform group: that of a crash into a wall at about 70 km/h.
const GROUP_J_PER_KG: f64 = 200.0;
/// The damage that the game adds for each flat tyre (vehicle/beamstate.lua).
const FLAT_TYRE_DAMAGE: f64 = 1000.0;

/// Returns whether a crash has reached the engine, which takes a wall at about 40 km/h.
pub(super) fn is_engine_damaged(vehicle: &Vehicle) -> bool {
    vehicle.damage.side_energy_j(DamageSide::Front) > 0.3 * GROUP_J_PER_KG * vehicle.spec.mass_kg
}

/// Returns the sensor's `damage`. As in the game, that is the absorbed energy in joules plus the
/// damage for flat tyres (vehicle/beamstate.lua).
pub fn total_damage(vehicle: &Vehicle) -> f64 {
    vehicle.damage.total_energy_j() + tyre_damage(vehicle)
}

fn tyre_damage(vehicle: &Vehicle) -> f64 {
    FLAT_TYRE_DAMAGE * f64::from(vehicle.damage.flat_tyre_count())
}

/// Returns the damage, from 0 to 1, of something on `side` that `destroying_j_per_kg` destroys.
fn damage_fraction(vehicle: &Vehicle, side: DamageSide, destroying_j_per_kg: f64) -> f64 {
    (vehicle.damage.side_energy_j(side) / (destroying_j_per_kg * vehicle.spec.mass_kg)).min(1.0)
}

/// Returns the reading of the Damage sensor.
pub fn damage(vehicle: &Vehicle) -> DamageReading {
    // The parts and groups are those of a car, so a vehicle without an engine reports none.
    let (part_damage, deform_group_damage) = if vehicle.spec.drive == Drive::None {
        (Map::with_capacity(0), Map::with_capacity(0))
    } else {
        (damaged_parts(vehicle), deform_groups(vehicle))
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
fn damaged_parts(vehicle: &Vehicle) -> Map<PartDamage> {
    let mut parts = Map::with_capacity(0);
    for (id_suffix, name, side, destroying_j_per_kg) in PARTS {
        if vehicle.damage.side_energy_j(side) > 0.0 {
            let id = format!("{}_{id_suffix}", vehicle.identity.model);
            let damage = damage_fraction(vehicle, side, destroying_j_per_kg);
            parts.push(id, PartDamage { name, damage });
        }
    }
    parts
}

/// Describes all deform groups, by name.
fn deform_groups(vehicle: &Vehicle) -> Map<DeformGroupDamage> {
    let mut groups = Map::with_capacity(DEFORM_GROUPS.len());
    for (name, max_events, side) in DEFORM_GROUPS {
        let event_count = (damage_fraction(vehicle, side, GROUP_J_PER_KG) * max_events).floor();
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
