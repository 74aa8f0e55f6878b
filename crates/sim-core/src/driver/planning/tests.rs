use super::speed::{curvature_per_m, squared_in_circle};
use super::*;
use crate::driver::SpeedMode;
use crate::roads::{Road, RoadGraph};

const BUDGET_MPS2: f64 = 3.0;
const BOTH_LAWS: [&DrivingLaws; 2] = [&DrivingLaws::OF_0_33, &DrivingLaws::OF_0_39];

fn rules(laws: &'static DrivingLaws, keeps_lane: bool) -> Rules {
    let speed = SpeedRules {
        mode: SpeedMode::Off,
        speed_mps: 0.0,
        aggression: 0.3,
        budget_mps2: BUDGET_MPS2,
        adds_up_forces: false,
    };
    Rules {
        laws,
        keeps_lane,
        is_traffic: false,
        is_flexible: true,
        gives_way: true,
        gravity_mps2: 9.81,
        speed,
    }
}

/// The plan along a road of 8 m width, once the line has come to rest.
fn settled_plan(places: &[(f64, f64)], car: &Car, rules: &Rules) -> Plan {
    let graph = RoadGraph::of(&[Road::through("road", places, 8.0)], &[]);
    let mut route = Route::default();
    for link in graph.route(0, graph.nodes().len() - 1, &|_| 1.0).unwrap() {
        route.push_link(&graph, link);
    }
    let mut plan = Plan::new(route, car, rules);
    for _ in 0..400 {
        plan.update(car, rules, &|_| {}, 0.05);
    }
    plan
}

#[test]
fn the_target_lies_six_tenths_of_a_second_ahead() {
    for laws in BOTH_LAWS {
        let plan = settled_plan(
            &[(0.0, 0.0), (500.0, 0.0)],
            &Car::driving(10.0, 0.0, 30.0),
            &rules(laws, false),
        );
        // The game rounds the line's corners, which moves the target along a straight line by a
        // little.
        assert!(
            plan.target.distance(DVec2::new(28.0, 0.0)) < 1.0,
            "{}",
            plan.target
        );
    }
}

#[test]
fn with_lane_keeping_the_line_runs_along_the_middle_of_the_right_lane() {
    for laws in BOTH_LAWS {
        let plan = settled_plan(
            &[(0.0, 0.0), (500.0, 0.0)],
            &Car::driving(10.0, -2.0, 10.0),
            &rules(laws, true),
        );
        assert!(
            plan.points
                .iter()
                .all(|point| (point.place.y + 2.0).abs() < 0.05),
            "{plan:?}"
        );
    }
}

#[test]
fn the_line_cuts_a_corner_but_keeps_half_a_car_from_the_edge() {
    for laws in BOTH_LAWS {
        let places = [(0.0, 0.0), (40.0, 0.0), (80.0, 40.0)];
        let plan = settled_plan(&places, &Car::driving(20.0, 0.0, 10.0), &rules(laws, false));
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
fn speeds_fall_towards_the_end_of_the_route_at_the_budget() {
    for laws in BOTH_LAWS {
        let plan = settled_plan(
            &[(0.0, 0.0), (100.0, 0.0)],
            &Car::driving(10.0, 0.0, 10.0),
            &rules(laws, false),
        );
        for point in &plan.points {
            let expected_mps = (2.0 * BUDGET_MPS2 * (100.0 - point.place.x)).sqrt();
            assert!((point.speed_mps - expected_mps).abs() < 0.01, "{point:?}");
        }
    }
}

#[test]
fn a_limit_yields_to_a_bend_and_a_set_speed_does_not() {
    let wanted_mps = |mode| {
        let mut rules = rules(&DrivingLaws::OF_0_39, true);
        rules.speed = SpeedRules {
            mode,
            speed_mps: 25.0,
            ..rules.speed
        };
        settled_plan(
            &[(0.0, 0.0), (30.0, 0.0), (30.0, 200.0)],
            &Car::driving(10.0, -2.0, 10.0),
            &rules,
        )
        .wanted_mps
    };
    assert!(wanted_mps(SpeedMode::Limit) < 13.0);
    assert!((wanted_mps(SpeedMode::Set) - 25.0).abs() < 1e-6);
}

#[test]
fn the_legal_speed_caps_the_plan_only_in_the_newer_game() {
    let plan = |laws| {
        let mut rules = rules(laws, true);
        rules.speed = SpeedRules {
            mode: SpeedMode::Legal,
            aggression: 0.5,
            ..rules.speed
        };
        settled_plan(
            &[(0.0, 0.0), (2000.0, 0.0)],
            &Car::driving(10.0, -2.0, 10.0),
            &rules,
        )
    };
    let limit_mps = 60.0 / 3.6;
    assert!((plan(&DrivingLaws::OF_0_39).wanted_mps - limit_mps).abs() < 1e-6);
    let older = plan(&DrivingLaws::OF_0_33);
    assert!((older.legal_mps - 1.4 * limit_mps).abs() < 1e-6);
    assert!(older.wanted_mps > 2.0 * limit_mps);
}

#[test]
fn curvature_is_that_of_the_circle_through_three_points() {
    let [first, second, third] =
        [0.0, 0.2, 0.7].map(|angle_rad| DVec2::from_angle(angle_rad) * 25.0);
    assert!((curvature_per_m(second - first, third - second) - 0.04).abs() < 1e-9);
}

#[test]
fn a_long_bend_is_taken_at_the_speed_that_uses_the_whole_budget() {
    assert_eq!(squared_in_circle(0.0, 100.0, 0.04, BUDGET_MPS2), 75.0);
    // Near the end of the bend, a part of the budget goes into braking.
    assert!((squared_in_circle(0.0, 5.0, 0.04, BUDGET_MPS2) - 75.0 * libm::sin(0.4)).abs() < 1e-9);
}
