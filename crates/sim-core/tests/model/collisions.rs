//! Vehicles against walls, slopes and each other.

use glam::{DQuat, DVec2, DVec3};
use proptest::prelude::*;
use sim_core::vehicle::{DamageSide, Physics};
use sim_core::{Drive, Vehicle, VehicleSpec};

use crate::bench::{
    BOTH_MODELS, FRAME_S, TestBench, any_frame_s, any_physics, assert_near, seeded, terrain,
};

fn cone() -> VehicleSpec {
    VehicleSpec {
        drive: Drive::None,
        mass_kg: 4.0,
        length_m: 0.4,
        width_m: 0.4,
        height_m: 0.7,
        wheelbase_m: 0.4,
        reference_height_m: 0.0,
        drag_area_m2: 0.001,
        ..VehicleSpec::default()
    }
}

fn coasting(physics: Physics, speed_mps: f64) -> TestBench {
    TestBench::on_flat(physics, VehicleSpec::default()).coasting_at(speed_mps)
}

/// How deep the boxes of two upright vehicles are in each other, seen from above.
fn overlap_m(first: &Vehicle, second: &Vehicle) -> f64 {
    let span_m = |vehicle: &Vehicle, axis: DVec2| {
        let along_m = vehicle.corners().map(|corner| corner.truncate().dot(axis));
        (
            along_m.into_iter().fold(f64::MAX, f64::min),
            along_m.into_iter().fold(f64::MIN, f64::max),
        )
    };
    let headings = [first, second].map(|vehicle| vehicle.pose().heading());
    let axes = headings
        .into_iter()
        .flat_map(|heading| [heading, heading.perp()]);
    axes.map(|axis| {
        let (first_min_m, first_max_m) = span_m(first, axis);
        let (second_min_m, second_max_m) = span_m(second, axis);
        (first_max_m - second_min_m).min(second_max_m - first_min_m)
    })
    .fold(f64::MAX, f64::min)
}

#[test]
fn a_wall_takes_the_energy_of_a_crash_and_a_hard_one_wrecks_the_engine_and_the_front_wheels() {
    for physics in BOTH_MODELS {
        for (speed_mps, is_wrecked) in [(10.0, false), (30.0, true)] {
            let mut bench = coasting(physics, speed_mps);
            bench.add_wall(-3.0, 1.0, 3.0);
            let car = bench.run(3.0);
            let energy_j = 0.5 * 1500.0 * speed_mps * speed_mps;
            assert_near(
                car.damage.side_energy_j(DamageSide::Front),
                energy_j,
                0.05 * energy_j,
            );
            assert_eq!(car.damage.side_energy_j(DamageSide::Rear), 0.0);
            assert_eq!(car.engine.is_running(&car.spec), !is_wrecked);
            assert_eq!(
                car.damage.is_wheel_broken,
                [false, false, is_wrecked, is_wrecked]
            );
            assert_near(car.pose().heading().x, 0.0, 0.02);
        }
    }
}

#[test]
fn a_square_crash_rebounds_straight_back_wherever_in_a_step_it_falls() {
    let mut braking = coasting(Physics::Dynamic, 45.0);
    let start_m = braking.drive(0.0, 1.0, 0.0, 0.5).pose().position.y;
    for centimetres in 0..70 {
        let mut bench = braking.clone();
        bench.add_wall(start_m - 3.0 - 0.01 * f64::from(centimetres), 1.0, 3.0);
        let car = bench.run(0.05);
        assert!(car.body.forward_speed_mps() < -2.0);
        assert!(car.body.velocity_mps.z.abs() < 2.0);
        assert_eq!(
            bench.run(1.0).damage.is_wheel_broken,
            [false, false, true, true]
        );
    }
}

#[test]
fn a_post_at_one_corner_turns_the_car_and_breaks_only_the_wheel_there() {
    for physics in BOTH_MODELS {
        let mut bench = coasting(physics, 25.0);
        bench.add_box(
            DVec3::new(0.9, -5.0, 1.0),
            DVec3::new(0.2, 0.2, 2.0),
            DQuat::IDENTITY,
        );
        assert!(bench.peak_of(0.5, |car| car.body.yaw_rate_rad_per_s()) > 2.0);
        assert_eq!(
            bench.car().damage.is_wheel_broken,
            [false, false, false, true]
        );
    }
}

#[test]
fn a_crash_between_cars_keeps_their_momentum() {
    for physics in BOTH_MODELS {
        let mut bench = coasting(physics, 20.0);
        let heavy = VehicleSpec {
            mass_kg: 3000.0,
            ..VehicleSpec::default()
        };
        let other = bench.add_vehicle(heavy, DVec2::new(0.0, -5.0), DVec2::NEG_Y);
        while bench.run(FRAME_S).damage.total_energy_j() == 0.0 {
            assert!(bench.world.time_s() < 2.0, "the cars never meet");
        }
        let own_mps = bench.car().body.forward_speed_mps();
        let other_mps = bench.vehicle(other).body.forward_speed_mps();
        assert_near(1500.0 * own_mps + 3000.0 * other_mps, 1500.0 * 20.0, 400.0);
        assert_near(other_mps - own_mps, 0.15 * 20.0, 0.3);
    }
}

#[test]
fn a_car_passes_under_the_high_end_of_a_tilted_slab_and_hits_the_low_end() {
    for physics in BOTH_MODELS {
        for (slab_x_m, passes) in [(-5.0, true), (8.0, false)] {
            let mut bench = coasting(physics, 10.0);
            // The slab rises towards +X, from the ground at one end to 6 m at the other.
            let size_m = DVec3::new(20.0, 2.0, 0.2);
            bench.add_box(
                DVec3::new(slab_x_m, -10.0, 3.0),
                size_m,
                DQuat::from_rotation_y(-0.3),
            );
            assert_eq!(bench.run(2.0).damage.total_energy_j() == 0.0, passes);
        }
    }
}

#[test]
fn a_car_scrapes_along_a_wall_of_blocks_without_catching_on_their_joints() {
    for physics in BOTH_MODELS {
        let mut bench = coasting(physics, 25.0);
        for block in 0..60 {
            let centre = DVec3::new(1.6, -2.0 * f64::from(block), 1.0);
            bench.add_box(centre, DVec3::new(1.0, 2.0, 2.0), DQuat::IDENTITY);
        }
        let car = bench.drive(0.0, 0.0, -0.03, 3.0);
        assert_near(car.pose().position.x, 1.1 - 0.95, 0.05);
        assert!(car.body.forward_speed_mps() > 20.0);
    }
}

#[test]
fn a_cliff_is_a_wall() {
    for physics in BOTH_MODELS {
        for speed_mps in [5.0, 30.0] {
            let ground = terrain(|point| if point.y < -21.0 { 30.0 } else { 0.0 });
            let mut bench =
                TestBench::on(physics, VehicleSpec::default(), ground).coasting_at(speed_mps);
            bench.car().gearbox.request_gear(2);
            bench.drive(0.5, 0.0, 0.0, 0.0);
            assert!(bench.peak_of(10.0, |car| car.pose().position.z) < 2.5);
            assert!(bench.car().pose().position.y > -20.0);
            assert!(
                bench.car().damage.side_energy_j(DamageSide::Front)
                    > 750.0 * speed_mps * speed_mps / 2.0
            );
        }
    }
}

#[test]
fn four_cars_in_an_alley_that_is_almost_wide_enough_for_two_part_lengthways() {
    for physics in BOTH_MODELS {
        let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
        for x_m in [-3.762, 3.762] {
            bench.add_box(
                DVec3::new(x_m, 0.0, 3.0),
                DVec3::new(4.0, 100.0, 6.0),
                DQuat::IDENTITY,
            );
        }
        for (x_m, y_m, heading) in [
            (0.524, 0.937, -1.0),
            (0.0, -1.39, 1.0),
            (-0.082, 0.986, 1.0),
        ] {
            bench.add_vehicle(
                VehicleSpec::default(),
                DVec2::new(x_m, y_m),
                DVec2::Y * heading,
            );
        }
        bench.run_at(15.0, 0.004);
        let mut middles_m: Vec<_> = bench
            .world
            .vehicles()
            .map(|(_, car)| car.motion().pose.position.y)
            .collect();
        middles_m.sort_by(f64::total_cmp);
        assert!(middles_m.is_sorted_by(|first, second| second - first > 4.57));
    }
}

#[test]
fn two_cars_on_the_very_same_spot_part() {
    for physics in BOTH_MODELS {
        for (is_in_alley, frame_s) in [(false, FRAME_S), (true, FRAME_S), (true, 0.05)] {
            let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
            for x_m in [-3.1, 3.1].into_iter().filter(|_| is_in_alley) {
                bench.add_box(
                    DVec3::new(x_m, 0.0, 3.0),
                    DVec3::new(4.0, 100.0, 6.0),
                    DQuat::IDENTITY,
                );
            }
            for heading in [DVec2::Y, DVec2::NEG_Y] {
                let mut bench = bench.clone();
                let other = bench.add_vehicle(VehicleSpec::default(), DVec2::ZERO, heading);
                let car = bench.run_at(10.0, frame_s).clone();
                let other = bench.vehicle(other);
                assert!(overlap_m(&car, other) < 0.03);
            }
        }
    }
}

#[test]
fn a_cone_that_is_rammed_against_a_thin_wall_stays_in_front_of_it() {
    let mut bench = coasting(Physics::Dynamic, 0.0);
    bench.add_wall(-12.0, 0.01, 1000.0);
    for turn in 0..30 {
        let mut bench = bench.clone();
        let heading = DVec2::from_angle(0.1 * f64::from(turn));
        let prop = bench.add_vehicle(cone(), DVec2::new(-0.6, -11.7), heading);
        bench.car().body.velocity_mps = DVec3::new(-45.0, -670.0, 0.0);
        bench.run_at(1.0, 0.25);
        assert!(bench.vehicle(prop).body.pose.position.y > -12.0);
    }
}

#[test]
fn a_sleeping_prop_falls_when_the_box_under_it_goes() {
    let mut bench = TestBench::dynamic();
    let box_id = bench.world.scene().next_id();
    bench.add_box(
        DVec3::new(10.0, 0.0, 0.25),
        DVec3::new(2.0, 2.0, 0.5),
        DQuat::IDENTITY,
    );
    let prop = bench.add_vehicle(cone(), DVec2::new(10.0, 0.0), DVec2::Y);
    bench.run(3.0);
    assert_near(bench.vehicle(prop).pose().position.z, 0.5, 0.002);
    bench.world.scene_mut().remove_object(box_id);
    bench.run(3.0);
    assert_near(bench.vehicle(prop).pose().position.z, 0.0, 0.002);
}

#[test]
fn a_car_pushes_a_cone_away_from_a_standstill() {
    for physics in BOTH_MODELS {
        let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
        let prop = bench.add_vehicle(cone(), DVec2::new(0.0, -2.28), DVec2::Y);
        bench.run(2.0);
        assert!(bench.drive(0.3, 0.0, 0.0, 3.0).pose().position.y < -5.0);
        assert!(bench.vehicle(prop).pose().position.y < -5.0);
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn nothing_passes_through_a_thin_wall(
        physics in any_physics(),
        frame_s in any_frame_s(),
        speed_mps in prop_oneof![1.0..100.0_f64, 100.0..1000.0],
        bearing_rad in -1.2..1.2_f64,
        spin_rad_per_s in -5.0..5.0,
        obstacle in prop::option::of((any::<bool>(), -1.5..1.5_f64, -3.2..3.2)),
    ) {
        let mut bench = coasting(physics, 0.0);
        bench.add_wall(-12.0, 0.01, 1000.0);
        let direction = DVec2::NEG_Y.rotate(DVec2::from_angle(bearing_rad));
        // The car may shove a cone or another car into the wall.
        if let Some((is_cone, aside_m, heading_rad)) = obstacle {
            let (spec, gap_m) = if is_cone { (cone(), 0.3) } else { (VehicleSpec::default(), 2.8) };
            let place = direction * (12.0 - gap_m) / -direction.y + DVec2::X * aside_m;
            bench.add_vehicle(spec, place, DVec2::from_angle(heading_rad));
        }
        let body = &mut bench.car().body;
        body.velocity_mps = (direction * speed_mps).extend(0.0);
        body.angular_velocity_rad_per_s = DVec3::Z * spin_rad_per_s;
        while bench.world.time_s() < 2.0 {
            bench.world.run_frame(frame_s.min(0.9));
            for (_, vehicle) in bench.world.vehicles() {
                let centre = vehicle.body.pose.position;
                let is_beside_wall = centre.x.abs() < 990.0;
                prop_assert!(centre.y > -12.0 || !is_beside_wall, "{centre} is behind the wall");
            }
        }
    }

    #[test]
    fn no_two_cars_stay_overlapped(
        physics in any_physics(),
        frame_s in any_frame_s(),
        places in prop::collection::vec((-1.0..1.0, -4.0..4.0, -3.2..3.2), 1..4),
        alley_width_m in prop::option::of(2.2..3.6),
    ) {
        let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
        if let Some(width_m) = alley_width_m {
            for side in [-1.0, 1.0] {
                let centre = DVec3::new(side * (width_m / 2.0 + 2.0), 0.0, 3.0);
                bench.add_box(centre, DVec3::new(4.0, 100.0, 6.0), DQuat::IDENTITY);
            }
        }
        for (x, y, heading_rad) in places {
            match alley_width_m {
                Some(width_m) => {
                    let place = DVec2::new(x * (width_m - 1.9) / 2.0, y);
                    bench.add_vehicle(VehicleSpec::default(), place, DVec2::Y * f64::signum(heading_rad))
                }
                None => bench.add_vehicle(VehicleSpec::default(), DVec2::new(x, y), DVec2::from_angle(heading_rad)),
            };
        }
        bench.run_at(15.0, frame_s.max(0.004));
        let cars: Vec<_> = bench.world.vehicles().map(|(_, vehicle)| vehicle).collect();
        for (index, first) in cars.iter().enumerate() {
            prop_assert!(first.pose().up().z > 0.99 && first.pose().position.z < 0.3);
            prop_assert_eq!(first.damage.total_energy_j(), 0.0);
            for second in &cars[..index] {
                prop_assert!(overlap_m(first, second) < 0.03);
            }
        }
    }

    #[test]
    fn cars_that_drive_at_each_other_in_an_alley_never_overlap(
        physics in any_physics(),
        frame_s in any_frame_s(),
        aside_m in 0.0..1.0,
        steering in -1.0..1.0,
    ) {
        let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
        for centre_x_m in [-1.5, 2.5] {
            bench.add_box(DVec3::new(centre_x_m, 0.0, 3.0), DVec3::new(1.0, 200.0, 6.0), DQuat::IDENTITY);
        }
        let first = bench.car_id;
        let second = bench.add_vehicle(VehicleSpec::default(), DVec2::new(aside_m, -20.0), DVec2::Y);
        bench.drive(1.0, 0.0, steering, 0.0);
        bench.car_id = second;
        bench.drive(0.6, 0.0, 0.0, 0.0);
        while bench.world.time_s() < 6.0 {
            bench.run_at(0.1, frame_s);
            let [first, second] = [first, second].map(|id| bench.world.vehicle(id).unwrap());
            // Seen from above, a body that pitches or rolls reaches a little over its neighbour.
            prop_assert!(overlap_m(first, second) < 0.15);
        }
    }
}
