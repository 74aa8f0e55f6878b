//! The debug drawings that a client has added to a level.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use tcom_protocol::observer::{AddedDrawings, RemovedDrawings, Vector};

/// Maximum number of current drawings that are kept, and of removed ones. A client can add them
/// without end.
const MAX_KEPT_DRAWINGS: usize = 200_000;
/// Maximum number of drawings that the page gets.
const MAX_SHOWN_DRAWINGS: usize = 2000;
/// Maximum length of the text of a drawing.
const MAX_TEXT_CHARS: usize = 200;

/// A debug drawing, seen from above.
#[derive(Debug, Clone, Serialize)]
pub struct Drawing {
    /// The protocol's name for this kind of drawing, such as `spheres`.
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
    /// Adds drawings that came at `time_s`.
    pub fn add(&mut self, time_s: f64, drawings: AddedDrawings) {
        let kind = drawings.kind.into();
        for added in drawings.iter() {
            if self.current.len() >= MAX_KEPT_DRAWINGS {
                return;
            }
            let shorten = |text: &str| text.chars().take(MAX_TEXT_CHARS).collect();
            let drawing = Drawing {
                kind,
                points: added.points().filter_map(Vector::first).collect(),
                radius_m: added.radius_m.unwrap_or_default() as f32,
                colour: added.colour.first(),
                text: added.text.map(shorten),
                lifetime_s: time_s..f64::INFINITY,
            };
            self.current.insert((kind, added.id), drawing);
        }
    }

    /// Removes drawings. With the `time_s` of their removal, they are kept for earlier times.
    pub fn remove(&mut self, time_s: Option<f64>, drawings: RemovedDrawings) {
        for id in drawings.ids() {
            let Some(mut drawing) = self.current.remove(&(drawings.kind.into(), id)) else {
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

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tcom_protocol::observer::{WorldEvent, observe};
    use tcom_protocol::{Request, Table, table};

    use super::*;

    fn apply(drawings: &mut Drawings, time_s: Option<f64>, request: Table, reply: Table) {
        match observe(Some(&Request::new(request)), Some(&reply), None).next() {
            Some(WorldEvent::DrawingsAdded(added)) => drawings.add(time_s.unwrap_or(0.0), added),
            Some(WorldEvent::DrawingsRemoved(removed)) => drawings.remove(time_s, removed),
            other => panic!("{other:?} is not about drawings"),
        }
    }

    fn add_text(drawings: &mut Drawings, time_s: f64, id: u32, text: &str) {
        let request = table! {
            "type" => "AddDebugText", "origin" => [1, 2, 3], "color" => [1, 0, 0, 1],
            "content" => text.to_owned(),
        };
        apply(drawings, Some(time_s), request, table! { "textID" => id });
    }

    #[test]
    fn the_page_gets_a_drawing_from_above_with_a_short_text() {
        let mut drawings = Drawings::default();
        add_text(&mut drawings, 0.0, 1, &"é".repeat(MAX_TEXT_CHARS + 1));
        let expected = json!([{
            "kind": "text", "points": [[1.0, 2.0]], "radius": 0.0, "colour": [1.0, 0.0, 0.0],
            "text": "é".repeat(MAX_TEXT_CHARS),
        }]);
        assert_eq!(json!(drawings.visible_at(0.0)), expected);
    }

    #[test]
    fn a_drawing_is_shown_from_its_addition_to_its_removal() {
        // The last column has the numbers of drawings at 0, 1, 2 and 3 s.
        let cases = [
            ("text", 7, Some(3.0), [0, 1, 1, 0]),
            ("text", 7, None, [0, 0, 0, 0]),
            ("text", 8, Some(3.0), [0, 1, 1, 1]),
            ("spheres", 7, Some(3.0), [0, 1, 1, 1]),
        ];
        for (kind, id, removal_s, expected) in cases {
            let mut drawings = Drawings::default();
            add_text(&mut drawings, 1.0, 7, "hello");
            let removal =
                table! { "type" => "RemoveDebugObjects", "objType" => kind, "objIDs" => [id] };
            apply(&mut drawings, removal_s, removal, table! {});

            let counts = [0.0, 1.0, 2.0, 3.0].map(|time_s| drawings.visible_at(time_s).len());
            assert_eq!(counts, expected, "{kind} {id} at {removal_s:?}");
        }
    }

    #[test]
    fn the_page_gets_a_limited_number_of_drawings() {
        let mut drawings = Drawings::default();
        for id in 0..=MAX_SHOWN_DRAWINGS as u32 {
            add_text(&mut drawings, 0.0, id, "");
        }
        assert_eq!(drawings.visible_at(0.0).len(), MAX_SHOWN_DRAWINGS);
    }
}
