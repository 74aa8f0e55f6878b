//! One road: a centre line with a width.

use glam::{DVec2, DVec3};

use super::Spline;

/// Sections lie at most this far apart, unless a stretch would need more than [`MAX_CUTS`] of them.
pub(super) const SPACING_M: f64 = 4.0;
pub(super) const MAX_CUTS: f64 = 5000.0;
/// Points that are nearer to each other than this count as one.
pub(super) const SAME_PLACE_M: f64 = 0.01;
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
    /// A section without banking.
    pub fn level(middle: DVec3, width_m: f64) -> Self {
        Self {
            middle: middle.truncate(),
            height_m: middle.z,
            width_m,
            cross_slope: 0.0,
        }
    }

    pub(super) fn lerp(self, other: Self, share: f64) -> Self {
        let between = |from: f64, to: f64| from + (to - from) * share;
        Self {
            middle: self.middle.lerp(other.middle, share),
            height_m: between(self.height_m, other.height_m),
            width_m: between(self.width_m, other.width_m),
            cross_slope: between(self.cross_slope, other.cross_slope),
        }
    }

    /// The edge at this section of a road that runs along the unit vector `heading`.
    pub fn edge(self, heading: DVec2) -> Edge {
        let middle = self.middle.extend(self.height_m);
        let to_left = heading.perp().extend(self.cross_slope) * self.width_m / 2.0;
        Edge {
            left: middle + to_left,
            middle,
            right: middle - to_left,
        }
    }
}

/// Three points across a road. The game calls them an edge, and reports a road as a list of edges.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the names say where the points lie")]
pub struct Edge {
    pub left: DVec3,
    pub middle: DVec3,
    pub right: DVec3,
}

impl Edge {
    /// The section that these points lie on.
    pub fn section(&self) -> Section {
        let across = self.left - self.right;
        let width_m = across.truncate().length();
        Section {
            cross_slope: across.z / width_m.max(SAME_PLACE_M),
            ..Section::level(self.middle, width_m)
        }
    }
}

/// The number of lanes each way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lanes {
    /// The lanes that run from the start to the end.
    pub forward: u16,
    /// The lanes that run from the end to the start.
    pub backward: u16,
}

impl Lanes {
    /// The lanes that the game gives a road that has no counts of its own (`ge/map.lua`).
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

    /// The same lanes, seen from the other end.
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

    /// The lanes of both ways together.
    pub fn count(self) -> u16 {
        self.forward + self.backward
    }
}

/// The kind of surface that a road has.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Surface {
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
pub enum Source {
    /// A scenario or a level defines the road, so the game's rules hold for it unchanged.
    Given,
    /// The road is a part of an OpenDRIVE file.
    OpenDrive,
    /// The road stands in for those of a map that cannot be shipped.
    StandIn,
}

/// A road.
#[derive(Debug, Clone, PartialEq)]
pub struct Road {
    /// The id is zero until a level gives it one.
    pub id: u32,
    /// The name may be empty.
    pub name: String,
    /// The fields that the road was given, as text.
    pub fields: Vec<(String, String)>,
    /// The kind of surface that the road has.
    pub surface: Surface,
    /// Where the road comes from.
    pub source: Source,
    /// Without a limit of its own, a road gets one by its width.
    pub speed_limit_mps: Option<f64>,
    /// Drivers use the road only above zero, and prefer higher values.
    pub drivability: f64,
    /// Whether automatic lanes all run one way.
    pub is_one_way: bool,
    /// Without counts of its own, a road gets lanes by its width.
    pub lanes: Option<Lanes>,
    /// Whether forward means against the order of the nodes.
    pub is_flipped: bool,
    /// Whether traffic drives on the left.
    pub keeps_left: bool,
    /// Whether routes avoid entering the road.
    pub is_private: bool,
    /// Whether other roads can join this one between its ends.
    pub joins_midway: bool,
    /// A number for the first edge and one for the last. Ends with the same number are joined,
    /// wherever they lie.
    pub joints: [Option<usize>; 2],
    /// Whether the graph follows the edges. Otherwise it follows the nodes.
    pub has_graph_from_edges: bool,
    /// Whether the last node leads on to the first.
    pub is_looped: bool,
    /// The points that the road was given.
    pub nodes: Vec<Section>,
    /// The edges that clients are told of. Those of a looped road end where they began.
    pub edges: Vec<Edge>,
    /// Evenly close points along the edges, for drawing and for the ground. No two in a row are at
    /// the same place.
    pub sections: Vec<Section>,
}

impl Default for Road {
    fn default() -> Self {
        Self {
            id: 0,
            name: String::new(),
            fields: Vec::new(),
            surface: Surface::Paint,
            source: Source::Given,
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
    /// Lays the road through `nodes`.
    pub fn shape(&mut self, mut nodes: Vec<Section>, spline: Spline) {
        if matches!(spline, Spline::Straight | Spline::Rounded) {
            let is_same =
                |one: &Section, other: &Section| one.middle.distance(other.middle) < SAME_PLACE_M;
            nodes.dedup_by(|later, earlier| is_same(later, earlier));
            if nodes.len() > 3 && is_same(&nodes[0], &nodes[nodes.len() - 1]) {
                nodes.pop();
                self.is_looped = true;
            }
        }
        self.is_looped &= nodes.len() > 2;
        self.set_edges(spline.edges(&nodes, self.is_looped));
        self.nodes = nodes;
    }

    /// Lays the road along edges that are already known.
    pub fn set_edges(&mut self, edges: Vec<Edge>) {
        /// A road with a node every metre has an edge every 9 cm, which no picture needs.
        const LEAST_SPACING_M: f64 = 0.5;
        let mut sections: Vec<Section> = edges.first().map(Edge::section).into_iter().collect();
        for (index, edge) in edges.iter().enumerate().skip(1) {
            let (from, to) = (sections[sections.len() - 1], edge.section());
            let length_m = from.middle.distance(to.middle);
            let is_last = index + 1 == edges.len();
            if length_m
                >= if is_last {
                    SAME_PLACE_M
                } else {
                    LEAST_SPACING_M
                }
            {
                let cuts = (length_m / SPACING_M - 1e-9).ceil().min(MAX_CUTS);
                sections.extend((1..=cuts as u32).map(|cut| from.lerp(to, f64::from(cut) / cuts)));
            }
        }
        self.is_looped &= sections.len() > 3;
        if self.is_looped
            && sections[0]
                .middle
                .distance(sections[sections.len() - 1].middle)
                < SAME_PLACE_M
        {
            sections.pop();
        }
        (self.edges, self.sections) = (edges, sections);
    }

    /// Whether drivers use the road.
    pub fn is_drivable(&self) -> bool {
        self.drivability > 0.0 && self.sections.len() > 1
    }

    /// The lanes where the road is that wide.
    pub fn lanes_at(&self, width_m: f64) -> Lanes {
        self.lanes
            .unwrap_or_else(|| Lanes::of_width(width_m, self.is_one_way))
    }

    /// The section that follows one, in either direction.
    pub(crate) fn after(&self, index: usize, is_backwards: bool) -> Option<usize> {
        let count = self.sections.len();
        let next = if is_backwards {
            index + count - 1
        } else {
            index + count + 1
        };
        (self.is_looped || (count..2 * count).contains(&next)).then_some(next % count)
    }

    /// The direction in which the road runs at a section.
    pub fn tangent(&self, index: usize) -> DVec2 {
        let [after, before] =
            [false, true].map(|is_backwards| self.after(index, is_backwards).unwrap_or(index));
        (self.sections[after].middle - self.sections[before].middle).normalize_or(DVec2::X)
    }

    /// The left, middle and right points of a section.
    pub fn edge_at(&self, index: usize) -> Edge {
        self.sections[index].edge(self.tangent(index))
    }
}
