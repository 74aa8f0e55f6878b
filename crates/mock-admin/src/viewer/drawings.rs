//! The debug drawings that a client has added to a level.

use std::collections::BTreeMap;
use std::ops::Range;
use std::slice;

use serde::Serialize;
use tcom_protocol::{Table, Value};

use super::observed_level::{first_numbers, list_items};

/// Maximum number of current drawings that are kept, and of removed ones. A client can add them
/// without end.
const MAX_KEPT_DRAWINGS: usize = 200_000;
/// Maximum number of drawings that the page gets.
const MAX_SHOWN_DRAWINGS: usize = 2000;
/// Maximum length of the text of a drawing.
const MAX_TEXT_CHARS: usize = 200;

/// The names that the protocol uses for one kind of drawing.
struct DrawingKind {
    /// The type of the request that adds such a drawing.
    request: &'static str,
    /// The field of that request with the drawing's points.
    points_field: &'static str,
    /// The `objType` with which `RemoveDebugObjects` removes such a drawing.
    name: &'static str,
    /// The field of the reply with the new drawing's id.
    id_field: &'static str,
}

static DRAWING_KINDS: [DrawingKind; 7] = [
    DrawingKind {
        request: "AddDebugSpheres",
        points_field: "coordinates",
        name: "spheres",
        id_field: "sphereIDs",
    },
    DrawingKind {
        request: "AddDebugPolyline",
        points_field: "coordinates",
        name: "polylines",
        id_field: "lineID",
    },
    DrawingKind {
        request: "AddDebugCylinder",
        points_field: "circlePositions",
        name: "cylinders",
        id_field: "cylinderID",
    },
    DrawingKind {
        request: "AddDebugTriangle",
        points_field: "vertices",
        name: "triangles",
        id_field: "triangleID",
    },
    DrawingKind {
        request: "AddDebugRectangle",
        points_field: "vertices",
        name: "rectangles",
        id_field: "rectangleID",
    },
    DrawingKind {
        request: "AddDebugText",
        points_field: "origin",
        name: "text",
        id_field: "textID",
    },
    DrawingKind {
        request: "AddDebugSquarePrism",
        points_field: "endPoints",
        name: "squarePrisms",
        id_field: "prismID",
    },
];

/// A debug drawing, seen from above.
#[derive(Debug, Clone, Serialize)]
pub struct Drawing {
    /// The [`DrawingKind::name`].
    kind: &'static str,
    points: Vec<[f32; 2]>,
    /// The radius of a sphere or a cylinder.
    #[serde(rename = "radius")]
    radius_m: f32,
    /// Red, green and blue, from 0 to 1.
    colour: Option<[f32; 3]>,
    text: Option<String>,
    /// The time from the drawing's addition to its removal.
    #[serde(skip)]
    lifetime_s: Range<f64>,
}

/// The debug drawings of one level.
#[derive(Debug, Default)]
pub struct Drawings {
    /// The drawings that have not been removed, by their kind's name and their id.
    current: BTreeMap<(&'static str, u64), Drawing>,
    /// The removed drawings of a file, which are still shown at earlier times.
    removed: Vec<Drawing>,
}

impl Drawings {
    /// Adds the drawings of a successful `AddDebug...` request that came at `time_s`.
    pub fn add(&mut self, time_s: f64, request: &Table, reply: &Table) {
        let request_kind = request["type"].as_text();
        let Some(kind) = DRAWING_KINDS
            .iter()
            .find(|kind| request_kind == Some(kind.request))
        else {
            return;
        };

        let mut add_one = |id: &Value, points: &[Value], radius: &Value, colour: &Value| {
            let Some(id) = id.as_number() else { return };
            if self.current.len() >= MAX_KEPT_DRAWINGS {
                return;
            }
            let text = request["content"].as_text();
            let drawing = Drawing {
                kind: kind.name,
                points: points.iter().filter_map(first_numbers).collect(),
                radius_m: radius.as_number().unwrap_or_default() as f32,
                colour: first_numbers(colour),
                text: text.map(|text| text.chars().take(MAX_TEXT_CHARS).collect()),
                lifetime_s: time_s..f64::INFINITY,
            };
            self.current.insert((kind.name, id as u64), drawing);
        };

        let id = &reply[kind.id_field];
        let points = &request[kind.points_field];
        match kind.name {
            // One request adds many spheres, with a list for each of their properties.
            "spheres" => {
                let spheres = list_items(id).iter().zip(list_items(points));
                let radii = list_items(&request["radii"]);
                let styles = radii.iter().zip(list_items(&request["colors"]));
                for ((id, centre), (radius, colour)) in spheres.zip(styles) {
                    add_one(id, slice::from_ref(centre), radius, colour);
                }
            }
            // A text has one point, which is not in a list.
            "text" => add_one(id, slice::from_ref(points), &Value::Nil, &request["color"]),
            _ => add_one(
                id,
                list_items(points),
                &request["radius"],
                &request["color"],
            ),
        }
    }

    /// Removes the drawings that a `RemoveDebugObjects` request names. With the request's `time_s`,
    /// they are kept for earlier times.
    pub fn remove(&mut self, time_s: Option<f64>, request: &Table) {
        let name = request["objType"].as_text();
        let Some(kind) = DRAWING_KINDS.iter().find(|kind| name == Some(kind.name)) else {
            return;
        };
        let ids = list_items(&request["objIDs"]);
        for id in ids.iter().filter_map(Value::as_number) {
            let Some(mut drawing) = self.current.remove(&(kind.name, id as u64)) else {
                continue;
            };
            if let Some(time_s) = time_s
                && self.removed.len() < MAX_KEPT_DRAWINGS
            {
                drawing.lifetime_s.end = time_s;
                self.removed.push(drawing);
            }
        }
    }

    /// Returns the drawings to show at `time_s`.
    pub fn visible_at(&self, time_s: f64) -> Vec<Drawing> {
        self.current
            .values()
            .chain(&self.removed)
            .filter(|drawing| drawing.lifetime_s.contains(&time_s))
            .take(MAX_SHOWN_DRAWINGS)
            .cloned()
            .collect()
    }
}
