use super::*;
use crate::vehicle::Slip;

const FRAME_S: f64 = 0.05;
const OLDER: &DrivingLaws = &DrivingLaws::OF_0_33;
const NEWER: &DrivingLaws = &DrivingLaws::OF_0_39;

struct OpenGround;

impl Room for OpenGround {
    fn is_free(&self, _: f64) -> bool {
        true
    }
}

fn demand(laws: &'static DrivingLaws, wanted_mps: f64) -> Demand {
    let speed = SpeedDemand {
        wanted_mps,
        legal_mps: f64::INFINITY,
        aggression: 1.0,
        budget_mps2: 9.0,
        gravity_mps2: 9.81,
        is_stopping: false,
    };
    Demand {
        target: DVec2::X * 10.0,
        speed,
        outside_m: None,
        has_plan: true,
        laws,
    }
}

/// The inputs for each frame of ten seconds in which the car's state does not change.
fn frames(car: &Car, demand: &Demand) -> Vec<Inputs> {
    let mut controller = Controller::default();
    controller.reset();
    let mut frames = Vec::new();
    for _ in 0..200 {
        controller.last = controller.drive(car, demand, &OpenGround, FRAME_S);
        frames.push(controller.last);
    }
    frames
}

fn settled(car: &Car, demand: &Demand) -> Inputs {
    frames(car, demand).pop().unwrap()
}

#[test]
fn the_steering_input_is_the_bearing_of_the_target_in_radians() {
    for laws in [OLDER, NEWER] {
        let to_the_right = Demand {
            target: DVec2::from_angle(-0.3) * 10.0,
            ..demand(laws, 10.0)
        };
        assert!(
            (settled(&Car::driving(0.0, 0.0, 10.0), &to_the_right).steering - 0.3).abs() < 1e-9
        );
    }
}

#[test]
fn the_older_throttle_is_half_the_error_beyond_one_metre_a_second() {
    let car = Car::driving(0.0, 0.0, 10.0);
    assert!((settled(&car, &demand(OLDER, 12.0)).throttle - 0.5).abs() < 1e-6);
    assert_eq!(settled(&car, &demand(OLDER, 10.9)).throttle, 0.0);
    let too_fast = settled(&car, &demand(OLDER, 9.6));
    assert!((too_fast.brake - 0.4).abs() < 1e-9 && too_fast.throttle == 0.0);
}

#[test]
fn the_newer_throttle_learns_the_car_and_holds_the_wanted_speed() {
    let (mut controller, mut speed_mps) = (Controller::default(), 0.0);
    let mut acceleration_mps2 = 0.0;
    for _ in 0..1200 {
        let car = Car {
            acceleration_mps2,
            ..Car::driving(0.0, 0.0, speed_mps)
        };
        controller.last = controller.drive(&car, &demand(NEWER, 15.0), &OpenGround, FRAME_S);
        acceleration_mps2 =
            4.0 * controller.last.throttle - 8.0 * controller.last.brake - 0.04 * speed_mps;
        speed_mps += acceleration_mps2 * FRAME_S;
    }
    assert!((speed_mps - 15.0).abs() < 0.1, "{speed_mps}");
}

#[test]
fn a_gentle_driver_opens_the_throttle_by_a_fifth_each_second() {
    let mut gentle = demand(OLDER, 30.0);
    gentle.speed.aggression = 0.3;
    assert!((frames(&Car::driving(0.0, 0.0, 10.0), &gentle)[39].throttle - 0.4).abs() < 0.011);
}

#[test]
fn slip_takes_back_the_pedals() {
    let car = Car {
        slip: Slip {
            mean_mps: 1.25,
            driven_mps: 2.0,
        },
        ..Car::driving(0.0, 0.0, 10.0)
    };
    assert!((settled(&car, &demand(OLDER, 30.0)).throttle - 0.6).abs() < 1e-6);
    assert!((settled(&car, &demand(OLDER, 5.0)).brake - 0.25).abs() < 1e-6);
}

#[test]
fn a_car_that_runs_wide_lifts_off_both_pedals() {
    let car = Car::driving(0.0, 0.0, 15.0);
    let in_bend = |wanted_mps, outside_m| Demand {
        target: DVec2::from_angle(0.3) * 10.0,
        outside_m: Some(outside_m),
        ..demand(OLDER, wanted_mps)
    };
    assert_eq!(settled(&car, &in_bend(30.0, 1.0)).throttle, 0.0);
    assert_eq!(settled(&car, &in_bend(5.0, 1.0)).brake, 0.0);
    assert_eq!(settled(&car, &in_bend(5.0, -1.0)).brake, 1.0);
}

#[test]
fn a_stuck_car_backs_out_after_the_time_of_its_release() {
    for (laws, expected_s) in [(OLDER, 1.0), (NEWER, 5.0)] {
        let to_the_left = Demand {
            target: DVec2::new(10.0, 2.0),
            ..demand(laws, 10.0)
        };
        let frames = frames(&Car::driving(0.0, 0.0, 0.0), &to_the_left);
        // In arcade mode the brake drives a standing car backwards.
        let reversing_s =
            frames.iter().position(|inputs| inputs.brake > 0.0).unwrap() as f64 * FRAME_S;
        assert!((reversing_s - expected_s).abs() < 0.3, "{reversing_s}");
    }
}

#[test]
fn a_script_brakes_when_it_is_early_and_accelerates_when_it_is_late() {
    let nodes = [0.0, 100.0, 200.0].map(|x| ScriptNode {
        place: DVec2::new(x, 0.0),
        time_s: x / 10.0,
    });
    let inputs_at = |x| {
        let (mut script, car) = (Script::new(nodes.to_vec(), 0.0), Car::driving(x, 0.0, 10.0));
        (0..100)
            .map(|_| script.drive(&car, FRAME_S).unwrap())
            .last()
            .unwrap()
    };
    let (early, late) = (inputs_at(80.0), inputs_at(10.0));
    assert_eq!((early.throttle, early.brake), (0.0, 1.0));
    assert!(late.throttle > 0.5 && late.brake == 0.0, "{late:?}");
}
