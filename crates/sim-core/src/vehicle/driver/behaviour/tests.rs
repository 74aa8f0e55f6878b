use glam::DVec2;

use super::wandering::WanderOptions;
use super::*;
use crate::roads::{Road, RoadGraph};
use crate::vehicle::driver::planning::Route;
use crate::vehicle::driver::{CarState, StallReason};

/// Two roads that cross at (100, 0), and a third that joins neither.
fn crossroads() -> RoadGraph {
    let roads = [
        Road::through("main", &[(0.0, 0.0), (300.0, 0.0)], 8.0),
        Road::through("across", &[(100.0, -100.0), (100.0, 100.0)], 8.0),
        Road::through("island", &[(0.0, 900.0), (100.0, 900.0)], 8.0),
    ];
    RoadGraph::from_roads(&roads, &[])
}

/// The rounded x and y of each of a route's nodes.
fn positions(route: &Route) -> Vec<(f64, f64)> {
    route
        .nodes
        .iter()
        .map(|node| (node.position.x.round(), node.position.y.round()))
        .collect()
}

/// The route to one named node of [`crossroads`], which is to be passed at 7 m/s.
fn route_to(name: &str, car: &CarState) -> Result<Route, StallReason> {
    let goal = Goal {
        name: name.to_owned(),
        speed_mps: Some(7.0),
    };
    ManualCommand::Goals(vec![goal]).route(&crossroads(), car, true)
}

/// The route of a wandering driver that starts before the junction of [`crossroads`].
fn wander(world_seed: u64, threat: Option<DVec2>) -> Route {
    let graph = crossroads();
    let options = WanderOptions {
        keeps_lane: true,
        threat,
        world_seed,
        name_hash: 1,
    };
    let mut route = WanderState::start_route(
        &graph,
        &CarState::heading_along_x(20.0, -2.0, 0.0),
        &options,
    )
    .unwrap();
    WanderState::default().extend_route(&mut route, &graph, &options);
    route
}

#[test]
fn a_route_leads_through_the_junction_and_has_its_speed_at_the_goal() {
    let route = route_to("across2", &CarState::heading_along_x(20.0, -2.0, 0.0)).unwrap();
    assert_eq!(positions(&route), [(100.0, 0.0), (100.0, 100.0)]);
    let speeds_mps: Vec<_> = route.nodes.iter().map(|node| node.speed_mps).collect();
    assert_eq!(speeds_mps, [None, Some(7.0)]);
}

#[test]
fn a_car_turns_on_the_spot_only_if_its_route_goes_on_beyond_the_node_behind_it() {
    let car = CarState::heading_along_x(200.0, -2.0, 0.0);
    assert_eq!(
        positions(&route_to("main1", &car).unwrap()),
        [(100.0, 0.0), (0.0, 0.0)]
    );
    let near_start = CarState::heading_along_x(20.0, -2.0, 0.0);
    assert_eq!(
        positions(&route_to("main1", &near_start).unwrap()),
        [(100.0, 0.0), (0.0, 0.0)]
    );
}

#[test]
fn each_reason_to_stand_still_has_its_own_variant() {
    let car = CarState::heading_along_x(20.0, -2.0, 0.0);
    assert_eq!(
        route_to("nowhere", &car),
        Err(StallReason::OffRoad("nowhere".to_owned()))
    );
    assert_eq!(
        route_to("island1", &car),
        Err(StallReason::NoRoute("island1".to_owned()))
    );
    assert_eq!(
        route_to("main2", &CarState::heading_along_x(20.0, 500.0, 0.0)),
        Err(StallReason::NoRoad)
    );
}

#[test]
fn wandering_takes_every_branch_by_the_seed_and_closes_at_a_dead_end() {
    let mut ends = Vec::new();
    for seed in 0..20 {
        let route = wander(seed, None);
        assert_eq!(route, wander(seed, None));
        assert!(!route.is_open_ended);
        ends.push(positions(&route)[1]);
    }
    for branch in [(300.0, 0.0), (100.0, 100.0), (100.0, -100.0)] {
        assert!(ends.contains(&branch), "{ends:?}");
    }
}

#[test]
fn a_fleeing_driver_takes_the_branch_that_leads_away_from_the_threat() {
    let route = wander(0, Some(DVec2::new(60.0, 95.0)));
    assert_eq!(positions(&route), [(100.0, 0.0), (100.0, -100.0)]);
}

#[test]
fn span_heads_for_the_farthest_road_and_then_for_one_not_yet_driven() {
    let graph = crossroads();
    let mut wandering = WanderState::default();
    let first = wandering
        .span_route(&graph, &CarState::heading_along_x(20.0, -2.0, 0.0), true)
        .unwrap();
    assert_eq!(positions(&first), [(100.0, 0.0), (300.0, 0.0)]);
    let second = wandering
        .span_route(&graph, &CarState::heading_along_x(298.0, -2.0, 0.0), true)
        .unwrap();
    assert_eq!(positions(&second), [(100.0, 0.0), (100.0, 100.0)]);
}

#[test]
fn a_driver_closes_up_no_faster_than_it_can_brake() {
    assert_eq!(following_speed_mps(100.0, 0.0, 2.0), 20.0);
    assert_eq!(following_speed_mps(0.0, 10.0, 2.0), 10.0);
    assert_eq!(following_speed_mps(-5.0, 0.0, 2.0), 0.0);
}
