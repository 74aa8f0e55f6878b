//! The invariants of one vehicle under random driving.

use glam::{DQuat, DVec2, DVec3};
use proptest::prelude::*;
use sim_core::vehicle::{InputChange, Physics, ShiftMode};
use sim_core::{Drive, Fuel, GearboxKind, Ground, Placement, Pose, Vehicle, VehicleSpec};

use crate::bench::{FRAME_S, G_MPS2, TestBench, any_frame_s, any_physics, seeded, terrain};

/// One step of a random test.
#[derive(Debug, Clone)]
enum Action {
    Control(InputChange),
    Gear(i64),
    Arcade,
    Run { frames: u32, frame_s: f64 },
    Push { speed_mps: f64, duration_s: f64 },
    Teleport { pose: Pose, reset: bool },
    Gravity(f64),
}

impl Action {
    fn apply(&self, bench: &mut TestBench) {
        match *self {
            Self::Control(change) => bench.car().controls.command(change),
            Self::Gear(number) => bench.car().gearbox.request_gear(number),
            Self::Arcade => bench.car().gearbox.request_mode(ShiftMode::Arcade),
            Self::Run { frames, frame_s } => bench.run_frames(frames, frame_s),
            Self::Push {
                speed_mps,
                duration_s,
            } => bench.car().push_to_speed(speed_mps, duration_s),
            Self::Teleport { pose, reset } => {
                bench
                    .world
                    .teleport(bench.car_id, pose, Placement::Exact, reset)
            }
            Self::Gravity(gravity_mps2) => bench.world.gravity_mps2 = gravity_mps2,
        }
    }
}

/// The actions of a driver, including inputs and gears that are out of range.
fn driving_actions() -> impl Strategy<Value = Action> {
    let input = || prop::option::of(prop_oneof![Just(0.0), Just(1.0), -2.0..2.0]);
    let control = [input(), input(), input(), input(), input()].prop_map(
        |[steering, throttle, brake, parking_brake, clutch]| {
            Action::Control(InputChange {
                steering,
                throttle,
                brake,
                parking_brake,
                clutch,
            })
        },
    );
    prop_oneof![
        3 => control,
        1 => prop_oneof![-2..9_i64, any::<i64>()].prop_map(Action::Gear),
        1 => Just(Action::Arcade),
        4 => (1..120_u32, prop::sample::select(vec![1e-4, FRAME_S, 0.05, 0.25]))
            .prop_map(|(frames, frame_s)| Action::Run { frames, frame_s }),
    ]
}

/// Points within `extent_m` of the origin along X and Y, and within a tenth of that along Z.
fn points(extent_m: f64) -> impl Strategy<Value = DVec3> {
    [
        -extent_m..extent_m,
        -extent_m..extent_m,
        -extent_m / 10.0..extent_m / 10.0,
    ]
    .prop_map_into()
}

/// Driving, mixed with violent pushes, teleports and changes of gravity.
fn extreme_actions() -> impl Strategy<Value = Action> {
    let pose = (prop_oneof![points(300.0), points(1e7)], points(4.0)).prop_map(
        |(position, scaled_axis)| Pose {
            position,
            rotation: DQuat::from_scaled_axis(scaled_axis),
        },
    );
    prop_oneof![
        6 => driving_actions(),
        1 => (-1000.0..1000.0, prop_oneof![Just(1e-300), 0.0..3.0])
            .prop_map(|(speed_mps, duration_s)| Action::Push { speed_mps, duration_s }),
        1 => (pose, any::<bool>()).prop_map(|(pose, reset)| Action::Teleport { pose, reset }),
        1 => prop_oneof![Just(0.0), -1000.0..1000.0].prop_map(Action::Gravity),
    ]
}

fn specs() -> impl Strategy<Value = VehicleSpec> {
    let gearbox = prop::sample::select(vec![
        GearboxKind::Manual,
        GearboxKind::Automatic,
        GearboxKind::DualClutch,
    ]);
    let drive = prop::sample::select(vec![Drive::Front, Drive::Rear, Drive::All, Drive::None]);
    (
        gearbox,
        drive,
        any::<bool>(),
        any::<bool>(),
        300.0..20_000.0,
        0.2..1.6,
    )
        .prop_map(
            |(gearbox, drive, abs, is_electric, mass_kg, grip)| VehicleSpec {
                gearbox,
                drive,
                abs,
                fuel: if is_electric {
                    Fuel::Electric
                } else {
                    Fuel::Petrol
                },
                idle_rpm: if is_electric { 0.0 } else { 800.0 },
                mass_kg,
                grip,
                ..VehicleSpec::default()
            },
        )
}

/// Vehicles of any size and build that a vehicle file may describe.
fn odd_specs() -> impl Strategy<Value = VehicleSpec> {
    let size_m = || prop_oneof![Just(0.05), 0.05..20.0, Just(100.0)];
    let share = || prop_oneof![Just(0.0), 0.0..1.0, Just(1.0)];
    (
        specs(),
        [size_m(), size_m(), size_m()],
        [share(), share(), share(), share(), share(), share()],
    )
        .prop_map(
            |(
                spec,
                [length_m, width_m, height_m],
                [wheelbase, weight, tyre, springs, grip, understeer],
            )| VehicleSpec {
                length_m,
                width_m,
                height_m,
                reference_height_m: 0.0,
                wheelbase_m: 0.05 + wheelbase * (length_m - 0.05),
                front_weight_share: 0.1 + 0.8 * weight,
                tyre_radius_m: 0.01 + 4.99 * tyre * tyre,
                suspension_frequency_hz: 0.8 + 3.2 * springs,
                grip: 0.01 + 4.99 * grip * grip,
                understeer_s2_per_m: 0.1 * understeer * understeer,
                ..spec
            },
        )
}

/// The energy of a vehicle's motion and height, for each kilogram.
fn energy_j_per_kg(vehicle: &Vehicle) -> f64 {
    let body = &vehicle.body;
    let spin_rad_per_s = body.angular_velocity_rad_per_s;
    let inertia_kg_m2 = vehicle.mass_properties(true).inertia_kg_m2;
    let spin_j = spin_rad_per_s.dot(inertia_kg_m2 * spin_rad_per_s) / 2.0;
    body.velocity_mps.length_squared() / 2.0
        + spin_j / vehicle.spec.mass_kg
        + G_MPS2 * body.pose.position.z
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn nothing_makes_the_state_non_finite(
        physics in any_physics(),
        spec in prop_oneof![specs(), odd_specs()],
        actions in prop::collection::vec(extreme_actions(), 1..40),
    ) {
        let mut bench = TestBench::on(physics, spec, Ground::from_anchors(Vec::new()));
        bench.add_box(DVec3::new(0.0, -20.0, 0.0), DVec3::splat(8.0), DQuat::from_rotation_x(0.3));
        for action in &actions {
            let before_s = bench.world.time_s();
            action.apply(&mut bench);
            // The debug output shows every number in the world, also the private ones.
            let state = format!("{:?}", bench.world);
            let mut words = state.split(|letter: char| !letter.is_alphabetic());
            prop_assert!(!words.any(|word| word == "NaN" || word == "inf"), "{state}");
            prop_assert!(bench.car().pose().rotation.is_normalized());
            prop_assert!(bench.world.time_s() >= before_s);
        }
    }

    #[test]
    fn kinematic_driving_stays_within_grip(
        spec in specs(),
        actions in prop::collection::vec(driving_actions(), 1..40),
    ) {
        let mut bench = TestBench::on_flat(Physics::Kinematic, spec.clone());
        for action in &actions {
            action.apply(&mut bench);
            let car = bench.car();
            let speed_squared = car.body.velocity_mps.length_squared();
            let drag_mps2 = 0.6 * spec.drag_area_m2 * speed_squared / spec.mass_kg;
            // Full braking leaves a tenth of the squared grip for steering, hence the 1.05.
            let limit_mps2 = 1.05 * (spec.grip * G_MPS2 + drag_mps2) + 0.05;
            prop_assert!(car.gauges.g_force_mps2.truncate().length() <= limit_mps2);
            prop_assert!((car.pose().position.z - spec.reference_height_m).abs() < 1e-9);
        }
    }

    #[test]
    fn dynamic_driving_stays_within_the_grip_of_the_loaded_tyres(
        spec in specs().prop_filter("a prop has no tyres", VehicleSpec::has_wheels),
        actions in prop::collection::vec(driving_actions(), 1..20),
    ) {
        // With more grip than this, the car would tip over.
        let spec = VehicleSpec { grip: spec.grip.min(1.1), ..spec };
        let mut bench = TestBench::on_flat(Physics::Dynamic, spec.clone());
        for action in &actions {
            action.apply(&mut bench);
            bench.world.run_frame(0.001);
            let car = bench.car();
            let load_n: f64 = car.wheels().iter().map(|wheel| wheel.load_n).sum();
            let drag_n = 0.6 * spec.drag_area_m2 * car.body.velocity_mps.length_squared();
            let force_n = car.motion().acceleration_at(car.body.pose.position).truncate().length() * spec.mass_kg;
            // A lightly loaded rear tyre has the most grip.
            prop_assert!(force_n <= 1.25 * spec.grip * load_n + drag_n + 1e-6);
            prop_assert!(car.pose().up().z > 0.98);
        }
    }

    #[test]
    fn driving_uses_fuel_and_only_the_gears_that_there_are(
        physics in any_physics(),
        spec in specs(),
        actions in prop::collection::vec(driving_actions(), 1..20),
    ) {
        let mut bench = TestBench::on_flat(physics, spec.clone());
        for action in &actions {
            let fuel_before = bench.car().engine.fuel;
            action.apply(&mut bench);
            let car = bench.car();
            prop_assert!((0.0..=fuel_before).contains(&car.engine.fuel));
            prop_assert!((-1..=spec.top_gear()).contains(&car.gearbox.gear));
        }
    }

    #[test]
    fn a_tumbling_car_gains_no_energy(
        frame_s in any_frame_s(),
        velocity_mps in points(40.0),
        tilt_rad in points(4.0),
        spin_rad_per_s in points(6.0),
        steering in -1.0..1.0,
        is_prop in any::<bool>(),
    ) {
        let ground = terrain(|point| 0.5 * (point.x / 5.0).sin() + (point.y / 9.0).cos());
        let drive = if is_prop { Drive::None } else { Drive::Rear };
        let spec = VehicleSpec { drive, ..VehicleSpec::default() };
        let pose = Pose { position: DVec3::Z * 5.0, rotation: DQuat::from_scaled_axis(tilt_rad) };
        let mut bench = TestBench::new(Physics::Dynamic, spec, ground, pose, Placement::Exact);
        for place in [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y] {
            let rotation = DQuat::from_scaled_axis(place.extend(1.0));
            bench.add_box((25.0 * place).extend(0.0), DVec3::new(30.0, 2.0, 6.0), rotation);
        }
        bench.car().gearbox.request_gear(0);
        let car = bench.drive(0.0, 0.0, steering, 0.0);
        car.body.velocity_mps = velocity_mps;
        car.body.angular_velocity_rad_per_s = spin_rad_per_s;

        // The springs and the spinning wheels give back some of what they have taken.
        const STORED_J_PER_KG: f64 = 5.0;
        let start_j_per_kg = energy_j_per_kg(car);
        let mut lowest_j_per_kg = start_j_per_kg;
        while bench.world.time_s() < 6.0 {
            bench.world.run_frame(frame_s);
            let now_j_per_kg = energy_j_per_kg(bench.car());
            prop_assert!(now_j_per_kg <= start_j_per_kg + 1e-6);
            prop_assert!(now_j_per_kg <= 1.03 * lowest_j_per_kg + STORED_J_PER_KG);
            lowest_j_per_kg = lowest_j_per_kg.min(now_j_per_kg);
        }
    }

    #[test]
    fn a_parked_vehicle_stays_put_on_a_slope(
        physics in any_physics(),
        frame_s in any_frame_s(),
        spec in specs(),
        gradient in points(0.2),
    ) {
        let spec = VehicleSpec { grip: spec.grip.max(0.8), ..spec };
        let ground = terrain(|point| point.dot(gradient.truncate()));
        let mut bench = TestBench::on(physics, spec, ground);
        let placed = bench.car().pose().position;
        // The tyres and the springs give a little under their load.
        let settled = bench.run_at(5.0, frame_s).pose().position;
        prop_assert!(settled.distance(placed) < 0.02);
        prop_assert!(bench.run_at(10.0, frame_s).pose().position.distance(settled) < 1e-4);
    }

    #[test]
    fn steering_never_speeds_a_coasting_car_up(
        physics in any_physics(),
        speed_mps in -15.0..60.0_f64,
        steering_inputs in prop::collection::vec(-1.0..1.0, 1..20),
    ) {
        let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
        bench.car().gearbox.request_gear(0);
        bench.drive(0.0, 0.0, 0.0, 0.5).body.velocity_mps = DVec3::NEG_Y * speed_mps;
        for steering in steering_inputs {
            let car = bench.drive(0.0, 0.0, steering, 0.5);
            prop_assert!(car.body.forward_speed_mps().abs() <= speed_mps.abs());
        }
    }

    #[test]
    fn a_snapshot_goes_on_exactly_like_its_original(
        physics in any_physics(),
        spec in specs(),
        before in prop::collection::vec(extreme_actions(), 0..15),
        after in prop::collection::vec(extreme_actions(), 1..15),
    ) {
        let mut bench = TestBench::on_flat(physics, spec);
        for action in &before {
            action.apply(&mut bench);
        }
        let mut snapshot = bench.clone();
        for action in &after {
            action.apply(&mut bench);
        }
        for action in &after {
            action.apply(&mut snapshot);
        }
        prop_assert_eq!(bench, snapshot);
    }

    #[test]
    fn an_anchor_moves_neither_earlier_anchors_nor_the_ground_near_a_vehicle(
        first_anchor in points(500.0),
        offered in prop::collection::vec(points(500.0), 1..20),
        vehicle in points(500.0),
    ) {
        let mut ground = Ground::from_anchors(vec![first_anchor]);
        let mut anchors = vec![first_anchor];
        let near_vehicle = vehicle.truncate() + DVec2::new(12.0, -12.0);
        for point in offered {
            let is_far = anchors
                .iter()
                .chain([&vehicle])
                .all(|other| other.truncate().distance(point.truncate()) > 50.0);
            let before = ground.clone();
            ground.add_anchor(point, [vehicle.truncate()].into_iter());
            if is_far {
                anchors.push(point);
            } else {
                prop_assert_eq!(&ground, &before);
            }
            prop_assert_eq!(ground.height_m(near_vehicle), first_anchor.z);
            for anchor in &anchors {
                prop_assert!((ground.height_m(anchor.truncate()) - anchor.z).abs() < 1e-6);
            }
        }
    }
}
