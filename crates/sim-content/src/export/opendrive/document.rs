//! The elements of an OpenDRIVE file, and how they are written as XML.

use strum::IntoStaticStr;

use crate::export::curve::Segment;
use crate::export::xml::XmlWriter;

/// A `<road>`. Its id is its position in the list of roads, from 1.
pub(super) struct RoadElement {
    pub kind: RoadKind,
    pub segments: Vec<Segment>,
    pub left_lanes: u16,
    pub right_lanes: u16,
    pub speed_limit_mps: f64,
}

/// Whether a road lies between junctions or within one, and what it is linked to.
pub(super) enum RoadKind {
    /// A road along a stretch of the graph, with the ids of any junctions at its ends.
    Stretch {
        name: String,
        rule: TrafficRule,
        start_junction: Option<usize>,
        end_junction: Option<usize>,
    },
    /// A road of one lane through a junction.
    Connecting {
        junction_id: usize,
        entry: LaneLink,
        exit: LaneLink,
    },
}

/// The side of the road on which traffic keeps.
#[derive(Clone, Copy, IntoStaticStr)]
pub(super) enum TrafficRule {
    #[strum(serialize = "LHT")]
    LeftHand,
    #[strum(serialize = "RHT")]
    RightHand,
}

/// The end at which a road is linked to another.
#[derive(Clone, Copy, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(super) enum ContactPoint {
    Start,
    End,
}

/// The lane of another road at which a connecting road starts or ends.
pub(super) struct LaneLink {
    pub road_id: usize,
    pub contact_point: ContactPoint,
    pub lane_id: i32,
}

/// A `<junction>`.
pub(super) struct JunctionElement {
    pub id: usize,
    pub connections: Vec<Connection>,
}

/// One way through a junction.
pub(super) struct Connection {
    pub incoming: LaneLink,
    pub connecting_road_id: usize,
}

/// Returns the text of the whole file.
pub(super) fn to_xml(roads: &[RoadElement], junctions: &[JunctionElement]) -> String {
    let mut xml = XmlWriter::new();
    xml.start("OpenDRIVE", &[]).newline();
    xml.empty("header", &[("revMajor", "1"), ("revMinor", "5")])
        .newline();
    for (id, road) in (1..).zip(roads) {
        road.write(&mut xml, id);
    }
    for junction in junctions {
        junction.write(&mut xml);
    }
    xml.end("OpenDRIVE").newline();
    xml.into_string()
}

impl RoadElement {
    fn write(&self, xml: &mut XmlWriter, id: usize) {
        self.write_start_tag(xml, id);
        self.write_links(xml);

        let speed_limit = format!("{:.2}", self.speed_limit_mps);
        xml.start("type", &[("s", "0"), ("type", "town")]);
        xml.empty("speed", &[("max", &speed_limit), ("unit", "m/s")]);
        xml.end("type").newline();

        xml.start("planView", &[]).newline();
        for (s_m, segment) in self.segments_with_starts() {
            write_geometry(xml, s_m, segment);
        }
        xml.end("planView").newline();

        xml.start("elevationProfile", &[]).newline();
        for (s_m, segment) in self.segments_with_starts() {
            let heights_m = [segment.from.position.z, segment.to.position.z];
            write_polynomial(xml, "elevation", ("s", s_m), segment, heights_m);
        }
        xml.end("elevationProfile").newline();

        self.write_lanes(xml);
        xml.end("road").newline();
    }

    /// Returns each segment with the distance along the road at which it starts, which OpenDRIVE
    /// calls `s`.
    fn segments_with_starts(&self) -> impl Iterator<Item = (f64, &Segment)> {
        let mut end_m = 0.0;
        self.segments.iter().map(move |segment| {
            let start_m = end_m;
            end_m += segment.length_m;
            (start_m, segment)
        })
    }

    fn length_m(&self) -> f64 {
        match self.segments_with_starts().last() {
            Some((s_m, segment)) => s_m + segment.length_m,
            None => 0.0,
        }
    }

    fn write_start_tag(&self, xml: &mut XmlWriter, id: usize) {
        let id = id.to_string();
        let length = format!("{:.6}", self.length_m());
        match &self.kind {
            RoadKind::Stretch { name, rule, .. } => xml.start(
                "road",
                &[
                    ("id", &id),
                    ("length", &length),
                    ("name", name),
                    ("junction", "-1"),
                    ("rule", rule.into()),
                ],
            ),
            RoadKind::Connecting { junction_id, .. } => xml.start(
                "road",
                &[
                    ("id", &id),
                    ("length", &length),
                    ("junction", &junction_id.to_string()),
                    ("rule", TrafficRule::RightHand.into()),
                ],
            ),
        };
        xml.newline();
    }

    fn write_links(&self, xml: &mut XmlWriter) {
        xml.start("link", &[]);
        match &self.kind {
            RoadKind::Stretch {
                start_junction,
                end_junction,
                ..
            } => {
                for (tag, junction_id) in
                    [("predecessor", start_junction), ("successor", end_junction)]
                {
                    if let Some(id) = junction_id {
                        xml.empty(
                            tag,
                            &[("elementType", "junction"), ("elementId", &id.to_string())],
                        );
                    }
                }
            }
            RoadKind::Connecting { entry, exit, .. } => {
                for (tag, link) in [("predecessor", entry), ("successor", exit)] {
                    xml.empty(
                        tag,
                        &[
                            ("elementType", "road"),
                            ("elementId", &link.road_id.to_string()),
                            ("contactPoint", link.contact_point.into()),
                        ],
                    );
                }
            }
        }
        xml.end("link").newline();
    }

    /// Returns the share of the road's width that each lane takes.
    fn lane_fraction(&self) -> f64 {
        1.0 / f64::from(self.left_lanes + self.right_lanes)
    }

    fn write_lanes(&self, xml: &mut XmlWriter) {
        xml.start("lanes", &[]).newline();
        // The reference line is the middle of the road, and the lanes begin where the two
        // directions meet.
        if self.left_lanes != self.right_lanes {
            let offset_lanes = (f64::from(self.right_lanes) - f64::from(self.left_lanes)) / 2.0;
            self.write_width_fraction(xml, "laneOffset", "s", offset_lanes * self.lane_fraction());
        }

        // Lanes are listed from left to right.
        let left_ids: Vec<_> = (1..=i32::from(self.left_lanes)).rev().collect();
        let right_ids: Vec<_> = (-i32::from(self.right_lanes)..=-1).rev().collect();
        xml.start("laneSection", &[("s", "0")]).newline();
        self.write_lane_group(xml, "left", &left_ids);
        xml.start("center", &[]);
        xml.empty("lane", &[("id", "0"), ("type", "none")]);
        xml.end("center").newline();
        self.write_lane_group(xml, "right", &right_ids);
        xml.end("laneSection").newline();
        xml.end("lanes").newline();
    }

    /// Writes the `<left>` or `<right>` element, unless that side has no lanes.
    fn write_lane_group(&self, xml: &mut XmlWriter, tag: &str, lane_ids: &[i32]) {
        if lane_ids.is_empty() {
            return;
        }
        xml.start(tag, &[]);
        for id in lane_ids {
            xml.start("lane", &[("id", &id.to_string()), ("type", "driving")]);
            xml.start("link", &[]);
            if let RoadKind::Connecting { entry, exit, .. } = &self.kind {
                xml.empty("predecessor", &[("id", &entry.lane_id.to_string())]);
                xml.empty("successor", &[("id", &exit.lane_id.to_string())]);
            }
            xml.end("link").newline();
            self.write_width_fraction(xml, "width", "sOffset", self.lane_fraction());
            xml.end("lane").newline();
        }
        xml.end(tag).newline();
    }

    /// Writes a polynomial for each segment, whose value is `fraction` of the road's width.
    fn write_width_fraction(&self, xml: &mut XmlWriter, tag: &str, s_key: &str, fraction: f64) {
        for (s_m, segment) in self.segments_with_starts() {
            let values_m = [
                segment.from.width_m * fraction,
                segment.to.width_m * fraction,
            ];
            write_polynomial(xml, tag, (s_key, s_m), segment, values_m);
        }
    }
}

impl JunctionElement {
    fn write(&self, xml: &mut XmlWriter) {
        xml.start("junction", &[("id", &self.id.to_string())])
            .newline();
        for (id, connection) in self.connections.iter().enumerate() {
            let incoming = &connection.incoming;
            xml.start(
                "connection",
                &[
                    ("id", &id.to_string()),
                    ("incomingRoad", &incoming.road_id.to_string()),
                    ("connectingRoad", &connection.connecting_road_id.to_string()),
                    ("contactPoint", ContactPoint::Start.into()),
                ],
            );
            xml.empty(
                "laneLink",
                &[("from", &incoming.lane_id.to_string()), ("to", "-1")],
            );
            xml.end("connection").newline();
        }
        xml.end("junction").newline();
    }
}

/// Writes the `<geometry>` of a segment that starts `s_m` along its road.
fn write_geometry(xml: &mut XmlWriter, s_m: f64, segment: &Segment) {
    let start = segment.from.xy();
    xml.start(
        "geometry",
        &[
            ("s", &format!("{s_m:.6}")),
            ("x", &format!("{:.6}", start.x)),
            ("y", &format!("{:.6}", start.y)),
            ("hdg", &format!("{:.10}", segment.heading_rad)),
            ("length", &format!("{:.6}", segment.length_m)),
        ],
    );
    if segment.curvature_per_m.abs() < 1e-9 {
        xml.empty("line", &[]);
    } else {
        let curvature = format!("{:.10}", segment.curvature_per_m);
        xml.empty("arc", &[("curvature", &curvature)]);
    }
    xml.end("geometry").newline();
}

/// Writes the cubic polynomial that changes evenly from `start` to `end` along a segment. The
/// attribute `s_key` holds `s_m`, the distance along the road at which the segment starts.
fn write_polynomial(
    xml: &mut XmlWriter,
    tag: &str,
    (s_key, s_m): (&str, f64),
    segment: &Segment,
    [start, end]: [f64; 2],
) {
    let slope = (end - start) / segment.length_m;
    xml.empty(
        tag,
        &[
            (s_key, &format!("{s_m:.6}")),
            ("a", &format!("{start:.4}")),
            ("b", &format!("{slope:.8}")),
            ("c", "0"),
            ("d", "0"),
        ],
    )
    .newline();
}
