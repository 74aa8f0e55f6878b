//! The fields of a `DecalRoad` as the game writes them, and what they mean for a road.

use std::ops::RangeInclusive;

use sim_core::roads::{Lanes, Road, Spline};
use tcom_protocol::Value;

/// The fields that the game reads back as `0` or `1`, however they were written.
const FLAGS: [&str; 12] = [
    "autoJunction",
    "autoLanes",
    "endTangent",
    "flipDirection",
    "gatedRoad",
    "hiddenInNavi",
    "improvedSpline",
    "looped",
    "oneWay",
    "overObjects",
    "startTangent",
    "useSubdivisions",
];

/// A road's fields as text. Reading one that cannot be used gives its default, and leaves a
/// complaint.
pub struct RoadFields {
    texts: Vec<(String, String)>,
    /// A message for each field that has been read and cannot be used.
    pub complaints: Vec<String>,
}

impl RoadFields {
    pub fn new(mut texts: Vec<(String, String)>) -> Self {
        for (key, text) in &mut texts {
            if FLAGS.iter().any(|flag| flag.eq_ignore_ascii_case(key))
                && let Ok(is_on) = text.to_lowercase().parse::<bool>()
            {
                *text = u8::from(is_on).to_string();
            }
        }
        Self {
            texts,
            complaints: Vec::new(),
        }
    }

    /// The game leaves a field that was never set empty.
    fn text(&self, name: &str) -> Option<&str> {
        let found = self
            .texts
            .iter()
            .rfind(|(key, _)| key.eq_ignore_ascii_case(name));
        found
            .map(|(_, text)| text.trim())
            .filter(|text| !text.is_empty())
    }

    fn number(&mut self, name: &str, range: RangeInclusive<f64>) -> Option<f64> {
        let text = self.text(name)?;
        let number = text.parse().ok().filter(|number| range.contains(number));
        if number.is_none() {
            self.complaints.push(format!(
                "{name} must be a number from {} to {}, not '{text}'",
                range.start(),
                range.end()
            ));
        }
        number
    }

    pub fn flag(&mut self, name: &str, default: bool) -> bool {
        match self.text(name) {
            None => default,
            Some("0") => false,
            Some("1") => true,
            Some(text) => {
                self.complaints
                    .push(format!("{name} must be true or false, not '{text}'"));
                default
            }
        }
    }

    /// The rule that makes the road's edges.
    pub fn spline(&mut self, is_mesh: bool) -> Spline {
        if self.flag("improvedSpline", false) && !is_mesh {
            let smoothness = self.number("smoothness", -100.0..=100.0).unwrap_or(0.5);
            Spline::Improved {
                smoothness,
                detail: self.number("detail", 0.001..=1000.0).unwrap_or(0.1),
            }
        } else {
            Spline::BreakAngle {
                angle_deg: self.number("breakAngle", 0.0..=1e6).unwrap_or(3.0),
                has_heights: is_mesh,
            }
        }
    }

    /// A road that has no shape yet.
    pub fn road(&mut self) -> Road {
        Road {
            drivability: self.number("drivability", -1e6..=1e6).unwrap_or(-1.0),
            speed_limit_mps: self
                .number("speedLimit", -1e6..=1e6)
                .filter(|limit_mps| *limit_mps > 0.0),
            is_one_way: self.flag("oneWay", false),
            lanes: self.lanes(),
            is_flipped: self.flag("flipDirection", false),
            is_private: self.flag("gatedRoad", false) || self.text("type") == Some("private"),
            joins_midway: self.flag("autoJunction", true),
            has_graph_from_edges: self.flag("useSubdivisions", true),
            is_looped: self.flag("looped", false),
            fields: self.texts.clone(),
            ..Road::default()
        }
    }

    fn lanes(&mut self) -> Option<Lanes> {
        if self.flag("autoLanes", true) {
            return None;
        }
        let (backward, forward) = (self.lane_count("lanesLeft"), self.lane_count("lanesRight"));
        if forward + backward == 0 {
            self.complaints
                .push("lanesLeft and lanesRight must not both be 0".to_owned());
            return None;
        }
        Some(Lanes { forward, backward })
    }

    fn lane_count(&mut self, name: &str) -> u16 {
        let count = self.number(name, 0.0..=100.0).unwrap_or(1.0);
        if count.fract() != 0.0 {
            self.complaints
                .push(format!("{name} must be a whole number, not {count}"));
            return 1;
        }
        count as u16
    }
}

/// A field's value as the game gives it back: always text.
pub fn field_text(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(u8::from(*flag).to_string()),
        Value::List(items) => Some(
            items
                .iter()
                .filter_map(field_text)
                .collect::<Vec<_>>()
                .join(" "),
        ),
        _ => None,
    }
}
