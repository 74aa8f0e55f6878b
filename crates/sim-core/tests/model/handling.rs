//! The ways in which the dynamic car grips, slides, spins and rolls.

use glam::{DQuat, DVec2, DVec3};
use sim_core::vehicle::{EscMode, Physics};
use sim_core::{Drive, Vehicle, VehicleSpec};

use crate::bench::{G_MPS2, TestBench, assert_near, side_slip_deg, terrain};

const REAR_RIGHT: usize = 0;
const REAR_LEFT: usize = 1;
const FRONT_RIGHT: usize = 2;
const FRONT_LEFT: usize = 3;

fn bench_with(change: impl FnOnce(&mut VehicleSpec)) -> TestBench {
    let mut spec = VehicleSpec::default();
    change(&mut spec);
    TestBench::on_flat(Physics::Dynamic, spec)
}

fn loads_n(car: &Vehicle) -> [f64; 4] {
    car.wheels().map(|wheel| wheel.load_n)
}

#[test]
fn the_wheels_share_the_weight_and_braking_moves_it_forwards() {
    let weight_n = 1500.0 * G_MPS2;
    let at_rest_n = loads_n(TestBench::dynamic().run(1.0));
    assert_near(at_rest_n[FRONT_LEFT], 0.26 * weight_n, 1e-6);
    assert_near(at_rest_n[REAR_RIGHT], 0.24 * weight_n, 1e-6);

    let mut bench = TestBench::dynamic().coasting_at(20.0);
    let car = bench.drive(0.0, 0.4, 0.0, 2.0);
    let transfer_n = 1500.0 * car.gauges.g_force_mps2.y * car.spec.cog_height_m() / 2.7 / 2.0;
    assert_near(
        loads_n(car)[FRONT_LEFT] - at_rest_n[FRONT_LEFT],
        transfer_n,
        0.05 * transfer_n,
    );
    assert!(car.pose().forward().z < -0.005, "the nose dives");
}

#[test]
fn a_bend_loads_the_outer_wheels_and_rolls_the_body_on_its_springs() {
    let mut bench = TestBench::dynamic().coasting_at(20.0);
    let car = bench.drive(0.0, 0.0, -0.08, 3.0);
    let lateral_mps2 = car.motion().acceleration_mps2.truncate().length();
    assert!((3.0..6.0).contains(&lateral_mps2));

    let loads_n = loads_n(car);
    let outer_n = loads_n[FRONT_RIGHT] + loads_n[REAR_RIGHT];
    let transfer_n = 1500.0 * lateral_mps2 * car.spec.cog_height_m() / car.spec.track_width_m();
    assert_near(
        outer_n - 1500.0 * G_MPS2 / 2.0,
        transfer_n,
        0.1 * transfer_n,
    );

    let spring_n_per_m = 750.0 * (std::f64::consts::TAU * 1.7).powi(2);
    let roll_rad = 2.0 * transfer_n / spring_n_per_m / car.spec.track_width_m();
    assert_near(car.pose().roll_pitch_yaw()[0], roll_rad, 0.1 * roll_rad);

    let speeds_mps = car.wheels().map(|wheel| wheel.tread_speed_mps);
    let lead_mps = car.body.yaw_rate_rad_per_s() * car.spec.track_width_m();
    assert_near(
        speeds_mps[REAR_RIGHT] - speeds_mps[REAR_LEFT],
        lead_mps,
        0.1 * lead_mps,
    );
}

#[test]
fn too_much_steering_makes_the_car_run_wide_and_not_spin() {
    let mut bench = TestBench::dynamic().coasting_at(25.0);
    bench.drive(0.0, 0.0, 1.0, 0.0);
    assert!(bench.peak_of(2.0, side_slip_deg) < 12.0);
    let body = &bench.car().body;
    let radius_m = body.forward_speed_mps() / body.yaw_rate_rad_per_s().abs();
    assert!(
        radius_m > 25.0,
        "the steering asks for 4 m, and gets {radius_m}"
    );
}

#[test]
fn the_parking_brake_slows_the_rear_wheels_in_proportion_and_locks_them_when_fully_pulled() {
    let after_pull = |input| {
        let mut bench = bench_with(|spec| spec.drag_area_m2 = 0.001).coasting_at(25.0);
        bench.pull_parking_brake(input);
        bench.run(1.5).clone()
    };
    let deceleration_mps2 = |input| after_pull(input).gauges.g_force_mps2.y;
    let rolling_mps2 = deceleration_mps2(0.0);
    let ratio = (deceleration_mps2(0.4) - rolling_mps2) / (deceleration_mps2(0.2) - rolling_mps2);
    assert_near(ratio, 2.0, 0.05);
    assert!(after_pull(0.4).wheels()[REAR_LEFT].tread_speed_mps > 15.0);

    let car = after_pull(1.0);
    let speeds_mps = car.wheels().map(|wheel| wheel.tread_speed_mps);
    assert_eq!([speeds_mps[REAR_LEFT], speeds_mps[REAR_RIGHT]], [0.0, 0.0]);
    assert_near(speeds_mps[FRONT_LEFT], car.body.forward_speed_mps(), 0.1);
}

#[test]
fn a_handbrake_turn_spins_the_car() {
    for esc in [false, true] {
        let mut bench = bench_with(|spec| spec.esc = esc).coasting_at(25.0);
        bench.drive(0.0, 0.0, 1.0, 0.0);
        bench.pull_parking_brake(1.0);
        assert!(bench.peak_of(3.0, side_slip_deg) > 60.0);
    }
}

#[test]
fn locked_front_wheels_do_not_steer_and_anti_lock_brakes_do() {
    let swerve_m = |abs| {
        let mut bench = bench_with(|spec| spec.abs = abs).coasting_at(25.0);
        let car = bench.drive(0.0, 1.0, 0.0, 0.3);
        assert_eq!(car.driving_aids().is_abs_active, abs);
        assert_eq!(car.wheels()[FRONT_LEFT].tread_speed_mps == 0.0, !abs);
        bench.drive(0.0, 1.0, -0.3, 4.0).pose().position.x
    };
    assert!(swerve_m(false).abs() < 0.5);
    assert!(swerve_m(true) > 3.0);
}

#[test]
fn stability_control_catches_the_slide_of_a_throttle_stab_on_ice() {
    let slide_deg = |mode| {
        let mut bench = bench_with(|spec| spec.esc = true)
            .with_ground_model("ICE")
            .coasting_at(12.0);
        bench.car().equipment.esc_mode = mode;
        bench.car().gearbox.request_gear(2);
        bench.drive(1.0, 0.0, 0.12, 0.0);
        bench.peak_of(5.0, side_slip_deg)
    };
    assert!(slide_deg(EscMode::Off) > 60.0);
    assert!(slide_deg(EscMode::Comfort) < 8.0);
    assert!(slide_deg(EscMode::Sport) > slide_deg(EscMode::Comfort));
    assert!(slide_deg(EscMode::Sport) < 20.0);
}

#[test]
fn only_the_driven_wheels_spin_and_traction_control_stops_that() {
    for (drive, spinning) in [(Drive::Rear, REAR_LEFT), (Drive::Front, FRONT_LEFT)] {
        for esc in [false, true] {
            let bench = bench_with(|spec| {
                spec.drive = drive;
                spec.esc = esc;
            });
            let mut bench = bench.with_ground_model("ICE");
            let car = bench.drive(1.0, 0.0, 0.0, 3.0);
            let slips_mps = car.wheels().map(|wheel| wheel.slip_mps.x);
            assert!(slips_mps[(spinning + 2) % 4].abs() < 0.05);
            assert_eq!(slips_mps[spinning] > 5.0, !esc);
            assert_eq!(slips_mps[spinning] < 1.0, esc);
            assert_eq!(car.driving_aids().drive_cut_fraction > 0.3, esc);
        }
    }
}

#[test]
fn a_limited_slip_differential_drives_the_wheel_that_grips() {
    let drive_forces_n = |differential_lock| {
        let mut bench = bench_with(|spec| spec.differential_lock = differential_lock);
        bench.car().damage.is_flat[REAR_LEFT] = true;
        let wheels = bench.drive(1.0, 0.0, 0.0, 1.5).wheels();
        assert!(wheels[REAR_LEFT].tread_speed_mps > wheels[REAR_RIGHT].tread_speed_mps);
        [REAR_LEFT, REAR_RIGHT].map(|wheel| wheels[wheel].drive_force_n)
    };
    let [flat_n, whole_n] = drive_forces_n(0.0);
    assert_eq!(flat_n, whole_n);
    let [flat_n, whole_n] = drive_forces_n(0.5);
    assert!(whole_n > 1.3 * flat_n);
}

#[test]
fn a_tall_vehicle_rolls_over_in_a_bend_and_stays_there() {
    let mut bench = bench_with(|spec| {
        spec.height_m = 2.6;
        spec.cog_height_m = Some(1.1);
    })
    .coasting_at(25.0);
    let at_rest = bench.drive(0.0, 0.0, 0.5, 15.0).pose();
    assert!(at_rest.up().z < 0.1);
    assert_eq!(bench.drive(1.0, 0.0, 0.0, 5.0).pose(), at_rest);
    assert!(bench.car().damage.total_energy_j() > 0.0);
}

#[test]
fn a_vehicle_whose_file_gives_no_centre_of_gravity_slides_before_it_tips() {
    // Each row is a length, a width, a height, a wheelbase and a grip: a kart, and a van.
    for [length_m, width_m, height_m, wheelbase_m, grip] in
        [[1.8, 1.3, 1.45, 1.1, 1.4], [5.0, 2.0, 2.6, 3.0, 1.0]]
    {
        for (throttle, brake, steering) in [(1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 0.4)] {
            let spec = VehicleSpec {
                mass_kg: 100.0 * length_m * length_m,
                length_m,
                width_m,
                height_m,
                wheelbase_m,
                grip,
                ..VehicleSpec::default()
            };
            let speed_mps = 20.0 * (1.0 - throttle);
            let mut bench = TestBench::on_flat(Physics::Dynamic, spec).coasting_at(speed_mps);
            bench.car().gearbox.request_gear(2);
            bench.drive(throttle, brake, steering, 0.0);
            assert!(bench.peak_of(4.0, |car| car.pose().up().z.acos().to_degrees()) < 12.0);
        }
    }
}

#[test]
fn a_car_flies_off_a_ramp_as_a_thrown_stone_does() {
    let mut bench = bench_with(|spec| spec.drag_area_m2 = 0.001).coasting_at(20.0);
    let size_m = DVec3::new(6.0, 24.0, 0.2);
    bench.add_box(
        DVec3::new(0.0, -20.0, -0.1),
        size_m,
        DQuat::from_rotation_x(-0.2),
    );
    let is_airborne = |car: &Vehicle| loads_n(car) == [0.0; 4];
    while !is_airborne(bench.car()) || bench.car().pose().position.y > -30.0 {
        assert!(bench.world.time_s() < 5.0, "the car never leaves the ramp");
        bench.run(0.05);
    }
    let take_off = bench.car().body.clone();
    assert!(take_off.velocity_mps.z > 2.0);
    let peak_m = bench.peak_of(0.6, |car| car.body.pose.position.z);
    let rise_m = take_off.velocity_mps.z.powi(2) / (2.0 * G_MPS2);
    assert_near(peak_m, take_off.pose.position.z + rise_m, 0.02);
    assert_near(bench.run(4.0).pose().up().z, 1.0, 0.01);
}

#[test]
fn a_kerb_stops_a_crawling_car_and_lets_a_faster_one_up() {
    for (speed_mps, height_m) in [(1.0, 0.2), (5.0, 0.35)] {
        let mut bench = TestBench::dynamic().coasting_at(speed_mps);
        bench.add_wall(-2.5, 100.0, 0.15);
        assert_near(bench.run(8.0).pose().position.z, height_m, 0.01);
    }
}

#[test]
fn a_car_cannot_climb_an_icy_hill() {
    for (surface, gets_up) in [("ASPHALT", true), ("ICE", false)] {
        let ground = terrain(|point: DVec2| -0.25 * point.y);
        let bench = TestBench::on(Physics::Dynamic, VehicleSpec::default(), ground);
        let mut bench = bench.with_ground_model(surface);
        assert_eq!(
            bench.drive(1.0, 0.0, 0.0, 5.0).pose().position.y < -1.0,
            gets_up
        );
    }
}
