//! A trailer on its hitch.

use glam::{DVec2, DVec3};
use sim_core::vehicle::{Coupler, Physics};
use sim_core::{Drive, Vehicle, VehicleId, VehicleSpec};

use crate::bench::{BOTH_MODELS, G_MPS2, TestBench, assert_near};

const TRAILER_KG: f64 = 750.0;

/// The default car, with a trailer that it has just drawn in from half a metre away.
fn rig(physics: Physics) -> (TestBench, VehicleId) {
    let mut bench = TestBench::on_flat(physics, VehicleSpec::default());
    let spec = VehicleSpec {
        trailer: true,
        drive: Drive::None,
        mass_kg: TRAILER_KG,
        length_m: 4.0,
        wheelbase_m: 2.4,
        front_weight_share: 0.1,
        reference_behind_front_share: 0.5,
        ..VehicleSpec::default()
    };
    let trailer = bench.add_vehicle(spec, DVec2::new(0.0, 5.0), DVec2::NEG_Y);
    bench.car().coupler = Coupler::Searching { remaining_s: 1.0 };
    bench.run(5.0);
    (bench, trailer)
}

/// The middle of the bottom edge at one end of a vehicle, seen from above.
fn end_of(vehicle: &Vehicle, is_front: bool) -> DVec2 {
    let corners: [DVec3; 8] = vehicle.corners();
    let first = if is_front { 0 } else { 4 };
    corners[first].midpoint(corners[first + 3]).truncate()
}

#[test]
fn a_trailer_stays_on_the_hitch_and_cuts_inside_a_bend() {
    for physics in BOTH_MODELS {
        let (mut bench, trailer) = rig(physics);
        bench.car().gearbox.request_gear(2);
        let car = bench.drive(0.02, 0.0, -0.4, 25.0).clone();
        let trailer = bench.vehicle(trailer);
        assert_near(
            end_of(&car, false).distance(end_of(trailer, true)),
            0.0,
            0.03,
        );

        // Both turn about one centre, and neither's axle slides.
        let radius_m = |vehicle: &Vehicle| {
            vehicle.body.forward_speed_mps() / vehicle.body.yaw_rate_rad_per_s()
        };
        let overhang_m: f64 = 0.55 * (4.6 - 2.7);
        let drawbar_m: f64 = 2.4 + 0.45 * (4.0 - 2.4);
        let expected_m = (radius_m(&car).powi(2) + overhang_m.powi(2) - drawbar_m.powi(2)).sqrt();
        assert_near(radius_m(trailer), expected_m, 0.1);
    }
}

#[test]
fn a_trailer_without_brakes_lengthens_a_stop() {
    for physics in BOTH_MODELS {
        let (mut bench, _) = rig(physics);
        bench.drive(1.0, 0.0, 0.0, 8.0);
        let speed_mps = bench.drive(0.0, 1.0, 0.0, 0.5).body.forward_speed_mps();
        let lost_mps = speed_mps - bench.run(1.0).body.forward_speed_mps();
        assert_near(lost_mps, G_MPS2 * 1500.0 / (1500.0 + TRAILER_KG), 0.8);
    }
}

#[test]
fn a_trailer_presses_on_the_hitch() {
    let (mut bench, _) = rig(Physics::Dynamic);
    let load_n: f64 = bench.car().wheels().iter().map(|wheel| wheel.load_n).sum();
    let hitch_share = 0.1 * 2.4 / (2.4 + 0.45 * (4.0 - 2.4));
    assert_near(load_n / G_MPS2 - 1500.0, hitch_share * TRAILER_KG, 5.0);
}

#[test]
fn a_reversed_trailer_jackknifes_no_further_than_a_right_angle() {
    for physics in BOTH_MODELS {
        let (mut bench, trailer) = rig(physics);
        bench.car().gearbox.request_gear(-1);
        let mut widest_deg = 0.0_f64;
        for _ in 0..40 {
            let heading = bench.drive(0.6, 0.0, 0.2, 0.5).pose().heading();
            let angle_rad = heading.angle_to(bench.vehicle(trailer).pose().heading());
            widest_deg = widest_deg.max(angle_rad.abs().to_degrees());
        }
        assert_near(widest_deg, 90.0, 3.0);
    }
}
