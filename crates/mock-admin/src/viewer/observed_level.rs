//! What the traffic reveals of a level beside its vehicles: roads, objects, debug drawings and
//! sensors.

use std::collections::BTreeMap;

use serde::Serialize;
use tcom_protocol::scene::{Footprint, Scene};
use tcom_protocol::sensors::{MAX_SENSORS, Sensor, sensor_of};
use tcom_protocol::{Table, Value, error_text};
use tcom_rules::json;

/// Of each kind of thing. A client can invent them without end.
const MAX_THINGS: usize = 200_000;
const MAX_SHOWN_DRAWINGS: usize = 2000;

/// Gives what the prefab of a `CreateScenario` adds to its level.
pub type ReadPrefab = fn(&str) -> Scene;

/// The request, the field with its points, the `objType` that removes it, and the reply's field
/// with its id.
const DRAWINGS: [[&str; 4]; 7] = [
    ["AddDebugSpheres", "coordinates", "spheres", "sphereIDs"],
    ["AddDebugPolyline", "coordinates", "polylines", "lineID"],
    [
        "AddDebugCylinder",
        "circlePositions",
        "cylinders",
        "cylinderID",
    ],
    ["AddDebugTriangle", "vertices", "triangles", "triangleID"],
    ["AddDebugRectangle", "vertices", "rectangles", "rectangleID"],
    ["AddDebugText", "origin", "text", "textID"],
    [
        "AddDebugSquarePrism",
        "endPoints",
        "squarePrisms",
        "prismID",
    ],
];

/// A debug drawing.
#[derive(Debug, Clone, Serialize)]
pub struct Drawing {
    kind: &'static str,
    points: Vec<[f32; 2]>,
    radius: f32,
    colour: Option<[f32; 3]>,
    text: Option<String>,
    #[serde(skip)]
    span_s: std::ops::Range<f64>,
}

/// An open camera or lidar.
#[derive(Debug, Clone, Default)]
pub struct Opened {
    pub vehicle: Option<String>,
    pub size: Option<[u32; 2]>,
}

/// Of one level, from its load on.
#[derive(Debug, Default)]
pub struct Scenery {
    pub level: Option<String>,
    pub revision: u64,
    pub sensors: BTreeMap<String, Opened>,
    prefab: String,
    /// The name and the prefab of the scenario that was created last.
    created: (String, String),
    roads: BTreeMap<String, Vec<[f32; 3]>>,
    waypoints: BTreeMap<String, [f32; 2]>,
    objects: Vec<Footprint>,
    drawings: BTreeMap<(&'static str, u64), Drawing>,
    removed_drawings: Vec<Drawing>,
}

/// A place may come with its height, and a colour with its alpha.
fn first_numbers<const N: usize>(value: &Value) -> Option<[f32; N]> {
    let first = value
        .as_list()?
        .iter()
        .take(N)
        .map(|item| item.as_number().map(|number| number as f32));
    first.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or_default()
}

fn middle_line(edges: &Value) -> Vec<[f32; 3]> {
    let cut = |edge: &Value| {
        let ([left_x, left_y], [right_x, right_y]) = (
            first_numbers(&edge["left"])?,
            first_numbers(&edge["right"])?,
        );
        Some([
            (left_x + right_x) / 2.0,
            (left_y + right_y) / 2.0,
            (left_x - right_x).hypot(left_y - right_y),
        ])
    };
    items(edges).iter().filter_map(cut).collect()
}

impl Scenery {
    /// Whether [`Self::learn`] may need a request of that type.
    pub fn needs(kind: &str) -> bool {
        const STARTS: [&str; 9] = [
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
        STARTS.iter().any(|start| kind.starts_with(start))
    }

    /// Those of the level that comes with this exchange.
    pub fn next(&mut self, request: &Table) -> Self {
        let (path, created) = (
            request["path"].as_text().unwrap_or_default(),
            std::mem::take(&mut self.created),
        );
        let level = path
            .split('/')
            .skip_while(|part| *part != "levels")
            .nth(1)
            .map(str::to_owned);
        let prefab = if path.ends_with(&format!("/{}.json", created.0)) {
            created.1.clone()
        } else {
            String::new()
        };
        Self {
            level,
            prefab,
            created,
            revision: self.revision + 1,
            ..Self::default()
        }
    }

    /// Either may be empty. Without a `time_s`, what is removed is forgotten.
    pub fn learn(&mut self, time_s: Option<f64>, request: &Table, reply: &Table) {
        if error_text(reply).is_some() {
            return;
        }
        let (kind, text) = (
            request["type"].as_text().unwrap_or_default(),
            |key: &str| request[key].as_text().map(str::to_owned),
        );
        match (kind, sensor_of(request)) {
            ("OpenCamera" | "OpenLidar", Some(name)) if self.sensors.len() < MAX_SENSORS => {
                let size = Sensor {
                    opened_by: request.clone(),
                }
                .size();
                self.sensors.insert(
                    name,
                    Opened {
                        vehicle: text("vid"),
                        size,
                    },
                );
            }
            ("CloseCamera" | "CloseLidar", Some(name)) if time_s.is_none() => {
                drop(self.sensors.remove(&name))
            }
            ("CreateScenario", _) => {
                self.created = text("name").zip(text("prefab")).unwrap_or_default()
            }
            ("RemoveDebugObjects", _) => {
                let known = DRAWINGS
                    .iter()
                    .map(|row| row[2])
                    .find(|kind| request["objType"].as_text() == Some(kind));
                for id in items(&request["objIDs"])
                    .iter()
                    .filter_map(Value::as_number)
                {
                    let removed = known
                        .and_then(|kind| self.drawings.remove(&(kind, id as u64)))
                        .zip(time_s);
                    let ended = removed.map(|(drawing, end_s)| Drawing {
                        span_s: drawing.span_s.start..end_s,
                        ..drawing
                    });
                    self.removed_drawings
                        .extend(ended.filter(|_| self.removed_drawings.len() < MAX_THINGS));
                }
            }
            _ if kind.starts_with("AddDebug") => {
                self.draw(time_s.unwrap_or_default(), request, reply)
            }
            _ if self.roads.len() + self.waypoints.len() + self.objects.len() < MAX_THINGS => {
                self.revision += u64::from(self.survey(request, reply).is_some());
            }
            _ => {}
        }
    }

    /// `None` if it tells nothing of the map.
    fn survey(&mut self, request: &Table, reply: &Table) -> Option<()> {
        let name = |key: &Value| {
            key.as_text()
                .map_or_else(|| json::of_value(key).to_string(), str::to_owned)
        };
        match reply["type"].as_text()? {
            "RoadNetwork" => {
                let roads = reply["data"]
                    .entries()
                    .iter()
                    .map(|(key, road)| (name(key), middle_line(&road["edges"])));
                self.roads
                    .extend(roads.filter(|(_, line)| !line.is_empty()));
            }
            "DecalRoadEdges" => {
                let key = request
                    .get("road")
                    .map_or(format!("#{}", self.roads.len()), name);
                self.roads.insert(key, middle_line(&reply["edges"]));
            }
            "GetRoadGraph" => {
                let by_name = |key| {
                    reply["data"][key]
                        .entries()
                        .iter()
                        .map(|(node, value)| (name(node), value))
                        .collect()
                };
                let [places, half_widths]: [BTreeMap<_, _>; 2] = ["coords", "widths"].map(by_name);
                let cut = |node: &String| {
                    let [x, y] = first_numbers(places.get(node)?)?;
                    Some([x, y, 2.0 * half_widths.get(node)?.as_number()? as f32])
                };
                for (from, links) in reply["data"]["graph"].entries() {
                    for mut ends in links.entries().iter().map(|(to, _)| [name(from), name(to)]) {
                        ends.sort();
                        self.roads
                            .insert(ends.join("\n"), ends.iter().filter_map(cut).collect());
                    }
                }
            }
            "ClassObjects" => {
                let found = items(&reply["objects"])
                    .iter()
                    .filter(|found| found["type"].as_text() == Some("BeamNGWaypoint"));
                self.waypoints.extend(found.filter_map(|found| {
                    Some((name(&found["name"]), first_numbers(&found["position"])?))
                }));
            }
            _ => {
                let number = |key| request[key].as_number().map(|number| number as f32);
                let (size, round) = match request["type"].as_text()? {
                    "CreateCube" => (
                        first_numbers(&request["size"]).map(|[length, width]| [width, length])?,
                        false,
                    ),
                    "CreateBump" => ([number("width")?, number("length")?], false),
                    "CreateCylinder" | "CreateCone" => ([2.0 * number("radius")?; 2], true),
                    "CreateRing" => ([number("thickness")?, 2.0 * number("radius")?], false),
                    _ => return None,
                };
                // The game's quaternions turn clockwise.
                let turn =
                    first_numbers(&request["rot"]).map_or(0.0, |[_, _, z, w]| -2.0 * z.atan2(w));
                self.objects.push(Footprint {
                    at: first_numbers(&request["pos"])?,
                    size,
                    turn,
                    round,
                    roadside: false,
                });
            }
        }
        Some(())
    }

    fn draw(&mut self, time_s: f64, request: &Table, reply: &Table) {
        let Some(&[_, field, kind, id_field]) = DRAWINGS
            .iter()
            .find(|row| request["type"].as_text() == Some(row[0]))
        else {
            return;
        };
        let mut add = |id: &Value, points: &[Value], radius: &Value, colour: &Value| {
            let drawing = Drawing {
                kind,
                points: points.iter().filter_map(first_numbers).collect(),
                radius: radius.as_number().unwrap_or_default() as f32,
                colour: first_numbers(colour),
                text: request["content"]
                    .as_text()
                    .map(|text| text.chars().take(200).collect()),
                span_s: time_s..f64::INFINITY,
            };
            let id = id.as_number().filter(|_| self.drawings.len() < MAX_THINGS);
            self.drawings
                .extend(id.map(|id| ((kind, id as u64), drawing)));
        };
        match kind {
            "spheres" => {
                let looks = items(&request["radii"])
                    .iter()
                    .zip(items(&request["colors"]));
                let spheres = items(&reply[id_field])
                    .iter()
                    .zip(items(&request[field]).chunks(1))
                    .zip(looks);
                spheres
                    .for_each(|((id, middle), (radius, colour))| add(id, middle, radius, colour));
            }
            "text" => add(
                &reply[id_field],
                std::slice::from_ref(&request[field]),
                &Value::Nil,
                &request["color"],
            ),
            _ => add(
                &reply[id_field],
                items(&request[field]),
                &request["radius"],
                &request["color"],
            ),
        }
    }

    pub fn drawings(&self, time_s: f64) -> Vec<Drawing> {
        let shown = self
            .drawings
            .values()
            .chain(&self.removed_drawings)
            .filter(|drawing| drawing.span_s.contains(&time_s));
        shown.take(MAX_SHOWN_DRAWINGS).cloned().collect()
    }

    /// What takes long is left to the function that it gives.
    pub fn scene(&self, read_prefab: ReadPrefab) -> impl FnOnce() -> Scene + use<> {
        let (prefab, roads, waypoints) = (
            self.prefab.clone(),
            self.roads.clone(),
            self.waypoints.clone(),
        );
        let objects = self.objects.clone();
        move || {
            let mut scene = read_prefab(&prefab);
            scene.roads.extend(roads.into_values());
            scene
                .waypoints
                .retain(|(name, _)| !waypoints.contains_key(name));
            scene.waypoints.extend(waypoints);
            scene.objects.extend(objects);
            scene
        }
    }
}
