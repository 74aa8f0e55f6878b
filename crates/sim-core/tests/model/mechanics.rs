//! Motions whose results follow from simple mechanics, and that both models have to get right.

use glam::{DQuat, DVec3};
use sim_core::vehicle::{Physics, ShiftMode};
use sim_core::{Ground, Placement, Pose, VehicleSpec};

use crate::bench::{BOTH_MODELS, G_MPS2, TestBench, assert_near, terrain};

/// A car that faces down a slope of 20 %.
fn on_hill(physics: Physics) -> TestBench {
    TestBench::on(
        physics,
        VehicleSpec::default(),
        terrain(|point| 0.2 * point.y),
    )
}

fn dropped(physics: Physics, rotation: DQuat, height_m: f64) -> TestBench {
    let position = DVec3::Z * height_m;
    let pose = Pose { position, rotation };
    TestBench::new(
        physics,
        VehicleSpec::default(),
        Ground::flat(0.0),
        pose,
        Placement::Exact,
    )
}

#[test]
fn a_dropped_car_falls_freely_and_comes_to_rest_on_its_wheels() {
    for physics in BOTH_MODELS {
        let mut bench = dropped(physics, DQuat::IDENTITY, 32.0);
        let car = bench.run(1.0);
        assert_near(car.pose().position.z, 32.0 - G_MPS2 / 2.0, 0.1);
        assert_near(car.velocity_mps().z, -G_MPS2, 0.02);
        let car = bench.run(10.0);
        assert_near(car.pose().position.z, 0.2, 1e-4);
        assert_near(car.pose().up().z, 1.0, 1e-6);
        assert_eq!(car.velocity_mps(), DVec3::ZERO);
    }
}

#[test]
fn a_landing_does_the_damage_of_the_drop_beyond_what_the_suspension_takes() {
    for physics in BOTH_MODELS {
        let damage_j = |drop_m: f64| {
            let mut bench = dropped(physics, DQuat::IDENTITY, 0.2 + drop_m);
            bench.run(6.0).damage.total_energy_j()
        };
        assert_eq!(damage_j(0.7), 0.0);
        for drop_m in [3.0, 6.0, 20.0] {
            let expected_j = 1500.0 * G_MPS2 * (drop_m - 0.8);
            assert_near(damage_j(drop_m), expected_j, 0.2 * expected_j);
        }
    }
}

#[test]
fn only_a_kinematic_car_turns_from_its_roof_onto_its_wheels() {
    let upside_down = DQuat::from_rotation_y(3.0);
    let mut kinematic = dropped(Physics::Kinematic, upside_down, 2.0);
    assert_near(kinematic.run(5.0).pose().up().z, 1.0, 1e-9);

    let mut dynamic = dropped(Physics::Dynamic, upside_down, 2.0);
    let at_rest = dynamic.run(5.0).pose();
    assert_near(at_rest.up().z, -1.0, 1e-4);
    assert_near(at_rest.position.z, 1.45 - 0.2, 0.005);
    let car = dynamic.drive(1.0, 0.0, 1.0, 10.0);
    assert_eq!(car.pose(), at_rest);
    assert!(car.wheels().iter().all(|wheel| wheel.load_n == 0.0));
    assert!(car.wheels()[0].tread_speed_mps > 10.0);
}

#[test]
fn a_buried_car_comes_up() {
    for physics in BOTH_MODELS {
        for depth_m in [0.0, 1.0, 30.0] {
            let ground = Ground::flat(depth_m);
            let pose = Pose::at(DVec3::ZERO);
            let mut bench = TestBench::new(
                physics,
                VehicleSpec::default(),
                ground,
                pose,
                Placement::Exact,
            );
            assert!(bench.run(0.2).pose().position.z < 0.1);
            assert_near(bench.run(3.0).pose().position.z, depth_m + 0.2, 1e-9);
        }
    }
}

#[test]
fn a_car_parked_on_a_slope_tilts_with_it_and_feels_no_acceleration() {
    for physics in BOTH_MODELS {
        let mut bench = on_hill(physics);
        let start = bench.car().pose();
        assert_near(start.forward().z, -0.2 / 1.04_f64.sqrt(), 0.002);
        let car = bench.run(10.0);
        assert_near(car.gauges.g_force_mps2.truncate().length(), 0.0, 1e-9);
        assert_near(car.gauges.g_force_mps2.z, -G_MPS2 * car.pose().up().z, 1e-9);
    }
}

#[test]
fn a_car_in_neutral_rolls_down_a_slope() {
    for physics in BOTH_MODELS {
        let mut bench = on_hill(physics);
        bench.car().gearbox.request_mode(ShiftMode::Realistic);
        let start = bench.car().body.pose.position;
        let car = bench.drive(0.0, 0.0, 0.0, 4.0);
        let moved_m = car.body.pose.position - start;
        // The drop in height pays for the speed, the rolling resistance and, in the dynamic model,
        // the spin of the wheels.
        let inertia = if physics == Physics::Dynamic {
            1.03
        } else {
            1.0
        };
        let work_j_per_kg = G_MPS2 * (-moved_m.z - 0.013 * moved_m.length());
        assert!(moved_m.y < -10.0);
        assert_near(
            car.body.forward_speed_mps(),
            (2.0 * work_j_per_kg / inertia).sqrt(),
            0.1,
        );
    }
}

#[test]
fn a_slow_car_turns_on_the_circle_that_its_wheelbase_gives() {
    for physics in BOTH_MODELS {
        let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
        bench.car().gearbox.request_gear(2);
        let body = &bench.drive(0.0, 0.0, -0.5, 15.0).body;
        assert_near(
            body.forward_speed_mps() / body.yaw_rate_rad_per_s(),
            2.7 / 17.5_f64.to_radians().tan(),
            0.05,
        );
    }
}

#[test]
fn a_fast_car_corners_at_the_limit_of_its_grip() {
    for physics in BOTH_MODELS {
        for grip in [0.4, 1.0] {
            let spec = VehicleSpec {
                grip,
                ..VehicleSpec::default()
            };
            let mut bench = TestBench::on_flat(physics, spec).coasting_at(30.0);
            bench.drive(0.0, 0.0, 0.3, 0.0);
            let lateral_g = bench.peak_of(2.0, |car| -car.gauges.g_force_mps2.x) / G_MPS2;
            assert_near(lateral_g, 0.9 * grip, 0.1 * grip);
        }
    }
}

#[test]
fn the_surface_and_the_anti_lock_brakes_decide_the_stopping_distance() {
    // Each row is a surface, its static friction, and its sliding friction.
    let surfaces = [
        ("ASPHALT", 1.0, 0.85),
        ("ASPHALT_WET", 0.8, 0.85 * 0.5 / 0.68),
        ("GRASS", 0.7, 0.7),
        ("ICE", 0.4, 0.85 * 0.2 / 0.68),
    ];
    for physics in BOTH_MODELS {
        for (name, static_grip, sliding_grip) in surfaces {
            for (abs, grip) in [(true, static_grip), (false, sliding_grip)] {
                let spec = VehicleSpec {
                    abs,
                    drag_area_m2: 0.001,
                    ..VehicleSpec::default()
                };
                let bench = TestBench::on_flat(physics, spec).with_ground_model(name);
                let mut bench = bench.coasting_at(20.0);
                let distance_m = -bench.drive(0.0, 1.0, 0.0, 10.0).pose().position.y;
                let expected_m = 400.0 / (2.0 * grip * G_MPS2);
                println!("{physics:?} on {name}, ABS {abs}");
                assert_near(distance_m, expected_m, 0.05 * expected_m);
            }
        }
    }
}

#[test]
fn an_engine_stops_when_the_tank_is_dry() {
    for physics in BOTH_MODELS {
        let spec = VehicleSpec {
            fuel_capacity: 0.1,
            ..VehicleSpec::default()
        };
        let mut bench = TestBench::on_flat(physics, spec);
        assert!(bench.drive(1.0, 0.0, 0.0, 5.0).body.forward_speed_mps() > 15.0);
        let car = bench.run(300.0);
        assert_eq!(car.engine.fuel, 0.0);
        assert_eq!(car.engine.rpm, 0.0);
        assert_eq!(car.body.forward_speed_mps(), 0.0);
    }
}

#[test]
fn the_frame_rate_hardly_changes_a_drive() {
    for physics in BOTH_MODELS {
        let end_position = |frames_per_s: u32| {
            let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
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
}
