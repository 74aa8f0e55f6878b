//! Checks the vehicle model against the laws of mechanics, and its invariants under random driving.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sim_core::vehicle::{InputChange, ShiftMode, VehicleIdentity};
use sim_core::{
    Drive, Fuel, GearboxKind, Ground, Placement, Pose, Vehicle, VehicleId, VehicleSpec, World,
};

const FRAME_S: f64 = 1.0 / 60.0;
const G_MPS2: f64 = 9.807;

/// A world with one vehicle in it.
#[derive(Clone, PartialEq, Debug)]
struct TestBench {
    world: World,
    car_id: VehicleId,
}

impl TestBench {
    fn new(spec: VehicleSpec, ground: Ground, pose: Pose, placement: Placement) -> Self {
        let mut world = World::new(Arc::new(ground.into()));
        let car_id = world.spawn(VehicleIdentity::default(), Arc::new(spec), pose, placement);
        Self { world, car_id }
    }

    fn on_flat(spec: VehicleSpec) -> Self {
        Self::new(
            spec,
            Ground::flat(0.0),
            Pose::at(DVec3::ZERO),
            Placement::OnGround,
        )
    }

    /// A car on a hill that falls towards -Y, facing down it.
    fn on_hill() -> Self {
        let ground = Ground::from_anchors(vec![
            DVec3::new(0.0, 40.0, 8.0),
            DVec3::new(0.0, -40.0, 0.0),
        ]);
        Self::new(
            VehicleSpec::default(),
            ground,
            Pose::at(DVec3::ZERO),
            Placement::OnGround,
        )
    }

    fn car(&mut self) -> &mut Vehicle {
        self.world.vehicle_mut(self.car_id).unwrap()
    }

    fn run_frames(&mut self, count: u32, frame_s: f64) {
        for _ in 0..count {
            self.world.run_frame(frame_s);
        }
    }

    /// Runs the world for `duration_s`, and returns the car.
    fn run(&mut self, duration_s: f64) -> &mut Vehicle {
        self.run_frames((duration_s / FRAME_S).round() as u32, FRAME_S);
        self.car()
    }

    /// Sets the controls, releases the parking brake, and runs the world for `duration_s`.
    fn drive(&mut self, throttle: f64, brake: f64, steering: f64, duration_s: f64) -> &mut Vehicle {
        self.car().controls.command(InputChange {
            throttle: Some(throttle),
            brake: Some(brake),
            steering: Some(steering),
            parking_brake: Some(0.0),
            clutch: None,
        });
        self.run(duration_s)
    }
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}

#[test]
fn a_dropped_car_falls_freely_and_lands_on_its_wheels() {
    let pose = Pose {
        position: DVec3::Z * 32.0,
        rotation: DQuat::from_rotation_x(std::f64::consts::FRAC_PI_2),
    };
    let mut bench = TestBench::new(
        VehicleSpec::default(),
        Ground::flat(0.0),
        pose,
        Placement::Exact,
    );
    let car = bench.run(1.0);
    assert_near(car.pose().position.z, 32.0 - G_MPS2 / 2.0, 0.1);
    assert_near(car.velocity_mps().z, -G_MPS2, 0.02);
    let car = bench.run(4.0);
    assert_near(car.pose().position.z, 0.2, 1e-9);
    assert_near(car.pose().up().z, 1.0, 1e-9);
}

#[test]
fn a_buried_car_comes_up() {
    for depth_m in [0.0, 1.0, 30.0] {
        let mut bench = TestBench::new(
            VehicleSpec::default(),
            Ground::flat(depth_m),
            Pose::at(DVec3::ZERO),
            Placement::Exact,
        );
        assert!(bench.run(0.2).pose().position.z < 0.1);
        assert_near(bench.run(3.0).pose().position.z, depth_m + 0.2, 1e-9);
    }
}

#[test]
fn a_car_parked_on_a_slope_tilts_with_it_and_stays_put() {
    let mut bench = TestBench::on_hill();
    let start = bench.car().pose();
    assert_near(start.forward().z, -0.2 / 1.04_f64.sqrt(), 0.002);
    let car = bench.run(60.0);
    assert_near(car.pose().position.distance(start.position), 0.0, 1e-5);
    assert_near(car.gauges.g_force_mps2.truncate().length(), 0.0, 1e-9);
    assert_near(car.gauges.g_force_mps2.z, -G_MPS2 * start.up().z, 1e-4);
}

#[test]
fn a_car_in_neutral_rolls_down_a_slope() {
    let mut bench = TestBench::on_hill();
    bench.car().gearbox.request_mode(ShiftMode::Realistic);
    let start = bench.car().body.pose.position;
    let car = bench.drive(0.0, 0.0, 0.0, 4.0);
    let moved_m = car.body.pose.position - start;
    // The drop in height pays for the speed and the rolling resistance.
    let expected_mps = (2.0 * G_MPS2 * (-moved_m.z - 0.013 * moved_m.length())).sqrt();
    assert!(moved_m.y < -10.0);
    assert_near(car.body.forward_speed_mps(), expected_mps, 0.1);
}

#[test]
fn a_slow_car_turns_on_the_circle_that_its_wheelbase_gives() {
    let mut bench = TestBench::on_flat(VehicleSpec::default());
    bench.car().gearbox.request_gear(2);
    let body = &bench.drive(0.0, 0.0, -0.5, 15.0).body;
    assert_near(
        body.forward_speed_mps() / body.yaw_rate_rad_per_s(),
        2.7 / 17.5_f64.to_radians().tan(),
        0.05,
    );
}

#[test]
fn a_fast_car_corners_at_the_limit_of_its_grip() {
    for grip in [0.4, 1.0] {
        let mut bench = TestBench::on_flat(VehicleSpec {
            grip,
            ..VehicleSpec::default()
        });
        bench.drive(1.0, 0.0, 0.0, 20.0);
        let lateral_g = bench.drive(0.3, 0.0, 1.0, 2.0).gauges.g_force_mps2.x / G_MPS2;
        assert_near(lateral_g, -0.85 * grip, 0.1 * grip);
    }
}

#[test]
fn locked_wheels_stop_a_car_later_than_abs() {
    let stopping_distance_m = |abs| {
        let mut bench = TestBench::on_flat(VehicleSpec {
            abs,
            ..VehicleSpec::default()
        });
        bench.car().gearbox.request_gear(0);
        bench.drive(0.0, 0.0, 0.0, 0.5).body.velocity_mps = DVec3::NEG_Y * 20.0;
        -bench.drive(0.0, 1.0, 0.0, 5.0).pose().position.y
    };
    assert_near(stopping_distance_m(true), 400.0 / (2.0 * G_MPS2), 0.4);
    assert_near(
        stopping_distance_m(false),
        400.0 / (2.0 * 0.85 * G_MPS2),
        0.4,
    );
}

#[test]
fn an_engine_stops_when_the_tank_is_dry() {
    let mut bench = TestBench::on_flat(VehicleSpec {
        fuel_capacity: 0.1,
        ..VehicleSpec::default()
    });
    assert!(bench.drive(1.0, 0.0, 0.0, 5.0).body.forward_speed_mps() > 15.0);
    let car = bench.run(300.0);
    assert_eq!(car.engine.fuel, 0.0);
    assert_eq!(car.engine.rpm, 0.0);
    assert_eq!(car.body.forward_speed_mps(), 0.0);
}

#[test]
fn the_frame_rate_hardly_changes_a_drive() {
    let end_position = |frames_per_s: u32| {
        let mut bench = TestBench::on_flat(VehicleSpec::default());
        bench.drive(0.4, 0.0, 0.05, 0.0);
        bench.run_frames(8 * frames_per_s, 1.0 / f64::from(frames_per_s));
        assert_near(bench.world.time_s(), 8.0, 1e-12);
        bench.car().pose().position
    };
    assert!(end_position(60).length() > 50.0);
    for frames_per_s in [2, 20, 50, 1000] {
        assert_near(
            end_position(frames_per_s).distance(end_position(60)),
            0.0,
            1.0,
        );
    }
}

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

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn nothing_makes_the_state_non_finite(
        spec in specs(),
        actions in prop::collection::vec(extreme_actions(), 1..40),
    ) {
        let ground = Ground::from_anchors(Vec::new());
        let mut bench = TestBench::new(spec, ground, Pose::at(DVec3::ZERO), Placement::OnGround);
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
    fn driving_stays_within_grip_and_uses_fuel(
        spec in specs(),
        actions in prop::collection::vec(driving_actions(), 1..40),
    ) {
        let mut bench = TestBench::on_flat(spec.clone());
        for action in &actions {
            let fuel_before = bench.car().engine.fuel;
            action.apply(&mut bench);
            let car = bench.car();
            let speed_squared = car.body.velocity_mps.length_squared();
            let drag_mps2 = 0.6 * spec.drag_area_m2 * speed_squared / spec.mass_kg;
            // Full braking leaves a tenth of the squared grip for steering, hence the 1.05.
            let limit_mps2 = 1.05 * (spec.grip * G_MPS2 + drag_mps2) + 0.05;
            prop_assert!(car.gauges.g_force_mps2.truncate().length() <= limit_mps2);
            prop_assert!((car.pose().position.z - spec.reference_height_m).abs() < 1e-9);
            prop_assert!((0.0..=fuel_before).contains(&car.engine.fuel));
            prop_assert!((-1..=spec.top_gear()).contains(&car.gearbox.gear));
        }
    }

    #[test]
    fn steering_never_speeds_a_coasting_car_up(
        speed_mps in -15.0..60.0_f64,
        steering_inputs in prop::collection::vec(-1.0..1.0, 1..20),
    ) {
        let mut bench = TestBench::on_flat(VehicleSpec::default());
        bench.car().gearbox.request_gear(0);
        bench.drive(0.0, 0.0, 0.0, 0.5).body.velocity_mps = DVec3::NEG_Y * speed_mps;
        for steering in steering_inputs {
            let car = bench.drive(0.0, 0.0, steering, 0.5);
            prop_assert!(car.body.forward_speed_mps().abs() <= speed_mps.abs());
        }
    }

    #[test]
    fn a_snapshot_goes_on_exactly_like_its_original(
        spec in specs(),
        before in prop::collection::vec(extreme_actions(), 0..15),
        after in prop::collection::vec(extreme_actions(), 1..15),
    ) {
        let mut bench = TestBench::on_flat(spec);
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
