//! The vehicle model against mechanics, and its invariants under random driving.

use std::sync::Arc;

use glam::{DQuat, DVec2, DVec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sim_core::vehicle::{Identity, InputChange, ShiftMode};
use sim_core::{
    Drive, Fuel, GearboxKind, Ground, Placement, Pose, Vehicle, VehicleId, VehicleSpec, World,
};

const FRAME_S: f64 = 1.0 / 60.0;
const G_MPS2: f64 = 9.807;

#[derive(Clone, PartialEq, Debug)]
struct Rig(World, VehicleId);

impl Rig {
    fn new(spec: VehicleSpec, ground: Ground, pose: Pose, placement: Placement) -> Self {
        let mut world = World::new(Arc::new(ground.into()));
        let id = world.spawn(Identity::default(), Arc::new(spec), pose, placement);
        Self(world, id)
    }

    fn on_flat(spec: VehicleSpec) -> Self {
        Self::new(
            spec,
            Ground::flat(0.0),
            Pose::at(DVec3::ZERO),
            Placement::OnGround,
        )
    }

    /// On a hill that falls towards -Y, facing down it.
    fn on_hill() -> Self {
        let ground = Ground::through(vec![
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
        self.0.vehicle_mut(self.1).unwrap()
    }

    fn run(&mut self, seconds: f64) -> &mut Vehicle {
        (0..(seconds / FRAME_S).round() as u32).for_each(|_| self.0.run_frame(FRAME_S));
        self.car()
    }

    fn drive(&mut self, throttle: f64, brake: f64, steering: f64, seconds: f64) -> &mut Vehicle {
        let [throttle, brake, steering, parking_brake] = [throttle, brake, steering, 0.0].map(Some);
        self.car().controls.command(InputChange {
            throttle,
            brake,
            steering,
            parking_brake,
            clutch: None,
        });
        self.run(seconds)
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
    let mut rig = Rig::new(
        VehicleSpec::default(),
        Ground::flat(0.0),
        pose,
        Placement::Exact,
    );
    let car = rig.run(1.0);
    assert_near(car.pose().position.z, 32.0 - G_MPS2 / 2.0, 0.1);
    assert_near(car.velocity_mps().z, -G_MPS2, 0.02);
    let car = rig.run(4.0);
    assert_near(car.pose().position.z, 0.2, 1e-9);
    assert_near(car.pose().up().z, 1.0, 1e-9);
}

#[test]
fn a_buried_car_comes_up() {
    for depth_m in [0.0, 1.0, 30.0] {
        let mut rig = Rig::new(
            VehicleSpec::default(),
            Ground::flat(depth_m),
            Pose::at(DVec3::ZERO),
            Placement::Exact,
        );
        assert!(rig.run(0.2).pose().position.z < 0.1);
        assert_near(rig.run(3.0).pose().position.z, depth_m + 0.2, 1e-9);
    }
}

#[test]
fn a_car_parked_on_a_slope_tilts_with_it_and_stays_put() {
    let mut rig = Rig::on_hill();
    let start = rig.car().pose();
    assert_near(start.forward().z, -0.2 / 1.04_f64.sqrt(), 0.002);
    let car = rig.run(60.0);
    assert_near(car.pose().position.distance(start.position), 0.0, 1e-5);
    assert_near(car.gauges.g_force_mps2.truncate().length(), 0.0, 1e-9);
    assert_near(car.gauges.g_force_mps2.z, -G_MPS2 * start.up().z, 1e-4);
}

#[test]
fn a_car_in_neutral_rolls_down_a_slope() {
    let mut rig = Rig::on_hill();
    rig.car().gearbox.request_mode(ShiftMode::Realistic);
    let start_m = rig.car().body.pose.position;
    let car = rig.drive(0.0, 0.0, 0.0, 4.0);
    let moved_m = car.body.pose.position - start_m;
    // The drop in height pays for the speed and the rolling resistance.
    let expected_mps = (2.0 * G_MPS2 * (-moved_m.z - 0.013 * moved_m.length())).sqrt();
    assert!(moved_m.y < -10.0);
    assert_near(car.body.forward_speed_mps(), expected_mps, 0.1);
}

#[test]
fn a_slow_car_turns_on_the_circle_that_its_wheelbase_gives() {
    let mut rig = Rig::on_flat(VehicleSpec::default());
    rig.car().gearbox.request_gear(2);
    let body = &rig.drive(0.0, 0.0, -0.5, 15.0).body;
    assert_near(
        body.forward_speed_mps() / body.yaw_rate_rad_per_s,
        2.7 / 17.5_f64.to_radians().tan(),
        0.05,
    );
}

#[test]
fn a_fast_car_corners_at_the_limit_of_its_grip() {
    for grip in [0.4, 1.0] {
        let mut rig = Rig::on_flat(VehicleSpec {
            grip,
            ..VehicleSpec::default()
        });
        rig.drive(1.0, 0.0, 0.0, 20.0);
        let lateral_g = rig.drive(0.3, 0.0, 1.0, 2.0).gauges.g_force_mps2.x / G_MPS2;
        assert_near(lateral_g, -0.85 * grip, 0.1 * grip);
    }
}

#[test]
fn locked_wheels_stop_a_car_later_than_abs() {
    let stopping_m = |abs| {
        let mut rig = Rig::on_flat(VehicleSpec {
            abs,
            ..VehicleSpec::default()
        });
        rig.car().gearbox.request_gear(0);
        rig.drive(0.0, 0.0, 0.0, 0.5).body.velocity_mps = DVec3::NEG_Y * 20.0;
        -rig.drive(0.0, 1.0, 0.0, 5.0).pose().position.y
    };
    assert_near(stopping_m(true), 400.0 / (2.0 * G_MPS2), 0.4);
    assert_near(stopping_m(false), 400.0 / (2.0 * 0.85 * G_MPS2), 0.4);
}

#[test]
fn an_engine_stops_when_the_tank_is_dry() {
    let mut rig = Rig::on_flat(VehicleSpec {
        fuel_capacity: 0.1,
        ..VehicleSpec::default()
    });
    assert!(rig.drive(1.0, 0.0, 0.0, 5.0).body.forward_speed_mps() > 15.0);
    let car = rig.run(300.0);
    assert_eq!(
        (
            car.engine.fuel,
            car.engine.rpm,
            car.body.forward_speed_mps()
        ),
        (0.0, 0.0, 0.0)
    );
}

#[test]
fn the_frame_rate_hardly_changes_a_drive() {
    let end_m = |frames_per_s: u32| {
        let mut rig = Rig::on_flat(VehicleSpec::default());
        rig.drive(0.4, 0.0, 0.05, 0.0);
        (0..8 * frames_per_s).for_each(|_| rig.0.run_frame(1.0 / f64::from(frames_per_s)));
        assert_near(rig.0.time_s(), 8.0, 1e-12);
        rig.car().pose().position
    };
    assert!(end_m(60).length() > 50.0);
    for frames_per_s in [2, 20, 50, 1000] {
        assert_near(end_m(frames_per_s).distance(end_m(60)), 0.0, 1.0);
    }
}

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
    fn apply(&self, rig: &mut Rig) {
        match *self {
            Self::Control(change) => rig.car().controls.command(change),
            Self::Gear(number) => rig.car().gearbox.request_gear(number),
            Self::Arcade => rig.car().gearbox.request_mode(ShiftMode::Arcade),
            Self::Run { frames, frame_s } => (0..frames).for_each(|_| rig.0.run_frame(frame_s)),
            Self::Push {
                speed_mps,
                duration_s,
            } => rig.car().push_to_speed(speed_mps, duration_s),
            Self::Teleport { pose, reset } => rig.0.teleport(rig.1, pose, Placement::Exact, reset),
            Self::Gravity(gravity_mps2) => rig.0.gravity_mps2 = gravity_mps2,
        }
    }
}

fn driving() -> impl Strategy<Value = Action> {
    let input = || prop::option::of(prop_oneof![Just(0.0), Just(1.0), -2.0..2.0]);
    prop_oneof![
        3 => [input(), input(), input(), input(), input()].prop_map(|[steering, throttle, brake, parking_brake, clutch]| {
            Action::Control(InputChange { steering, throttle, brake, parking_brake, clutch })
        }),
        1 => prop_oneof![-2..9_i64, any::<i64>()].prop_map(Action::Gear),
        1 => Just(Action::Arcade),
        4 => (1..120_u32, prop::sample::select(vec![1e-4, FRAME_S, 0.05, 0.25]))
            .prop_map(|(frames, frame_s)| Action::Run { frames, frame_s }),
    ]
}

fn points(extent_m: f64) -> impl Strategy<Value = DVec3> {
    [
        -extent_m..extent_m,
        -extent_m..extent_m,
        -extent_m / 10.0..extent_m / 10.0,
    ]
    .prop_map_into()
}

fn abuse() -> impl Strategy<Value = Action> {
    let pose =
        (prop_oneof![points(300.0), points(1e7)], points(4.0)).prop_map(|(position, turn)| Pose {
            position,
            rotation: DQuat::from_scaled_axis(turn),
        });
    prop_oneof![
        6 => driving(),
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
        .prop_map(|(gearbox, drive, abs, electric, mass_kg, grip)| {
            let (fuel, idle_rpm) = if electric {
                (Fuel::Electric, 0.0)
            } else {
                (Fuel::Petrol, 800.0)
            };
            VehicleSpec {
                gearbox,
                drive,
                abs,
                fuel,
                idle_rpm,
                mass_kg,
                grip,
                ..VehicleSpec::default()
            }
        })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn nothing_makes_the_state_non_finite(spec in specs(), actions in prop::collection::vec(abuse(), 1..40)) {
        let mut rig = Rig::new(spec, Ground::through(Vec::new()), Pose::at(DVec3::ZERO), Placement::OnGround);
        for action in &actions {
            let before_s = rig.0.time_s();
            action.apply(&mut rig);
            let state = format!("{:?}", rig.0);
            prop_assert!(!state.contains("NaN") && !state.contains("inf"), "{state}");
            prop_assert!(rig.car().pose().rotation.is_normalized());
            prop_assert!(rig.0.time_s() >= before_s);
        }
    }

    #[test]
    fn driving_stays_within_grip_and_uses_fuel(spec in specs(), actions in prop::collection::vec(driving(), 1..40)) {
        let mut rig = Rig::on_flat(spec.clone());
        for action in &actions {
            let fuel = rig.car().engine.fuel;
            action.apply(&mut rig);
            let car = rig.car();
            let drag_mps2 = 0.6 * spec.drag_area_m2 * car.body.velocity_mps.length_squared() / spec.mass_kg;
            // Full braking leaves a tenth of the squared grip for steering, hence the 1.05.
            prop_assert!(car.gauges.g_force_mps2.truncate().length() <= 1.05 * (spec.grip * G_MPS2 + drag_mps2) + 0.05);
            prop_assert!((car.pose().position.z - spec.reference_height_m).abs() < 1e-9);
            prop_assert!((0.0..=fuel).contains(&car.engine.fuel));
            prop_assert!((-1..=spec.top_gear()).contains(&car.gearbox.gear));
        }
    }

    #[test]
    fn steering_never_speeds_a_coasting_car_up(speed_mps in -15.0..60.0_f64, turns in prop::collection::vec(-1.0..1.0, 1..20)) {
        let mut rig = Rig::on_flat(VehicleSpec::default());
        rig.car().gearbox.request_gear(0);
        rig.drive(0.0, 0.0, 0.0, 0.5).body.velocity_mps = DVec3::NEG_Y * speed_mps;
        for steering in turns {
            prop_assert!(rig.drive(0.0, 0.0, steering, 0.5).body.forward_speed_mps().abs() <= speed_mps.abs());
        }
    }

    #[test]
    fn a_snapshot_goes_on_exactly_like_its_original(
        spec in specs(), before in prop::collection::vec(abuse(), 0..15), after in prop::collection::vec(abuse(), 1..15),
    ) {
        let mut rig = Rig::on_flat(spec);
        before.iter().for_each(|action| action.apply(&mut rig));
        let mut snapshot = rig.clone();
        after.iter().for_each(|action| action.apply(&mut rig));
        after.iter().for_each(|action| action.apply(&mut snapshot));
        prop_assert_eq!(rig, snapshot);
    }

    #[test]
    fn an_anchor_moves_neither_earlier_anchors_nor_the_ground_near_a_vehicle(
        own in points(500.0), offered in prop::collection::vec(points(500.0), 1..20), vehicle in points(500.0),
    ) {
        let mut ground = Ground::through(vec![own]);
        let mut held = vec![own];
        let near_vehicle = vehicle.truncate() + DVec2::new(12.0, -12.0);
        for point in offered {
            let is_far = held.iter().chain([&vehicle]).all(|other| other.truncate().distance(point.truncate()) > 50.0);
            let before = ground.clone();
            ground.add_anchor(point, [vehicle.truncate()].into_iter());
            if is_far {
                held.push(point);
            } else {
                prop_assert_eq!(&ground, &before);
            }
            prop_assert_eq!(ground.height_m(near_vehicle), own.z);
            prop_assert!(held.iter().all(|anchor| (ground.height_m(anchor.truncate()) - anchor.z).abs() < 1e-6));
        }
    }
}
