//! The Damage sensor. Each part and each deform group follows the energy that its side of the body
//! has absorbed.

use sim_core::vehicle::Side;
use sim_core::{Drive, Vehicle};
use tcom_protocol::{Table, table};

/// The deform groups of an etk800, each with the number of events that destroys it, and its side.
/// Every car reports these.
const DEFORM_GROUPS: [(&str, f64, Side); 26] = [
    ("mainEngine", 2800.0, Side::Front),
    ("mainEngine_accessories", 1000.0, Side::Front),
    ("mainEngine_intake", 1300.0, Side::Front),
    ("mainEngine_piping", 1200.0, Side::Front),
    ("oilpan_damage", 800.0, Side::Floor),
    ("radiator_damage", 400.0, Side::Front),
    ("radtube_break", 500.0, Side::Front),
    ("driveshaft", 100.0, Side::Floor),
    ("differential_R", 1000.0, Side::Rear),
    ("wheelaxleRL", 100.0, Side::Left),
    ("wheelaxleRR", 100.0, Side::Right),
    ("suspensionF", 400.0, Side::Front),
    ("steeringF", 300.0, Side::Front),
    ("windshield_break", 5250.0, Side::Roof),
    ("tailgateglass_break", 900.0, Side::Rear),
    ("doorglass_FL_break", 660.0, Side::Left),
    ("doorglass_FR_break", 660.0, Side::Right),
    ("doorglass_RL_break", 640.0, Side::Left),
    ("doorglass_RR_break", 640.0, Side::Right),
    ("headlightglass_L_break", 440.0, Side::Front),
    ("headlightglass_R_break", 440.0, Side::Front),
    ("taillightglass_L_break", 540.0, Side::Rear),
    ("taillightglass_R_break", 540.0, Side::Rear),
    ("fendersignal_L_break", 1300.0, Side::Left),
    ("fendersignal_R_break", 1300.0, Side::Right),
    ("frontflashers_break", 1400.0, Side::Front),
];

/// The end of each part's id, its name, its side, and the energy for each kilogram of vehicle that
/// destroys it.
const PARTS: [(&str, &str, Side, f64); 10] = [
    ("bumper_F", "Front Bumper", Side::Front, 15.0),
    ("hood", "Hood", Side::Front, 80.0),
    ("bumper_R", "Rear Bumper", Side::Rear, 15.0),
    ("tailgate", "Tailgate", Side::Rear, 80.0),
    ("door_FL", "Front Left Door", Side::Left, 40.0),
    ("fender_L", "Front Left Fender", Side::Left, 60.0),
    ("door_FR", "Front Right Door", Side::Right, 40.0),
    ("fender_R", "Front Right Fender", Side::Right, 60.0),
    ("roof", "Roof", Side::Roof, 60.0),
    ("undertray", "Undertray", Side::Floor, 60.0),
];
/// This destroys a deform group. It is a crash into a wall at about 70 km/h.
const GROUP_J_PER_KG: f64 = 200.0;
const FLAT_TYRE_DAMAGE: f64 = 1000.0;

/// Whether a crash has reached the engine, which takes a wall at about 40 km/h.
pub(super) fn is_engine_damaged(vehicle: &Vehicle) -> bool {
    vehicle.damage.on_j(Side::Front) > 0.3 * GROUP_J_PER_KG * vehicle.spec.mass_kg
}

pub fn total_damage(vehicle: &Vehicle) -> f64 {
    vehicle.damage.total_j() + FLAT_TYRE_DAMAGE * f64::from(vehicle.damage.flat_tyres())
}

pub fn damage(vehicle: &Vehicle) -> Table {
    let from_tyres = FLAT_TYRE_DAMAGE * f64::from(vehicle.damage.flat_tyres());
    let has_parts = vehicle.spec.drive != Drive::None;
    let share = |side, j_per_kg: f64| {
        (vehicle.damage.on_j(side) / (j_per_kg * vehicle.spec.mass_kg)).min(1.0)
    };
    let groups = DEFORM_GROUPS.iter().filter(|_| has_parts).map(|&(name, events, side)| {
        let count = (share(side, GROUP_J_PER_KG) * events).floor();
        (name, table! { "eventCount" => count, "damage" => count / events, "maxEvents" => events, "invMaxEvents" => 1.0 / events })
    });
    let parts = PARTS
        .iter()
        .filter(|(_, _, side, _)| has_parts && vehicle.damage.on_j(*side) > 0.0)
        .map(|&(id, name, side, j_per_kg)| {
            (
                format!("{}_{id}", vehicle.identity.model),
                table! { "name" => name, "damage" => share(side, j_per_kg) },
            )
        });
    table! {
        "type" => "Damage",
        "damage" => total_damage(vehicle),
        "damage_ext" => from_tyres,
        "lowpressure" => from_tyres > 0.0,
        "part_damage" => parts.collect::<Table>(),
        "deform_group_damage" => groups.collect::<Table>(),
    }
}
