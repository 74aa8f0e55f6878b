//! Rebuilds a level from the traffic: its roads, objects, debug drawings and sensors, but not its
//! vehicles.

use std::collections::BTreeMap;

use backend_api::map_view::{Footprint, MapView, SensorInfo};
use tcom_protocol::sensors::{MAX_SENSORS, Sensor, sensor_of};
use tcom_protocol::{Request, Table, Value, error_text};
use tcom_rules::json;

use super::drawings::Drawings;

/// Once a level has this many roads, waypoints and objects together, no more are added. A client
/// can create them without end.
const MAX_MAP_FEATURES: usize = 200_000;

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
#[derive(Debug, Default)]
struct CreatedScenario {
    name: String,
    prefab: String,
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
    /// The scenario that was created last, in this level or in an earlier one.
    last_created: CreatedScenario,
    roads: BTreeMap<String, Vec<RoadPoint>>,
    waypoints: BTreeMap<String, [f32; 2]>,
    objects: Vec<Footprint>,
}

impl ObservedLevel {
    /// Whether [`Self::observe`] or [`Self::next_level`] may need a request of this type, and not
    /// only its reply.
    pub fn needs_request(kind: &str) -> bool {
        const PREFIXES: [&str; 9] = [
            "AddDebug",
            "RemoveDebug",
            "Create",
            "Load",
            "Open",
            "Close",
            "PollCamera",
            "PollLidar",
            "GetDecalRoadEdges",
        ];
        PREFIXES.iter().any(|prefix| kind.starts_with(prefix))
    }

    /// Returns the level that follows this one: the level that `request` loads, or else an empty
    /// one.
    pub fn next_level(&mut self, request: &Table) -> Self {
        // A scenario's path has the form `/levels/<level>/scenarios/.../<scenario>.json`.
        let path = request["path"].as_text().unwrap_or_default();
        let name = path.split('/').skip_while(|part| *part != "levels").nth(1);

        let last_created = std::mem::take(&mut self.last_created);
        let prefab = if path.ends_with(&format!("/{}.json", last_created.name)) {
            last_created.prefab.clone()
        } else {
            String::new()
        };
        Self {
            name: name.map(str::to_owned),
            revision: self.revision + 1,
            prefab,
            last_created,
            ..Self::default()
        }
    }

    /// Updates the level from a request and its reply, either of which may be empty.
    ///
    /// `time_s` is the exchange's time in a file, for which closed sensors and removed drawings are
    /// kept. In a live world it is `None`, and they are forgotten.
    pub fn observe(&mut self, time_s: Option<f64>, request: &Table, reply: &Table) {
        if error_text(reply).is_some() {
            return;
        }
        let kind = request["type"].as_text().unwrap_or_default();
        let text_field = |key: &str| request[key].as_text().map(str::to_owned);
        match (kind, sensor_of(&Request::new(request.clone()))) {
            ("OpenCamera" | "OpenLidar", Some(name)) if self.sensors.len() < MAX_SENSORS => {
                let sensor = Sensor {
                    opened_by: request.clone(),
                };
                let open_sensor = OpenSensor {
                    vehicle: text_field("vid"),
                    image_size: sensor.size(),
                };
                self.sensors.insert(name, open_sensor);
            }
            ("CloseCamera" | "CloseLidar", Some(name)) if time_s.is_none() => {
                self.sensors.remove(&name);
            }
            ("CreateScenario", _) => {
                self.last_created = match (text_field("name"), text_field("prefab")) {
                    (Some(name), Some(prefab)) => CreatedScenario { name, prefab },
                    _ => CreatedScenario::default(),
                };
            }
            ("RemoveDebugObjects", _) => self.drawings.remove(time_s, request),
            _ if kind.starts_with("AddDebug") => {
                self.drawings
                    .add(time_s.unwrap_or_default(), request, reply);
            }
            _ => self.observe_map(request, reply),
        }
    }

    /// Adds the roads, waypoints or object that an exchange shows, if any.
    fn observe_map(&mut self, request: &Table, reply: &Table) {
        if self.roads.len() + self.waypoints.len() + self.objects.len() >= MAX_MAP_FEATURES {
            return;
        }
        let Some(reply_kind) = reply["type"].as_text() else {
            return;
        };
        match reply_kind {
            "RoadNetwork" => {
                for (key, road) in reply["data"].entries() {
                    let line = centre_line(&road["edges"]);
                    if !line.is_empty() {
                        self.roads.insert(name_of(key), line);
                    }
                }
            }
            "DecalRoadEdges" => {
                // Only the request names the road, and a capture may lack the request.
                let name = match request.get("road") {
                    Some(road) => name_of(road),
                    None => format!("#{}", self.roads.len()),
                };
                self.roads.insert(name, centre_line(&reply["edges"]));
            }
            "GetRoadGraph" => self.add_road_graph(&reply["data"]),
            "ClassObjects" => {
                for object in list_items(&reply["objects"]) {
                    if object["type"].as_text() == Some("BeamNGWaypoint")
                        && let Some(position) = first_numbers(&object["position"])
                    {
                        self.waypoints.insert(name_of(&object["name"]), position);
                    }
                }
            }
            _ => match created_footprint(request) {
                Some(footprint) => self.objects.push(footprint),
                None => return,
            },
        }
        self.revision += 1;
    }

    /// Adds each link of the navigation graph as a straight road.
    fn add_road_graph(&mut self, data: &Value) {
        let by_node = |field: &str| -> BTreeMap<String, &Value> {
            let entries = data[field].entries().iter();
            entries
                .map(|(node, value)| (name_of(node), value))
                .collect()
        };
        let positions = by_node("coords");
        // The game's `widths` are the nodes' radii (ge/extensions/tech/sensors.lua).
        let half_widths = by_node("widths");
        let road_point = |node: &String| {
            let [x, y] = first_numbers(positions.get(node)?)?;
            let half_width_m = half_widths.get(node)?.as_number()? as f32;
            Some([x, y, 2.0 * half_width_m])
        };

        for (from, links) in data["graph"].entries() {
            for (to, _) in links.entries() {
                // With its ends sorted, a link that is listed in both directions makes one road.
                let mut ends = [name_of(from), name_of(to)];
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

/// Returns the footprint of the procedural mesh that a request such as `CreateCube` creates.
fn created_footprint(request: &Table) -> Option<Footprint> {
    let number = |key| request[key].as_number().map(|number| number as f32);
    let kind = request["type"].as_text()?;
    let is_round = matches!(kind, "CreateCylinder" | "CreateCone");
    let size = match kind {
        "CreateCube" => {
            // The game swaps a cube's first two sizes
            // (ge/extensions/util/trackBuilder/proceduralPrimitives.lua).
            let [length, width] = first_numbers(&request["size"])?;
            [width, length]
        }
        "CreateBump" => [number("width")?, number("length")?],
        "CreateRing" => [number("thickness")?, 2.0 * number("radius")?],
        _ if is_round => [2.0 * number("radius")?; 2],
        _ => return None,
    };
    // The game's quaternions turn clockwise.
    let yaw_rad = match first_numbers(&request["rot"]) {
        Some([_, _, z, w]) => -2.0 * z.atan2(w),
        None => 0.0,
    };
    Some(Footprint {
        at: first_numbers(&request["pos"])?,
        size,
        turn: yaw_rad,
        round: is_round,
        roadside: false,
    })
}

/// Returns a road's centre line, given the list of its left and right edge points.
fn centre_line(edges: &Value) -> Vec<RoadPoint> {
    let road_point = |edge: &Value| {
        let [left_x, left_y] = first_numbers(&edge["left"])?;
        let [right_x, right_y] = first_numbers(&edge["right"])?;
        let width_m = (left_x - right_x).hypot(left_y - right_y);
        Some([(left_x + right_x) / 2.0, (left_y + right_y) / 2.0, width_m])
    };
    list_items(edges).iter().filter_map(road_point).collect()
}

/// Returns a name or an id as text.
fn name_of(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.to_owned(),
        None => json::from_value(value).to_string(),
    }
}

/// Returns the first `N` numbers of a list, and so drops the height of a position or the alpha of a
/// colour.
pub(super) fn first_numbers<const N: usize>(value: &Value) -> Option<[f32; N]> {
    let items = value.as_list()?.first_chunk::<N>()?;
    let mut numbers = [0.0; N];
    for (number, item) in numbers.iter_mut().zip(items) {
        *number = item.as_number()? as f32;
    }
    Some(numbers)
}

/// Returns the items of a list, or none if `value` is not a list.
pub(super) fn list_items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or_default()
}
