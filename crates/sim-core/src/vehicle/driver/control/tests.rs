use super::*;
use crate::vehicle::Slip;

const FRAME_S: f64 = 0.05;
const LAWS_0_33: &DrivingLaws = &DrivingLaws::RELEASE_0_33;
const LAWS_0_39: &DrivingLaws = &DrivingLaws::RELEASE_0_39;

/// Surroundings without any obstacle.
struct OpenGround;

impl FreeSpace for OpenGround {
    fn can_move(&self, _: f64) -> bool {
        true
    }
}

/// The setpoint of an aggressive driver whose target lies 10 m along X.
fn setpoint(laws: &'static DrivingLaws, desired_mps: f64) -> Setpoint {
    let speed = SpeedSetpoint {
        desired_mps,
        legal_mps: f64::INFINITY,
        aggression: 1.0,
        max_acceleration_mps2: 9.0,
        gravity_mps2: 9.81,
        is_stopping: false,
    };
    Setpoint {
        target: DVec2::X * 10.0,
        speed,
        outward_error_m: None,
        has_plan: true,
        laws,
    }
}

/// The inputs for each frame of ten seconds in which the car's state does not change.
fn inputs_per_frame(car: &CarState, setpoint: &Setpoint) -> Vec<Inputs> {
    let mut controller = Controller::default();
    controller.on_vehicle_reset();
    let mut frames = Vec::new();
    for _ in 0..200 {
        controller.last_inputs = controller.drive(car, setpoint, &OpenGround, FRAME_S);
        frames.push(controller.last_inputs);
    }
    frames
}

fn settled_inputs(car: &CarState, setpoint: &Setpoint) -> Inputs {
    inputs_per_frame(car, setpoint).pop().unwrap()
}

#[test]
fn the_steering_input_is_the_bearing_of_the_target_in_radians() {
    for laws in [LAWS_0_33, LAWS_0_39] {
        let to_the_right = Setpoint {
            target: DVec2::from_angle(-0.3) * 10.0,
            ..setpoint(laws, 10.0)
        };
        let car = CarState::heading_along_x(0.0, 0.0, 10.0);
        assert!((settled_inputs(&car, &to_the_right).steering - 0.3).abs() < 1e-9);
    }
}

#[test]
fn the_throttle_of_0_33_is_half_the_error_beyond_one_metre_a_second() {
    let car = CarState::heading_along_x(0.0, 0.0, 10.0);
    assert!((settled_inputs(&car, &setpoint(LAWS_0_33, 12.0)).throttle - 0.5).abs() < 1e-6);
    assert_eq!(
        settled_inputs(&car, &setpoint(LAWS_0_33, 10.9)).throttle,
        0.0
    );
    let too_fast = settled_inputs(&car, &setpoint(LAWS_0_33, 9.6));
    assert!((too_fast.brake - 0.4).abs() < 1e-9 && too_fast.throttle == 0.0);
}

#[test]
fn the_throttle_of_0_39_learns_the_car_and_holds_the_desired_speed() {
    let mut controller = Controller::default();
    let mut speed_mps = 0.0;
    let mut acceleration_mps2 = 0.0;
    for _ in 0..1200 {
        let car = CarState {
            acceleration_mps2,
            ..CarState::heading_along_x(0.0, 0.0, speed_mps)
        };
        controller.last_inputs =
            controller.drive(&car, &setpoint(LAWS_0_39, 15.0), &OpenGround, FRAME_S);
        acceleration_mps2 = 4.0 * controller.last_inputs.throttle
            - 8.0 * controller.last_inputs.brake
            - 0.04 * speed_mps;
        speed_mps += acceleration_mps2 * FRAME_S;
    }
    assert!((speed_mps - 15.0).abs() < 0.1, "{speed_mps}");
}

#[test]
fn a_gentle_driver_opens_the_throttle_by_a_fifth_each_second() {
    let mut gentle = setpoint(LAWS_0_33, 30.0);
    gentle.speed.aggression = 0.3;
    let car = CarState::heading_along_x(0.0, 0.0, 10.0);
    let after_two_seconds = inputs_per_frame(&car, &gentle)[39];
    assert!((after_two_seconds.throttle - 0.4).abs() < 0.011);
}

#[test]
fn slip_eases_the_pedals() {
    let car = CarState {
        slip: Slip {
            mean_mps: 1.25,
            driven_mps: 2.0,
        },
        ..CarState::heading_along_x(0.0, 0.0, 10.0)
    };
    assert!((settled_inputs(&car, &setpoint(LAWS_0_33, 30.0)).throttle - 0.6).abs() < 1e-6);
    assert!((settled_inputs(&car, &setpoint(LAWS_0_33, 5.0)).brake - 0.25).abs() < 1e-6);
}

#[test]
fn a_car_that_runs_wide_lifts_off_both_pedals() {
    let car = CarState::heading_along_x(0.0, 0.0, 15.0);
    let in_bend = |desired_mps, outward_error_m| Setpoint {
        target: DVec2::from_angle(0.3) * 10.0,
        outward_error_m: Some(outward_error_m),
        ..setpoint(LAWS_0_33, desired_mps)
    };
    assert_eq!(settled_inputs(&car, &in_bend(30.0, 1.0)).throttle, 0.0);
    assert_eq!(settled_inputs(&car, &in_bend(5.0, 1.0)).brake, 0.0);
    assert_eq!(settled_inputs(&car, &in_bend(5.0, -1.0)).brake, 1.0);
}

#[test]
fn a_stuck_car_backs_out_after_the_time_of_its_release() {
    for (laws, expected_s) in [(LAWS_0_33, 1.0), (LAWS_0_39, 5.0)] {
        let to_the_left = Setpoint {
            target: DVec2::new(10.0, 2.0),
            ..setpoint(laws, 10.0)
        };
        let frames = inputs_per_frame(&CarState::heading_along_x(0.0, 0.0, 0.0), &to_the_left);
        // In arcade mode the brake drives a standing car backwards.
        let reversing_s =
            frames.iter().position(|inputs| inputs.brake > 0.0).unwrap() as f64 * FRAME_S;
        assert!((reversing_s - expected_s).abs() < 0.3, "{reversing_s}");
    }
}

#[test]
fn a_script_brakes_when_it_is_early_and_accelerates_when_it_is_late() {
    let nodes = [0.0, 100.0, 200.0].map(|x| ScriptNode {
        position: DVec2::new(x, 0.0),
        time_s: x / 10.0,
    });
    let inputs_at = |x| {
        let mut script = ScriptFollower::new(nodes.to_vec(), 0.0);
        let car = CarState::heading_along_x(x, 0.0, 10.0);
        let mut inputs = Inputs::default();
        for _ in 0..100 {
            inputs = script.drive(&car, FRAME_S).unwrap();
        }
        inputs
    };
    let early = inputs_at(80.0);
    let late = inputs_at(10.0);
    assert_eq!((early.throttle, early.brake), (0.0, 1.0));
    assert!(late.throttle > 0.5 && late.brake == 0.0, "{late:?}");
}
