//! The Damage sensor. Nothing damages a vehicle, so it always reads as new.

use sim_core::{Drive, Vehicle};
use tcom_protocol::{Table, table};

/// The deform groups of an etk800, each with the number of events that destroys it. Every car reports these.
const DEFORM_GROUPS: [(&str, f64); 26] = [
    ("mainEngine", 2800.0),
    ("mainEngine_accessories", 1000.0),
    ("mainEngine_intake", 1300.0),
    ("mainEngine_piping", 1200.0),
    ("oilpan_damage", 800.0),
    ("radiator_damage", 400.0),
    ("radtube_break", 500.0),
    ("driveshaft", 100.0),
    ("differential_R", 1000.0),
    ("wheelaxleRL", 100.0),
    ("wheelaxleRR", 100.0),
    ("suspensionF", 400.0),
    ("steeringF", 300.0),
    ("windshield_break", 5250.0),
    ("tailgateglass_break", 900.0),
    ("doorglass_FL_break", 660.0),
    ("doorglass_FR_break", 660.0),
    ("doorglass_RL_break", 640.0),
    ("doorglass_RR_break", 640.0),
    ("headlightglass_L_break", 440.0),
    ("headlightglass_R_break", 440.0),
    ("taillightglass_L_break", 540.0),
    ("taillightglass_R_break", 540.0),
    ("fendersignal_L_break", 1300.0),
    ("fendersignal_R_break", 1300.0),
    ("frontflashers_break", 1400.0),
];

pub fn damage(vehicle: &Vehicle) -> Table {
    let groups = DEFORM_GROUPS.iter().filter(|_| vehicle.spec.drive != Drive::None).map(|&(name, events)| {
        (name, table! { "eventCount" => 0, "damage" => 0, "maxEvents" => events, "invMaxEvents" => 1.0 / events })
    });
    table! {
        "type" => "Damage",
        "damage" => 0,
        "damage_ext" => 0,
        "lowpressure" => false,
        "part_damage" => table! {},
        "deform_group_damage" => groups.collect::<Table>(),
    }
}
