use super::speed::{curvature_per_m, entry_speed_squared_in_circle};
use super::*;
use crate::roads::{Road, RoadGraph};
use crate::vehicle::driver::SpeedMode;

const MAX_ACCELERATION_MPS2: f64 = 3.0;
const BOTH_LAWS: [&DrivingLaws; 2] = [&DrivingLaws::RELEASE_0_33, &DrivingLaws::RELEASE_0_39];

fn parameters(laws: &'static DrivingLaws, keeps_lane: bool) -> PlanParameters {
    let speed = SpeedParameters {
        mode: SpeedMode::Off,
        given_speed_mps: 0.0,
        aggression: 0.3,
        max_acceleration_mps2: MAX_ACCELERATION_MPS2,
        uses_friction_diamond: false,
    };
    PlanParameters {
        laws,
        keeps_lane,
        is_traffic: false,
        reshapes_path: true,
        drifts_towards_car: true,
        gravity_mps2: 9.81,
        speed,
    }
}

/// Plans along a road of 8 m width through the given x and y, until the path has come to rest.
fn settled_plan(positions: &[(f64, f64)], car: &CarState, parameters: &PlanParameters) -> Plan {
    let graph = RoadGraph::from_roads(&[Road::through("road", positions, 8.0)], &[]);
    let mut route = Route::default();
    for link in graph
        .shortest_path(0, graph.nodes().len() - 1, &|_| 1.0)
        .unwrap()
    {
        route.push_link(&graph, link);
    }
    let mut plan = Plan::new(route, car, parameters);
    for _ in 0..400 {
        plan.update(car, parameters, &|_| {}, 0.05);
    }
    plan
}

#[test]
fn the_target_lies_six_tenths_of_a_second_ahead() {
    for laws in BOTH_LAWS {
        let positions = [(0.0, 0.0), (500.0, 0.0)];
        let car = CarState::heading_along_x(10.0, 0.0, 30.0);
        let plan = settled_plan(&positions, &car, &parameters(laws, false));
        // The game rounds the path's corners, which moves the target along a straight road by a
        // little.
        assert!(
            plan.target.distance(DVec2::new(28.0, 0.0)) < 1.0,
            "{}",
            plan.target
        );
    }
}

#[test]
fn with_lane_keeping_the_path_runs_along_the_middle_of_the_right_lane() {
    for laws in BOTH_LAWS {
        let positions = [(0.0, 0.0), (500.0, 0.0)];
        let car = CarState::heading_along_x(10.0, -2.0, 10.0);
        let plan = settled_plan(&positions, &car, &parameters(laws, true));
        assert!(
            plan.points
                .iter()
                .all(|point| (point.position.y + 2.0).abs() < 0.05),
            "{plan:?}"
        );
    }
}

#[test]
fn the_path_cuts_a_corner_but_keeps_half_a_car_from_the_edge() {
    for laws in BOTH_LAWS {
        let positions = [(0.0, 0.0), (40.0, 0.0), (80.0, 40.0)];
        let plan = settled_plan(
            &positions,
            &CarState::heading_along_x(20.0, 0.0, 10.0),
            &parameters(laws, false),
        );
        let leftmost_m = plan
            .points
            .iter()
            .map(|point| point.offset_m)
            .fold(0.0, f64::min);
        assert!(leftmost_m < -1.0, "{plan:?}");
        assert!(
            plan.points
                .iter()
                .all(|point| point.offset_m.abs() <= point.half_width_m - 1.0 + 1e-9)
        );
    }
}

#[test]
fn speeds_fall_towards_the_end_of_the_route_at_the_maximum_acceleration() {
    for laws in BOTH_LAWS {
        let positions = [(0.0, 0.0), (100.0, 0.0)];
        let car = CarState::heading_along_x(10.0, 0.0, 10.0);
        let plan = settled_plan(&positions, &car, &parameters(laws, false));
        for point in &plan.points {
            let expected_mps = (2.0 * MAX_ACCELERATION_MPS2 * (100.0 - point.position.x)).sqrt();
            assert!((point.speed_mps - expected_mps).abs() < 0.01, "{point:?}");
        }
    }
}

#[test]
fn a_limit_yields_to_a_bend_and_a_set_speed_does_not() {
    let desired_speed_mps = |mode| {
        let mut parameters = parameters(&DrivingLaws::RELEASE_0_39, true);
        parameters.speed = SpeedParameters {
            mode,
            given_speed_mps: 25.0,
            ..parameters.speed
        };
        let positions = [(0.0, 0.0), (30.0, 0.0), (30.0, 200.0)];
        let car = CarState::heading_along_x(10.0, -2.0, 10.0);
        settled_plan(&positions, &car, &parameters).desired_speed_mps
    };
    assert!(desired_speed_mps(SpeedMode::Limit) < 13.0);
    assert!((desired_speed_mps(SpeedMode::Set) - 25.0).abs() < 1e-6);
}

#[test]
fn the_legal_speed_caps_the_plan_only_in_release_0_39() {
    let plan = |laws| {
        let mut parameters = parameters(laws, true);
        parameters.speed = SpeedParameters {
            mode: SpeedMode::Legal,
            aggression: 0.5,
            ..parameters.speed
        };
        let positions = [(0.0, 0.0), (2000.0, 0.0)];
        let car = CarState::heading_along_x(10.0, -2.0, 10.0);
        settled_plan(&positions, &car, &parameters)
    };
    let limit_mps = 60.0 / 3.6;
    assert!((plan(&DrivingLaws::RELEASE_0_39).desired_speed_mps - limit_mps).abs() < 1e-6);
    let older = plan(&DrivingLaws::RELEASE_0_33);
    assert!((older.legal_speed_mps - 1.4 * limit_mps).abs() < 1e-6);
    assert!(older.desired_speed_mps > 2.0 * limit_mps);
}

#[test]
fn curvature_is_that_of_the_circle_through_three_points() {
    let [first, second, third] =
        [0.0, 0.2, 0.7].map(|angle_rad| DVec2::from_angle(angle_rad) * 25.0);
    assert!((curvature_per_m(second - first, third - second) - 0.04).abs() < 1e-9);
}

#[test]
fn a_long_bend_is_taken_at_the_speed_that_uses_the_whole_grip() {
    assert_eq!(
        entry_speed_squared_in_circle(0.0, 100.0, 0.04, MAX_ACCELERATION_MPS2),
        75.0
    );
    // Near the end of the bend, a part of the grip goes into braking.
    assert!(
        (entry_speed_squared_in_circle(0.0, 5.0, 0.04, MAX_ACCELERATION_MPS2)
            - 75.0 * libm::sin(0.4))
        .abs()
            < 1e-9
    );
}
