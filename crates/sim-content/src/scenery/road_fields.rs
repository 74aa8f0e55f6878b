//! The fields of a `DecalRoad` as the game writes them, and what they mean for a road.

use std::ops::RangeInclusive;

use sim_core::roads::{Lanes, Road, Spline};

/// The fields that the game reads back as `0` or `1`, however they were written.
const FLAG_FIELDS: [&str; 12] = [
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

/// A road's fields as text. Reading a field that cannot be used gives its default, and leaves a
/// warning.
pub(crate) struct RoadFields {
    /// Each field's name and text. Names are matched in any case, and the last of a name counts.
    texts: Vec<(String, String)>,
    /// A message for each field that has been read and cannot be used. Each starts with the name of
    /// its field.
    pub warnings: Vec<String>,
}

impl RoadFields {
    /// Takes the fields' names and texts, and rewrites flags of `true` or `false` as `1` or `0`.
    pub fn new(mut texts: Vec<(String, String)>) -> Self {
        for (key, text) in &mut texts {
            if FLAG_FIELDS
                .iter()
                .any(|flag| flag.eq_ignore_ascii_case(key))
                && let Ok(is_on) = text.to_lowercase().parse::<bool>()
            {
                *text = u8::from(is_on).to_string();
            }
        }
        Self {
            texts,
            warnings: Vec::new(),
        }
    }

    /// Returns a field's text. An empty field counts as missing, because the game gives a field
    /// that was never set as empty.
    fn text(&self, name: &str) -> Option<&str> {
        let (_, text) = self
            .texts
            .iter()
            .rfind(|(key, _)| key.eq_ignore_ascii_case(name))?;
        let text = text.trim();
        (!text.is_empty()).then_some(text)
    }

    fn read_number(&mut self, name: &str, range: RangeInclusive<f64>) -> Option<f64> {
        let text = self.text(name)?;
        let number = text.parse().ok().filter(|number| range.contains(number));
        if number.is_none() {
            self.warnings.push(format!(
                "{name} must be a number from {} to {}, not '{text}'",
                range.start(),
                range.end()
            ));
        }
        number
    }

    pub fn read_flag(&mut self, name: &str, default: bool) -> bool {
        match self.text(name) {
            None => default,
            Some("0") => false,
            Some("1") => true,
            Some(text) => {
                self.warnings
                    .push(format!("{name} must be true or false, not '{text}'"));
                default
            }
        }
    }

    /// Reads the rule that makes the road's edges. A `MeshRoad` never has the improved spline.
    pub fn read_spline(&mut self, is_mesh: bool) -> Spline {
        if self.read_flag("improvedSpline", false) && !is_mesh {
            let smoothness = self
                .read_number("smoothness", -100.0..=100.0)
                .unwrap_or(0.5);
            Spline::Improved {
                smoothness,
                detail: self.read_number("detail", 0.001..=1000.0).unwrap_or(0.1),
            }
        } else {
            Spline::BreakAngle {
                angle_deg: self.read_number("breakAngle", 0.0..=1e6).unwrap_or(3.0),
                has_heights: is_mesh,
            }
        }
    }

    /// Reads a road that has no shape yet.
    pub fn read_road(&mut self) -> Road {
        Road {
            drivability: self.read_number("drivability", -1e6..=1e6).unwrap_or(-1.0),
            speed_limit_mps: self
                .read_number("speedLimit", -1e6..=1e6)
                .filter(|limit_mps| *limit_mps > 0.0),
            is_one_way: self.read_flag("oneWay", false),
            lanes: self.read_lanes(),
            is_flipped: self.read_flag("flipDirection", false),
            // The game treats a gated road as a private one (ge/map.lua).
            is_private: self.read_flag("gatedRoad", false) || self.text("type") == Some("private"),
            joins_midway: self.read_flag("autoJunction", true),
            has_graph_from_edges: self.read_flag("useSubdivisions", true),
            is_looped: self.read_flag("looped", false),
            fields: self.texts.clone(),
            ..Road::default()
        }
    }

    /// Reads the number of lanes, which counts only if `autoLanes` is off (ge/map.lua).
    fn read_lanes(&mut self) -> Option<Lanes> {
        if self.read_flag("autoLanes", true) {
            return None;
        }
        let backward = self.read_lane_count("lanesLeft");
        let forward = self.read_lane_count("lanesRight");
        if forward + backward == 0 {
            self.warnings
                .push("lanesLeft and lanesRight must not both be 0".to_owned());
            return None;
        }
        Some(Lanes { forward, backward })
    }

    fn read_lane_count(&mut self, name: &str) -> u16 {
        let count = self.read_number(name, 0.0..=100.0).unwrap_or(1.0);
        if count.fract() != 0.0 {
            self.warnings
                .push(format!("{name} must be a whole number, not {count}"));
            return 1;
        }
        count as u16
    }
}
