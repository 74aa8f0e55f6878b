use super::*;
use crate::roads::{Section, Spline};

impl Road {
    /// A level road of straight pieces through the given x and y, for tests.
    pub(crate) fn through(name: &str, positions: &[(f64, f64)], width_m: f64) -> Self {
        let mut road = Self {
            name: name.to_owned(),
            ..Self::default()
        };
        let nodes = positions
            .iter()
            .map(|(x, y)| Section::unbanked(DVec3::new(*x, *y, 0.0), width_m));
        road.set_nodes(nodes.collect(), Spline::Straight);
        road
    }
}

impl RoadGraph {
    /// The graph of roads at their own heights, for tests.
    pub(crate) fn from_roads(roads: &[Road], waypoints: &[Waypoint]) -> Self {
        Self::build(roads, waypoints, &|_, point| point.z)
    }
}

/// A straight road along X, 200 m long and 8 m wide.
fn main_road() -> Road {
    Road::through("main", &[(0.0, 0.0), (200.0, 0.0)], 8.0)
}

/// A waypoint named `goal`.
fn waypoint(x: f64, y: f64, radius_m: f64) -> Waypoint {
    Waypoint {
        name: "goal".to_owned(),
        position: DVec3::new(x, y, 0.0),
        radius_m,
        is_kept: false,
    }
}

/// The position and the number of links of each junction.
fn junctions(graph: &RoadGraph) -> Vec<(DVec2, usize)> {
    let mut junctions = Vec::new();
    for (id, node) in graph.nodes().enumerate() {
        let link_count = graph.links_from(id).count();
        if link_count > 2 {
            junctions.push((node.position.truncate(), link_count));
        }
    }
    junctions
}

#[test]
fn a_straight_road_is_simplified_to_its_ends_which_are_named_after_it() {
    let positions = [
        (0.0, 0.0),
        (50.0, 0.1),
        (100.0, 0.0),
        (150.0, -0.1),
        (200.0, 0.0),
    ];
    let graph = RoadGraph::from_roads(&[Road::through("main", &positions, 8.0)], &[]);
    let nodes: Vec<_> = graph
        .nodes()
        .map(|node| (node.name.as_str(), node.position.x, node.radius_m.round()))
        .collect();
    assert_eq!(nodes, [("main1", 0.0, 4.0), ("main2", 200.0, 4.0)]);
}

#[test]
fn a_bend_keeps_its_node() {
    let road = Road::through("main", &[(0.0, 0.0), (100.0, 1.0), (200.0, 0.0)], 8.0);
    let graph = RoadGraph::from_roads(&[road], &[]);
    assert_eq!(graph.nodes().len(), 3);
    assert_eq!(graph.links().len(), 2);
}

#[test]
fn lanes_and_the_speed_limit_follow_from_the_width() {
    let expected = [
        (4.0, false, (1, 1), 60.0),
        (16.0, false, (2, 2), 100.0),
        (8.0, true, (2, 0), 100.0),
    ];
    for (width_m, is_one_way, lanes, limit_kmh) in expected {
        let road = Road {
            is_one_way,
            ..Road::through("main", &[(0.0, 0.0), (200.0, 0.0)], width_m)
        };
        let graph = RoadGraph::from_roads(&[road], &[]);
        let link = graph.links().next().unwrap();
        assert_eq!((link.lanes.forward, link.lanes.backward), lanes);
        assert_eq!((3.6 * link.speed_limit_mps).round(), limit_kmh);
    }
}

#[test]
fn a_flipped_one_way_road_runs_against_its_nodes() {
    let road = Road {
        is_one_way: true,
        is_flipped: true,
        ..main_road()
    };
    let graph = RoadGraph::from_roads(&[road], &[]);
    let link = graph.links().next().unwrap();
    assert!(link.aligned_with(DVec2::X).is_wrong_way());
    assert!(!link.aligned_with(DVec2::NEG_X).is_wrong_way());
}

#[test]
fn crossing_roads_share_a_node_unless_one_is_a_bridge() {
    let mut across = Road::through("across", &[(80.0, -50.0), (80.0, 50.0)], 8.0);
    let graph = RoadGraph::from_roads(&[main_road(), across.clone()], &[]);
    assert_eq!(junctions(&graph), [(DVec2::new(80.0, 0.0), 4)]);

    let bridge_nodes = [-50.0, 50.0].map(|y| Section::unbanked(DVec3::new(80.0, y, 10.0), 8.0));
    across.set_nodes(bridge_nodes.to_vec(), Spline::Straight);
    let graph = RoadGraph::from_roads(&[main_road(), across], &[]);
    assert_eq!(junctions(&graph), []);
}

#[test]
fn a_side_road_joins_only_if_it_reaches_the_other() {
    for (end_y, is_joined) in [(3.0, true), (12.0, false)] {
        let side_road = Road::through("side", &[(80.0, 100.0), (80.0, end_y)], 8.0);
        let graph = RoadGraph::from_roads(&[main_road(), side_road], &[]);
        let start = graph.find_node("main1").unwrap();
        let goal = graph.find_node("side1").unwrap();
        let path = graph.shortest_path(start, goal, &|_| 1.0);
        assert_eq!(path.is_some(), is_joined, "{end_y}");
    }
}

#[test]
fn a_road_without_drivability_is_left_out() {
    let road = Road {
        drivability: -1.0,
        ..main_road()
    };
    assert_eq!(RoadGraph::from_roads(&[road], &[]).nodes().len(), 0);
}

#[test]
fn a_waypoint_is_on_the_road_only_near_one_of_its_nodes() {
    let at_end = RoadGraph::from_roads(&[main_road()], &[waypoint(200.0, 1.0, 1.0)]);
    let goal = at_end.node(at_end.find_node("goal").unwrap());
    assert!(goal.position.distance(DVec3::X * 200.0) <= 1.0);

    let beside = RoadGraph::from_roads(&[main_road()], &[waypoint(100.0, 30.0, 1.0)]);
    assert!(beside.has_name("goal"));
    assert_eq!(beside.find_node("goal"), None);
}

#[test]
fn the_shortest_path_takes_a_longer_road_that_is_more_drivable() {
    let detour = Road::through("detour", &[(0.0, 0.0), (100.0, 80.0), (200.0, 0.0)], 8.0);
    for (drivability, link_count) in [(1.0, 1), (0.5, 2)] {
        let direct = Road {
            drivability,
            ..main_road()
        };
        let graph = RoadGraph::from_roads(&[direct, detour.clone()], &[]);
        let node_at = |x: f64| {
            graph
                .nodes()
                .position(|node| (node.position.x - x).abs() < 1.0)
                .unwrap()
        };
        let path = graph.shortest_path(node_at(0.0), node_at(200.0), &|_| 1.0);
        assert_eq!(path.unwrap().len(), link_count);
    }
}

#[test]
fn the_search_for_a_road_doubles_the_largest_radius_up_to_200_m() {
    let graph = RoadGraph::from_roads(&[main_road()], &[]);
    assert_eq!(graph.search_radius_m(), 128.0);
    let (_, distance_m) = graph.closest_link(DVec3::new(50.0, 120.0, 0.0)).unwrap();
    assert_eq!(distance_m, 120.0);
    assert!(graph.closest_link(DVec3::new(50.0, 130.0, 0.0)).is_none());
}
