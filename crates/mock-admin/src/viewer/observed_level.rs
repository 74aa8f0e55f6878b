//! Rebuilds a level from the traffic: its roads, objects, debug drawings and sensors, but not its
//! vehicles.

use std::collections::{BTreeMap, VecDeque};

use backend_api::map_view::{Footprint, MapView, SensorInfo};
use tcom_protocol::Value;
use tcom_protocol::observer::{
    Mesh, MeshShape, RoadEdge, RoadEdges, RoadGraph, ScenarioPath, WorldEvent,
};
use tcom_protocol::sensors::MAX_SENSORS;
use tcom_rules::json;

use super::drawings::Drawings;

/// Once a level has this many roads, waypoints and objects together, no more are added. A client
/// can create them without end.
const MAX_MAP_FEATURES: usize = 200_000;

/// The most created scenarios that are kept, and the most bytes that they may take together. The
/// oldest ones make room, but the newest one is always kept.
const MAX_CREATED_SCENARIOS: usize = 1024;
const MAX_CREATED_BYTES: usize = 64 << 20;

/// Returns the roads and objects that the prefab of a `CreateScenario` request adds to its level.
pub type ReadPrefab = fn(&str) -> MapView;

/// A point of a road's centre line: x, y and the road's width there, in metres.
type RoadPoint = [f32; 3];

/// An open camera or lidar.
#[derive(Debug, Clone, Default)]
pub struct OpenSensor {
    /// The vehicle that carries the sensor.
    pub vehicle: Option<String>,
    /// A camera's width and height in pixels.
    pub image_size: Option<[u32; 2]>,
}

/// A scenario that a client has created, and may load later.
#[derive(Debug)]
struct CreatedScenario {
    level: Option<String>,
    name: String,
    prefab: String,
}

impl CreatedScenario {
    fn has_path(&self, path: ScenarioPath) -> bool {
        let is_on_level = self.level.is_none() || self.level.as_deref() == path.level();
        is_on_level && path.is_of_scenario(&self.name)
    }

    fn size_bytes(&self) -> usize {
        self.level.as_ref().map_or(0, String::len) + self.name.len() + self.prefab.len()
    }
}

/// One level, as far as requests and replies have shown it since it was loaded.
#[derive(Debug, Default)]
pub struct ObservedLevel {
    pub name: Option<String>,
    /// A number that grows whenever the map changes, also from one level to the next.
    pub revision: u64,
    /// The cameras and lidars, by name.
    pub sensors: BTreeMap<String, OpenSensor>,
    pub drawings: Drawings,
    /// The prefab of the loaded scenario, or an empty text if the client did not create it.
    prefab: String,
    /// The scenarios that have been created in this level or in an earlier one, oldest first.
    created: VecDeque<CreatedScenario>,
    roads: BTreeMap<String, Vec<RoadPoint>>,
    waypoints: BTreeMap<String, [f32; 2]>,
    objects: Vec<Footprint>,
}

impl ObservedLevel {
    /// Returns the level that follows this one: that of the scenario at `path`, or else an empty
    /// one.
    pub fn next_level(&mut self, path: Option<ScenarioPath>) -> Self {
        let created = std::mem::take(&mut self.created);
        let loaded = path.and_then(|path| created.iter().rfind(|scenario| scenario.has_path(path)));
        let prefab = loaded.map_or_else(String::new, |scenario| scenario.prefab.clone());
        Self {
            name: path.and_then(ScenarioPath::level).map(str::to_owned),
            revision: self.revision + 1,
            prefab,
            created,
            ..Self::default()
        }
    }

    /// Updates the level from an event.
    ///
    /// `time_s` is the event's time in a file, for which closed sensors and removed drawings are
    /// kept. In a live world it is `None`, and they are forgotten.
    pub fn apply(&mut self, time_s: Option<f64>, event: WorldEvent) {
        match event {
            WorldEvent::SensorOpened {
                sensor,
                vehicle,
                image_size,
            } if self.sensors.len() < MAX_SENSORS => {
                let open_sensor = OpenSensor {
                    vehicle: vehicle.map(str::to_owned),
                    image_size,
                };
                self.sensors.insert(sensor.to_string(), open_sensor);
            }
            WorldEvent::SensorClosed(sensor) if time_s.is_none() => {
                self.sensors.remove(&sensor.to_string());
            }
            // A request without a prefab leaves the scenario's earlier one in place.
            WorldEvent::ScenarioCreated {
                level,
                name: Some(name),
                prefab: Some(prefab),
            } => self.keep_created(CreatedScenario {
                level: level.map(str::to_owned),
                name: name.to_owned(),
                prefab: prefab.to_owned(),
            }),
            WorldEvent::DrawingsAdded(drawings) => {
                self.drawings.add(time_s.unwrap_or_default(), drawings);
            }
            WorldEvent::DrawingsRemoved(drawings) => self.drawings.remove(time_s, drawings),
            _ => self.add_to_map(event),
        }
    }

    /// Keeps a created scenario, in place of an earlier one with the same level and name.
    fn keep_created(&mut self, scenario: CreatedScenario) {
        self.created
            .retain(|old| old.level != scenario.level || old.name != scenario.name);

        let kept_bytes: usize = self.created.iter().map(CreatedScenario::size_bytes).sum();
        let mut total_bytes = kept_bytes + scenario.size_bytes();
        while (self.created.len() >= MAX_CREATED_SCENARIOS || total_bytes > MAX_CREATED_BYTES)
            && let Some(oldest) = self.created.pop_front()
        {
            total_bytes -= oldest.size_bytes();
        }
        self.created.push_back(scenario);
    }

    /// Adds the roads, waypoints or object that an event shows, if any.
    fn add_to_map(&mut self, event: WorldEvent) {
        if self.roads.len() + self.waypoints.len() + self.objects.len() >= MAX_MAP_FEATURES {
            return;
        }
        match event {
            WorldEvent::RoadNetworkListed(roads) => {
                for road in roads.iter() {
                    let line = road.edges().map(centre_line).unwrap_or_default();
                    if !line.is_empty() {
                        self.roads.insert(name_of(road.key), line);
                    }
                }
            }
            WorldEvent::RoadEdgesListed { road, edges } => {
                let name = match road {
                    Some(road) => name_of(road),
                    None => format!("#{}", self.roads.len()),
                };
                self.roads.insert(name, centre_line(edges));
            }
            WorldEvent::RoadGraphListed(graph) => self.add_road_graph(graph),
            WorldEvent::ObjectsFound(objects) => {
                for object in objects.iter() {
                    if object.is_waypoint
                        && let Some(position) = object.position.first()
                    {
                        self.waypoints.insert(name_of(object.name), position);
                    }
                }
            }
            WorldEvent::MeshCreated(mesh) => match footprint_of(mesh) {
                Some(footprint) => self.objects.push(footprint),
                None => return,
            },
            _ => return,
        }
        self.revision += 1;
    }

    /// Adds each link of the navigation graph as a straight road.
    fn add_road_graph(&mut self, graph: RoadGraph) {
        let positions: BTreeMap<_, _> = graph
            .positions()
            .map(|(node, position)| (name_of(node), position))
            .collect();
        let half_widths_m: BTreeMap<_, _> = graph
            .half_widths_m()
            .map(|(node, half_width_m)| (name_of(node), half_width_m as f32))
            .collect();
        let road_point = |node: &String| {
            let [x, y] = positions.get(node)?.first()?;
            Some([x, y, 2.0 * half_widths_m.get(node)?])
        };

        for (from, links) in graph.links() {
            for link in links {
                // With its ends sorted, a link that is listed in both directions makes one road.
                let mut ends = [name_of(from), name_of(link.to)];
                ends.sort();
                let line = ends.iter().filter_map(road_point).collect();
                self.roads.insert(ends.join("\n"), line);
            }
        }
    }

    /// Describes a sensor to the page. `revision` identifies its last reading.
    pub fn sensor_info(&self, name: &str, revision: u64) -> SensorInfo {
        let sensor = self.sensors.get(name);
        SensorInfo {
            name: name.to_owned(),
            vehicle: sensor.and_then(|sensor| sensor.vehicle.clone()),
            revision,
        }
    }

    /// Returns a function that builds the level's map. The function borrows nothing, so the slow
    /// reading of the prefab can run without a lock on the level.
    pub fn map_builder(&self, read_prefab: ReadPrefab) -> impl FnOnce() -> MapView + use<> {
        let prefab = self.prefab.clone();
        let roads = self.roads.clone();
        let waypoints = self.waypoints.clone();
        let objects = self.objects.clone();
        move || {
            let mut map = read_prefab(&prefab);
            map.roads.extend(roads.into_values());
            // A waypoint that a reply has shown replaces the prefab's waypoint of that name.
            map.waypoints
                .retain(|(name, _)| !waypoints.contains_key(name));
            map.waypoints.extend(waypoints);
            map.objects.extend(objects);
            map
        }
    }
}

/// Returns the footprint of a procedural mesh, unless its position is unknown.
fn footprint_of(mesh: Mesh) -> Option<Footprint> {
    let (size, is_round) = match mesh.shape {
        MeshShape::Rectangle { size_m } => (size_m, false),
        MeshShape::Circle { radius_m } => ([2.0 * radius_m; 2], true),
    };
    // The game's quaternions turn clockwise.
    let yaw_rad = match mesh.rotation.first() {
        Some([_, _, z, w]) => -2.0 * z.atan2(w),
        None => 0.0,
    };
    Some(Footprint {
        at: mesh.position.first()?,
        size,
        turn: yaw_rad,
        round: is_round,
        roadside: false,
    })
}

/// Returns the line halfway between a road's left and right edges.
fn centre_line(edges: RoadEdges) -> Vec<RoadPoint> {
    let road_point = |edge: RoadEdge| {
        let [left_x, left_y] = edge.left.first()?;
        let [right_x, right_y] = edge.right.first()?;
        let width_m = (left_x - right_x).hypot(left_y - right_y);
        Some([(left_x + right_x) / 2.0, (left_y + right_y) / 2.0, width_m])
    };
    edges.iter().filter_map(road_point).collect()
}

/// Returns a name or an id as text.
fn name_of(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.to_owned(),
        None => json::from_value(value).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use std::f32::consts::PI;

    use serde_json::json;
    use tcom_protocol::observer::observe;
    use tcom_protocol::{Request, Table, table};

    use super::*;

    fn apply(level: &mut ObservedLevel, time_s: Option<f64>, request: Table, reply: Table) {
        for event in observe(Some(&Request::new(request)), Some(&reply), None) {
            match event {
                WorldEvent::LevelLoaded(path) => *level = level.next_level(path),
                _ => level.apply(time_s, event),
            }
        }
    }

    /// Builds a level's map, for which a prefab's text is the name of one waypoint at the origin.
    fn map_of(level: &ObservedLevel) -> MapView {
        let build_map = level.map_builder(|prefab| {
            let mut map = MapView::default();
            if !prefab.is_empty() {
                map.waypoints.push((prefab.to_owned(), [0.0; 2]));
            }
            map
        });
        build_map()
    }

    fn create_and_load(level: &mut ObservedLevel, path: &'static str) {
        let create = table! { "type" => "CreateScenario", "name" => "lap", "prefab" => "start" };
        apply(level, None, create, table! { "type" => "CreateScenario" });
        let load = table! { "type" => "LoadScenario", "path" => path };
        apply(level, None, load, table! { "type" => "MapLoaded" });
    }

    #[test]
    fn replies_about_roads_become_centre_lines() {
        let edges = || [table! { "left" => [0, 2, 0], "right" => [0, 6, 0] }];
        let roads = table! {
            "a" => table! { "edges" => edges() },
            "b" => table! { "drivability" => 1 },
        };
        let graph = table! {
            "coords" => table! { "a" => [0, 0, 0], "b" => [9, 0, 0] },
            "widths" => table! { "a" => 1, "b" => 2 },
            "graph" => table! { "a" => table! { "b" => true }, "b" => table! { "a" => true } },
        };
        let line = [0.0, 4.0, 4.0];
        let cases = [
            (
                table! { "type" => "RoadNetwork", "data" => roads.clone() },
                vec![vec![line]],
            ),
            (
                table! { "type" => "DecalRoadData", "data" => roads },
                vec![],
            ),
            (
                table! { "type" => "DecalRoadEdges", "edges" => edges() },
                vec![vec![line]],
            ),
            (
                table! { "type" => "GetRoadGraph", "data" => graph },
                vec![vec![[0.0, 0.0, 2.0], [9.0, 0.0, 4.0]]],
            ),
        ];
        for (reply, expected) in cases {
            // A road that is listed twice is drawn once.
            let mut level = ObservedLevel::default();
            for _ in 0..2 {
                apply(&mut level, None, table! { "road" => "a" }, reply.clone());
            }
            assert_eq!(map_of(&level).roads, expected);
            assert_eq!(level.revision > 0, !expected.is_empty());
        }
    }

    #[test]
    fn a_mesh_with_a_position_becomes_a_footprint() {
        let cube = table! {
            "type" => "CreateCube", "size" => [1, 2, 3], "pos" => [5, 6, 7], "rot" => [0, 0, 1, 0],
        };
        let cases = [
            (cube, Some(([2.0, 1.0], -PI, false))),
            (
                table! { "type" => "CreateCylinder", "radius" => 2, "pos" => [5, 6, 7] },
                Some(([2.0, 2.0], 0.0, true)),
            ),
            (table! { "type" => "CreateCylinder", "radius" => 2 }, None),
        ];
        for (request, expected) in cases {
            let mut level = ObservedLevel::default();
            apply(
                &mut level,
                None,
                request,
                table! { "type" => "CreatedCube" },
            );
            let found = map_of(&level).objects.pop();
            assert_eq!(
                found.map(|found| (found.size, found.turn, found.round)),
                expected
            );
            assert_eq!(found.map(|found| found.at), expected.map(|_| [5.0, 6.0]));
        }
    }

    #[test]
    fn a_level_has_the_prefab_only_of_the_scenario_that_was_loaded() {
        let cases = [
            ("/levels/italy/scenarios/lap/lap.json", Some("italy"), 1),
            ("/levels/utah/scenarios/other.json", Some("utah"), 0),
            ("elsewhere", None, 0),
        ];
        for (path, name, waypoint_count) in cases {
            let mut level = ObservedLevel::default();
            create_and_load(&mut level, path);
            assert_eq!(level.name.as_deref(), name);
            assert_eq!(map_of(&level).waypoints.len(), waypoint_count, "{path}");
            assert_eq!(level.revision, 1);
        }
    }

    #[test]
    fn each_created_scenario_is_kept_until_it_is_replaced_or_has_to_make_room() {
        fn create(observed: &mut ObservedLevel, level: &str, name: &str, prefab: &str) {
            let request = table! {
                "type" => "CreateScenario", "level" => level.to_owned(), "name" => name.to_owned(),
                "prefab" => prefab.to_owned(),
            };
            apply(
                observed,
                None,
                request,
                table! { "type" => "CreateScenario" },
            );
        }
        fn loaded_prefab(observed: &mut ObservedLevel, level: &str, name: &str) -> String {
            let path = format!("/levels/{level}/scenarios/{name}/{name}.json");
            let request = table! { "type" => "LoadScenario", "path" => path };
            apply(observed, None, request, table! { "type" => "MapLoaded" });
            observed.prefab.clone()
        }

        let mut observed = ObservedLevel::default();
        create(&mut observed, "italy", "a", "first");
        create(&mut observed, "italy", "b", "second");
        create(&mut observed, "utah", "a", "third");
        create(&mut observed, "italy", "b", "fourth");
        assert_eq!(loaded_prefab(&mut observed, "italy", "a"), "first");
        assert_eq!(loaded_prefab(&mut observed, "italy", "b"), "fourth");
        assert_eq!(loaded_prefab(&mut observed, "utah", "a"), "third");

        for number in 0..MAX_CREATED_SCENARIOS - 2 {
            create(&mut observed, "utah", &number.to_string(), "other");
        }
        assert_eq!(loaded_prefab(&mut observed, "italy", "a"), "");
        assert_eq!(loaded_prefab(&mut observed, "utah", "a"), "third");

        create(
            &mut observed,
            "utah",
            "large",
            &"x".repeat(MAX_CREATED_BYTES),
        );
        assert_eq!(observed.created.len(), 1);
    }

    #[test]
    fn a_listed_waypoint_replaces_that_of_the_prefab() {
        let mut level = ObservedLevel::default();
        create_and_load(&mut level, "/levels/italy/scenarios/lap.json");
        let objects = [
            table! { "type" => "BeamNGWaypoint", "name" => "start", "position" => [1, 2, 3] },
            table! { "type" => "TSStatic", "name" => "tree", "position" => [4, 5, 6] },
        ];
        let reply = table! { "type" => "ClassObjects", "objects" => objects };
        apply(&mut level, None, table! {}, reply);
        assert_eq!(
            json!(map_of(&level).waypoints),
            json!([["start", [1.0, 2.0]]])
        );
    }

    #[test]
    fn only_a_file_keeps_a_closed_sensor() {
        for (time_s, vehicle) in [(Some(1.0), Some("ego")), (None, None)] {
            let mut level = ObservedLevel::default();
            let open = table! { "type" => "OpenLidar", "name" => "roof", "vid" => "ego" };
            apply(&mut level, time_s, open, table! { "type" => "OpenedLidar" });
            assert!(level.sensors.contains_key("Lidar/roof"));

            let close = table! { "type" => "CloseLidar", "name" => "roof" };
            apply(
                &mut level,
                time_s,
                close,
                table! { "type" => "ClosedLidar" },
            );
            assert_eq!(
                level.sensor_info("Lidar/roof", 0).vehicle.as_deref(),
                vehicle
            );
        }
    }
}
