use glam::DVec2;

use super::wandering::Taste;
use super::*;
use crate::driver::planning::Route;
use crate::driver::{Car, Stall};
use crate::roads::{Road, RoadGraph};

/// Two roads that cross at (100, 0), and a third that joins neither.
fn crossroads() -> RoadGraph {
    let roads = [
        Road::through("main", &[(0.0, 0.0), (300.0, 0.0)], 8.0),
        Road::through("across", &[(100.0, -100.0), (100.0, 100.0)], 8.0),
        Road::through("island", &[(0.0, 900.0), (100.0, 900.0)], 8.0),
    ];
    RoadGraph::of(&roads, &[])
}

fn places(route: &Route) -> Vec<(f64, f64)> {
    route
        .steps
        .iter()
        .map(|step| (step.position.x.round(), step.position.y.round()))
        .collect()
}

fn route_to(name: &str, car: &Car) -> Result<Route, Stall> {
    Order::Goals(vec![Goal {
        name: name.to_owned(),
        speed_mps: Some(7.0),
    }])
    .route(&crossroads(), car, true)
}

fn wander(seed: u64, threat: Option<DVec2>) -> Route {
    let (graph, taste) = (
        crossroads(),
        Taste {
            keeps_lane: true,
            threat,
            seed: [seed, 1],
        },
    );
    let mut route = Wandering::start(&graph, &Car::driving(20.0, -2.0, 0.0), &taste).unwrap();
    Wandering::default().extend(&mut route, &graph, &taste);
    route
}

#[test]
fn a_route_leads_through_the_junction_and_has_its_speed_at_the_goal() {
    let route = route_to("across2", &Car::driving(20.0, -2.0, 0.0)).unwrap();
    assert_eq!(places(&route), [(100.0, 0.0), (100.0, 100.0)]);
    assert_eq!(
        route
            .steps
            .iter()
            .map(|step| step.speed_mps)
            .collect::<Vec<_>>(),
        [None, Some(7.0)]
    );
}

#[test]
fn a_car_turns_on_the_spot_only_if_its_route_goes_on_beyond_the_node_behind_it() {
    let car = Car::driving(200.0, -2.0, 0.0);
    assert_eq!(
        places(&route_to("main1", &car).unwrap()),
        [(100.0, 0.0), (0.0, 0.0)]
    );
    let near_start = Car::driving(20.0, -2.0, 0.0);
    assert_eq!(
        places(&route_to("main1", &near_start).unwrap()),
        [(100.0, 0.0), (0.0, 0.0)]
    );
}

#[test]
fn each_reason_to_stand_still_has_its_own_cause() {
    let car = Car::driving(20.0, -2.0, 0.0);
    assert_eq!(
        route_to("nowhere", &car),
        Err(Stall::OffRoad("nowhere".to_owned()))
    );
    assert_eq!(
        route_to("island1", &car),
        Err(Stall::NoRoute("island1".to_owned()))
    );
    assert_eq!(
        route_to("main2", &Car::driving(20.0, 500.0, 0.0)),
        Err(Stall::NoRoad)
    );
}

#[test]
fn wandering_takes_every_branch_by_the_seed_and_closes_at_a_dead_end() {
    let mut ends = Vec::new();
    for seed in 0..20 {
        let route = wander(seed, None);
        assert_eq!(route, wander(seed, None));
        assert!(!route.is_open);
        ends.push(places(&route)[1]);
    }
    for branch in [(300.0, 0.0), (100.0, 100.0), (100.0, -100.0)] {
        assert!(ends.contains(&branch), "{ends:?}");
    }
}

#[test]
fn a_fleeing_driver_takes_the_branch_that_leads_away_from_the_threat() {
    let route = wander(0, Some(DVec2::new(60.0, 95.0)));
    assert_eq!(places(&route), [(100.0, 0.0), (100.0, -100.0)]);
}

#[test]
fn span_heads_for_the_farthest_road_and_then_for_one_not_yet_driven() {
    let (graph, mut wandering) = (crossroads(), Wandering::default());
    let first = wandering
        .span(&graph, &Car::driving(20.0, -2.0, 0.0), true)
        .unwrap();
    assert_eq!(places(&first), [(100.0, 0.0), (300.0, 0.0)]);
    let second = wandering
        .span(&graph, &Car::driving(298.0, -2.0, 0.0), true)
        .unwrap();
    assert_eq!(places(&second), [(100.0, 0.0), (100.0, 100.0)]);
}

#[test]
fn a_driver_closes_up_no_faster_than_it_can_brake() {
    assert_eq!(behind(100.0, 0.0, 2.0), 20.0);
    assert_eq!(behind(0.0, 10.0, 2.0), 10.0);
    assert_eq!(behind(-5.0, 0.0, 2.0), 0.0);
}
