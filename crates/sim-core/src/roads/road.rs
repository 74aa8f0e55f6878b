//! One road: a centre line with a width.

use glam::{DVec2, DVec3};

use super::Spline;
use crate::GroundModel;

/// The greatest distance between two sections, unless a span would need more than
/// [`MAX_SECTIONS_PER_SPAN`].
pub(super) const SECTION_SPACING_M: f64 = 4.0;
/// The most sections between two consecutive nodes or edges.
pub(super) const MAX_SECTIONS_PER_SPAN: f64 = 5000.0;
/// Points that are nearer to each other than this count as one.
const SAME_POSITION_M: f64 = 0.01;
/// Traffic keeps to roads of at least this drivability, where it can.
pub const MAIN_ROAD_DRIVABILITY: f64 = 0.5;

/// A cut across a road.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Section {
    /// The middle of the road, seen from above.
    pub middle: DVec2,
    /// The height of the middle. A road that is only paint takes the ground's height instead.
    pub height_m: f64,
    /// The width from edge to edge, seen from above.
    pub width_m: f64,
    /// The banking, as the rise for each metre to the left.
    pub cross_slope: f64,
}

impl Section {
    /// Creates a section without banking.
    pub fn unbanked(middle: DVec3, width_m: f64) -> Self {
        Self {
            middle: middle.truncate(),
            height_m: middle.z,
            width_m,
            cross_slope: 0.0,
        }
    }

    /// Whether two sections have the same middle, seen from above.
    fn coincides_with(&self, other: &Self) -> bool {
        self.middle.distance(other.middle) < SAME_POSITION_M
    }

    /// Interpolates linearly towards `other`.
    pub(super) fn lerp(self, other: Self, fraction: f64) -> Self {
        let between = |from: f64, to: f64| from + (to - from) * fraction;
        Self {
            middle: self.middle.lerp(other.middle, fraction),
            height_m: between(self.height_m, other.height_m),
            width_m: between(self.width_m, other.width_m),
            cross_slope: between(self.cross_slope, other.cross_slope),
        }
    }

    /// The edge at this section of a road that runs along the unit vector `heading`.
    pub fn edge(self, heading: DVec2) -> RoadEdge {
        let middle = self.middle.extend(self.height_m);
        let to_left = heading.perp().extend(self.cross_slope) * self.width_m / 2.0;
        RoadEdge {
            left: middle + to_left,
            middle,
            right: middle - to_left,
        }
    }
}

/// Three points across a road. The game calls them an edge, and reports a road as a list of edges.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the names say where the points lie")]
pub struct RoadEdge {
    pub left: DVec3,
    pub middle: DVec3,
    pub right: DVec3,
}

impl RoadEdge {
    /// The section that the edge's points lie on.
    pub fn section(&self) -> Section {
        let across = self.left - self.right;
        let width_m = across.truncate().length();
        Section {
            cross_slope: across.z / width_m.max(SAME_POSITION_M),
            ..Section::unbanked(self.middle, width_m)
        }
    }
}

/// The number of lanes each way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lanes {
    /// The number of lanes that run from the start to the end.
    pub forward: u16,
    /// The number of lanes that run from the end to the start.
    pub backward: u16,
}

impl Lanes {
    /// The lanes that the game gives a road that has no counts of its own (`numOfLanesFromRadius`
    /// in `ge/map.lua`).
    pub fn of_width(width_m: f64, is_one_way: bool) -> Self {
        const LANE_WIDTH_M: f64 = 3.61;
        let count = ((width_m / LANE_WIDTH_M).round() as u16).max(1);
        if is_one_way {
            Self {
                forward: count,
                backward: 0,
            }
        } else {
            let each_way = (count / 2).max(1);
            Self {
                forward: each_way,
                backward: each_way,
            }
        }
    }

    /// The lanes as seen from the road's other end.
    pub fn reversed(self) -> Self {
        Self {
            forward: self.backward,
            backward: self.forward,
        }
    }

    /// Whether all lanes run the same way.
    pub fn is_one_way(self) -> bool {
        self.forward == 0 || self.backward == 0
    }

    /// The number of lanes in both directions together.
    pub fn count(self) -> u16 {
        self.forward + self.backward
    }
}

/// The kind of surface that a road has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RoadSurface {
    /// Paint on the ground.
    Paint,
    /// Paint on whatever lies under its sections.
    PaintOverObjects,
    /// A road of a real map, which has its own heights, also as a bridge or a tunnel.
    Surveyed,
    /// A solid slab.
    Mesh {
        /// The thickness from the top down.
        depth_m: f64,
    },
}

/// Where a road comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RoadSource {
    /// A scenario or a level defines the road, so the game's rules hold for it unchanged.
    Given,
    /// The road is a part of an OpenDRIVE file.
    OpenDrive,
    /// The road stands in for those of a map that cannot be shipped.
    StandIn,
}

/// A road: its attributes, and its shape as nodes, edges and sections.
#[derive(Debug, Clone, PartialEq)]
pub struct Road {
    /// The road's object id, which is zero until a level assigns one.
    pub id: u32,
    /// The road's name, which may be empty.
    pub name: String,
    /// The fields that the road was given, as text.
    pub fields: Vec<(String, String)>,
    /// The kind of surface that the road has.
    pub surface: RoadSurface,
    /// The road's own ground model. `None` means that the road grips as the ground does.
    pub ground_model: Option<GroundModel>,
    /// Where the road comes from.
    pub source: RoadSource,
    /// The road's own speed limit. `None` means that the limit follows from the width.
    pub speed_limit_mps: Option<f64>,
    /// How suitable the road is for driving. Drivers use it only above zero, and prefer higher
    /// values.
    pub drivability: f64,
    /// Whether the lanes that follow from the width all run one way.
    pub is_one_way: bool,
    /// The road's own lane counts. `None` means that the counts follow from the width.
    pub lanes: Option<Lanes>,
    /// Whether forward means against the order of the nodes.
    pub is_flipped: bool,
    /// Whether traffic drives on the left.
    pub keeps_left: bool,
    /// Whether routes avoid entering the road.
    pub is_private: bool,
    /// Whether other roads can join this one between its ends.
    pub joins_midway: bool,
    /// The joint numbers of the road's start and end. The graph joins all ends with the same
    /// number, wherever they lie.
    pub joints: [Option<usize>; 2],
    /// Whether the navigation graph follows the edges. Otherwise it follows the nodes.
    pub has_graph_from_edges: bool,
    /// Whether the last node leads on to the first.
    pub is_looped: bool,
    /// The control points that the road was given.
    pub nodes: Vec<Section>,
    /// The edges that clients are told of. The edges of a looped road end where they began.
    pub edges: Vec<RoadEdge>,
    /// Closely spaced cuts along the edges, for drawing and for the ground. No two in a row are at
    /// the same position.
    pub sections: Vec<Section>,
}

impl Default for Road {
    fn default() -> Self {
        Self {
            id: 0,
            name: String::new(),
            fields: Vec::new(),
            surface: RoadSurface::Paint,
            ground_model: None,
            source: RoadSource::Given,
            speed_limit_mps: None,
            drivability: 1.0,
            is_one_way: false,
            lanes: None,
            is_flipped: false,
            keeps_left: false,
            is_private: false,
            joins_midway: true,
            joints: [None; 2],
            has_graph_from_edges: true,
            is_looped: false,
            nodes: Vec::new(),
            edges: Vec::new(),
            sections: Vec::new(),
        }
    }
}

impl Road {
    /// Lays the road through `nodes`, and derives its edges and sections by `spline`.
    pub fn set_nodes(&mut self, mut nodes: Vec<Section>, spline: Spline) {
        // The game's own splines take the nodes as they are. The others drop repeated nodes, and
        // close a road that ends where it began.
        if matches!(spline, Spline::Straight | Spline::Rounded) {
            nodes.dedup_by(|later, earlier| later.coincides_with(earlier));
            if nodes.len() > 3 && nodes[0].coincides_with(&nodes[nodes.len() - 1]) {
                nodes.pop();
                self.is_looped = true;
            }
        }
        self.is_looped &= nodes.len() > 2;
        self.set_edges(spline.edges(&nodes, self.is_looped));
        self.nodes = nodes;
    }

    /// Lays the road along edges that are already known, and resamples them into sections.
    pub fn set_edges(&mut self, edges: Vec<RoadEdge>) {
        /// Closer edges are skipped. A road with a node every metre has an edge every 9 cm, which
        /// no picture needs.
        const MIN_SPACING_M: f64 = 0.5;
        let mut sections: Vec<Section> = Vec::new();
        for (index, edge) in edges.iter().enumerate() {
            let to = edge.section();
            let Some(&from) = sections.last() else {
                sections.push(to);
                continue;
            };
            let length_m = from.middle.distance(to.middle);
            let is_last = index + 1 == edges.len();
            let min_length_m = if is_last {
                SAME_POSITION_M
            } else {
                MIN_SPACING_M
            };
            if length_m >= min_length_m {
                // The tolerance keeps a rounding error from adding a section.
                let count = (length_m / SECTION_SPACING_M - 1e-9)
                    .ceil()
                    .min(MAX_SECTIONS_PER_SPAN);
                for number in 1..=count as u32 {
                    sections.push(from.lerp(to, f64::from(number) / count));
                }
            }
        }

        self.is_looped &= sections.len() > 3;
        if self.is_looped && sections[0].coincides_with(&sections[sections.len() - 1]) {
            sections.pop();
        }
        self.edges = edges;
        self.sections = sections;
    }

    /// Whether drivers use the road.
    pub fn is_drivable(&self) -> bool {
        self.drivability > 0.0 && self.sections.len() > 1
    }

    /// The road's lanes where it is `width_m` wide.
    pub fn lanes_at(&self, width_m: f64) -> Lanes {
        self.lanes
            .unwrap_or_else(|| Lanes::of_width(width_m, self.is_one_way))
    }

    /// The index of the section after the one at `index`, or before it if `is_backwards`. Returns
    /// `None` at the end of a road that is not looped.
    pub(crate) fn next_section_index(&self, index: usize, is_backwards: bool) -> Option<usize> {
        // Adding the count keeps the index from going below zero.
        let count = self.sections.len();
        let next = if is_backwards {
            index + count - 1
        } else {
            index + count + 1
        };
        let exists = self.is_looped || (count..2 * count).contains(&next);
        exists.then_some(next % count)
    }

    /// The direction in which the road runs at the section at `index`.
    pub fn tangent(&self, index: usize) -> DVec2 {
        let next = self.next_section_index(index, false).unwrap_or(index);
        let previous = self.next_section_index(index, true).unwrap_or(index);
        (self.sections[next].middle - self.sections[previous].middle).normalize_or(DVec2::X)
    }

    /// The left, middle and right points of the section at `index`.
    pub fn edge_at(&self, index: usize) -> RoadEdge {
        self.sections[index].edge(self.tangent(index))
    }
}
