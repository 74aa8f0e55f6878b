//! The parts and the deform groups of a car, each with its place. Every car reports the same ones.

use super::crush::Place;

// Each place gives metres from the front, from the left side and from the floor.
const BUMPER_F: Place = Place::new([0.00, 0.40], [0.10, 1.70], [0.10, 0.40]);
const GRILLE: Place = Place::new([0.15, 0.25], [0.50, 1.30], [0.40, 0.55]);
const HEADLIGHT_L: Place = Place::new([0.15, 0.45], [0.15, 0.50], [0.45, 0.60]);
const BUMPERBAR_F: Place = Place::new([0.18, 0.30], [0.30, 1.50], [0.20, 0.35]);
const HOOD: Place = Place::new([0.20, 1.40], [0.25, 1.55], [0.60, 0.75]);
const RADIATOR: Place = Place::new([0.25, 0.35], [0.50, 1.30], [0.20, 0.55]);
const FENDER_L: Place = Place::new([0.30, 1.40], [0.00, 0.25], [0.20, 0.70]);
const INTAKE: Place = Place::new([0.40, 0.90], [0.45, 1.35], [0.45, 0.60]);
const ENGINE: Place = Place::new([0.50, 1.30], [0.50, 1.30], [0.20, 0.60]);
const OILPAN: Place = Place::new([0.60, 1.10], [0.65, 1.15], [0.12, 0.20]);
const UNDERTRAY: Place = Place::new([0.40, 4.00], [0.30, 1.50], [0.00, 0.05]);
const WHEEL_FL: Place = Place::new([0.55, 1.20], [0.10, 0.35], [0.15, 0.45]);
const SUSPENSION_F: Place = Place::new([0.70, 1.10], [0.30, 1.50], [0.15, 0.55]);
const STEERING: Place = Place::new([1.00, 1.20], [0.35, 1.45], [0.20, 0.30]);
const TRANSMISSION: Place = Place::new([1.30, 2.00], [0.70, 1.10], [0.20, 0.45]);
const WINDSHIELD: Place = Place::new([1.40, 2.00], [0.25, 1.55], [0.75, 1.12]);
const DOOR_FL: Place = Place::new([1.45, 2.30], [0.00, 0.15], [0.20, 0.75]);
const MIRROR_L: Place = Place::new([1.60, 1.75], [0.00, 0.10], [0.75, 0.85]);
const DOORGLASS_FL: Place = Place::new([1.70, 2.30], [0.12, 0.25], [0.75, 1.10]);
const SIDESKIRT_L: Place = Place::new([1.30, 3.20], [0.05, 0.20], [0.08, 0.20]);
const SEAT_FL: Place = Place::new([2.00, 2.60], [0.30, 0.80], [0.25, 0.95]);
const ROOF: Place = Place::new([2.00, 4.00], [0.30, 1.50], [1.15, 1.20]);
const BODY: Place = Place::new([0.35, 4.25], [0.20, 1.60], [0.20, 1.05]);
const DRIVESHAFT: Place = Place::new([2.00, 3.50], [0.80, 1.00], [0.20, 0.30]);
const EXHAUST: Place = Place::new([1.30, 4.35], [0.55, 1.25], [0.10, 0.20]);
const DOOR_RL: Place = Place::new([2.30, 3.30], [0.00, 0.15], [0.20, 0.75]);
const DOORGLASS_RL: Place = Place::new([2.40, 3.30], [0.12, 0.25], [0.75, 1.10]);
const SEAT_R: Place = Place::new([3.00, 3.60], [0.30, 1.50], [0.25, 0.90]);
const WHEEL_RL: Place = Place::new([3.30, 3.95], [0.10, 0.35], [0.15, 0.45]);
const SUSPENSION_R: Place = Place::new([3.40, 3.90], [0.30, 1.50], [0.15, 0.55]);
const DIFFERENTIAL_R: Place = Place::new([3.50, 3.80], [0.70, 1.10], [0.20, 0.35]);
const FUEL_TANK: Place = Place::new([3.70, 4.00], [0.45, 1.35], [0.15, 0.35]);
const QUARTERPANEL_L: Place = Place::new([3.60, 4.30], [0.00, 0.25], [0.30, 0.75]);
const TAILGATE: Place = Place::new([4.00, 4.45], [0.25, 1.55], [0.45, 1.05]);
const TAILGATEGLASS: Place = Place::new([4.00, 4.30], [0.30, 1.50], [0.80, 1.10]);
const TAILLIGHT_L: Place = Place::new([4.25, 4.45], [0.15, 0.50], [0.55, 0.70]);
const BUMPERBAR_R: Place = Place::new([4.30, 4.42], [0.30, 1.50], [0.20, 0.35]);
const BUMPER_R: Place = Place::new([4.20, 4.60], [0.10, 1.70], [0.10, 0.40]);

/// The parts: the suffix of each one's id, its name and its place.
pub(super) const PARTS: &[(&str, &str, Place)] = &[
    ("bumper_F", "Front Bumper", BUMPER_F),
    ("grille", "Grille", GRILLE),
    ("headlight_L", "Left Headlight", HEADLIGHT_L),
    ("headlight_R", "Right Headlight", HEADLIGHT_L.mirrored()),
    ("bumperbar_F", "Front Bumper Support", BUMPERBAR_F),
    ("hood", "Hood", HOOD),
    ("radiator", "Radiator", RADIATOR),
    ("fender_L", "Front Left Fender", FENDER_L),
    ("fender_R", "Front Right Fender", FENDER_L.mirrored()),
    ("intake", "Intake", INTAKE),
    ("engine", "Engine", ENGINE),
    ("oilpan", "Oil Pan", OILPAN),
    ("undertray", "Undertray", UNDERTRAY),
    ("wheel_FL", "Front Left Wheel", WHEEL_FL),
    ("wheel_FR", "Front Right Wheel", WHEEL_FL.mirrored()),
    ("suspension_F", "Front Suspension", SUSPENSION_F),
    ("steering", "Steering", STEERING),
    ("transmission", "Transmission", TRANSMISSION),
    ("windshield", "Windshield", WINDSHIELD),
    ("door_FL", "Front Left Door", DOOR_FL),
    ("door_FR", "Front Right Door", DOOR_FL.mirrored()),
    ("mirror_L", "Left Mirror", MIRROR_L),
    ("mirror_R", "Right Mirror", MIRROR_L.mirrored()),
    ("doorglass_FL", "Front Left Door Glass", DOORGLASS_FL),
    (
        "doorglass_FR",
        "Front Right Door Glass",
        DOORGLASS_FL.mirrored(),
    ),
    ("sideskirt_L", "Left Side Skirt", SIDESKIRT_L),
    ("sideskirt_R", "Right Side Skirt", SIDESKIRT_L.mirrored()),
    ("seat_FL", "Front Left Seat", SEAT_FL),
    ("seat_FR", "Front Right Seat", SEAT_FL.mirrored()),
    ("body", "Body", BODY),
    ("roof", "Roof", ROOF),
    ("driveshaft", "Driveshaft", DRIVESHAFT),
    ("exhaust", "Exhaust", EXHAUST),
    ("door_RL", "Rear Left Door", DOOR_RL),
    ("door_RR", "Rear Right Door", DOOR_RL.mirrored()),
    ("doorglass_RL", "Rear Left Door Glass", DOORGLASS_RL),
    (
        "doorglass_RR",
        "Rear Right Door Glass",
        DOORGLASS_RL.mirrored(),
    ),
    ("seat_R", "Rear Seats", SEAT_R),
    ("wheel_RL", "Rear Left Wheel", WHEEL_RL),
    ("wheel_RR", "Rear Right Wheel", WHEEL_RL.mirrored()),
    ("suspension_R", "Rear Suspension", SUSPENSION_R),
    ("differential_R", "Rear Differential", DIFFERENTIAL_R),
    ("fueltank", "Fuel Tank", FUEL_TANK),
    ("quarterpanel_L", "Left Quarter Panel", QUARTERPANEL_L),
    (
        "quarterpanel_R",
        "Right Quarter Panel",
        QUARTERPANEL_L.mirrored(),
    ),
    ("tailgate", "Tailgate", TAILGATE),
    ("tailgateglass", "Tailgate Glass", TAILGATEGLASS),
    ("taillight_L", "Left Taillight", TAILLIGHT_L),
    ("taillight_R", "Right Taillight", TAILLIGHT_L.mirrored()),
    ("bumperbar_R", "Rear Bumper Support", BUMPERBAR_R),
    ("bumper_R", "Rear Bumper", BUMPER_R),
];

/// The deform groups of an etk800: each one's name, the number of events that destroys it, and its
/// place.
pub(super) const DEFORM_GROUPS: &[(&str, f64, Place)] = &[
    ("mainEngine", 2800.0, ENGINE),
    ("mainEngine_accessories", 1000.0, ENGINE),
    ("mainEngine_intake", 1300.0, INTAKE),
    ("mainEngine_piping", 1200.0, INTAKE),
    ("oilpan_damage", 800.0, OILPAN),
    ("radiator_damage", 400.0, RADIATOR),
    ("radtube_break", 500.0, RADIATOR),
    ("driveshaft", 100.0, DRIVESHAFT),
    ("differential_R", 1000.0, DIFFERENTIAL_R),
    ("wheelaxleRL", 100.0, WHEEL_RL),
    ("wheelaxleRR", 100.0, WHEEL_RL.mirrored()),
    ("suspensionF", 400.0, SUSPENSION_F),
    ("steeringF", 300.0, STEERING),
    ("windshield_break", 5250.0, WINDSHIELD),
    ("tailgateglass_break", 900.0, TAILGATEGLASS),
    ("doorglass_FL_break", 660.0, DOORGLASS_FL),
    ("doorglass_FR_break", 660.0, DOORGLASS_FL.mirrored()),
    ("doorglass_RL_break", 640.0, DOORGLASS_RL),
    ("doorglass_RR_break", 640.0, DOORGLASS_RL.mirrored()),
    ("headlightglass_L_break", 440.0, HEADLIGHT_L),
    ("headlightglass_R_break", 440.0, HEADLIGHT_L.mirrored()),
    ("taillightglass_L_break", 540.0, TAILLIGHT_L),
    ("taillightglass_R_break", 540.0, TAILLIGHT_L.mirrored()),
    ("fendersignal_L_break", 1300.0, FENDER_L),
    ("fendersignal_R_break", 1300.0, FENDER_L.mirrored()),
    ("frontflashers_break", 1400.0, GRILLE),
];
