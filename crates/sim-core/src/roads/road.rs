//! One road: a centre line with a width.

use glam::DVec2;

use crate::math::curve;

/// Sections lie at most this far apart, unless a stretch would need more than [`MAX_CUTS`] of them.
pub(super) const SPACING_M: f64 = 4.0;
const MAX_CUTS: f64 = 5000.0;
/// Traffic keeps to roads of at least this drivability, where it can.
pub const MAIN_ROAD_DRIVABILITY: f64 = 0.5;

/// A cut across a road.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Section {
    /// Seen from above.
    pub middle: DVec2,
    /// Paint ignores it.
    pub height_m: f64,
    /// From edge to edge.
    pub width_m: f64,
}

/// What a road is made of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Surface {
    /// Paint on the ground.
    Paint,
    /// Paint on whatever lies under its sections.
    PaintOverObjects,
    /// A road of a real map. It has its own heights, also as a bridge or a tunnel.
    Surveyed,
    /// A solid slab.
    Mesh {
        /// From its top down.
        depth_m: f64,
    },
}

/// A road.
#[derive(Debug, Clone, PartialEq)]
pub struct Road {
    /// Zero until a level gives it one.
    pub id: u32,
    /// It may be empty.
    pub name: String,
    /// Anything else that was said of it.
    pub fields: Vec<(String, String)>,
    /// What it is made of.
    pub surface: Surface,
    /// What traffic keeps to.
    pub speed_limit_mps: f64,
    /// Drivers use it only above zero, and prefer higher values.
    pub drivability: f64,
    /// Whether it is to be driven only in the order of its sections.
    pub is_one_way: bool,
    /// Whether its traffic drives on the left.
    pub keeps_left: bool,
    /// Whether its last section leads on to its first.
    pub is_looped: bool,
    /// No two that follow each other are at the same place.
    pub sections: Vec<Section>,
}

impl Default for Road {
    fn default() -> Self {
        Self {
            id: 0,
            name: String::new(),
            fields: Vec::new(),
            surface: Surface::Paint,
            speed_limit_mps: 50.0 / 3.6,
            drivability: 1.0,
            is_one_way: false,
            keeps_left: false,
            is_looped: false,
            sections: Vec::new(),
        }
    }
}

impl Road {
    /// Fills in sections along a Catmull-Rom spline through `nodes`, or along straight lines.
    pub fn shape(&mut self, mut nodes: Vec<Section>, is_smooth: bool) {
        const SAME_PLACE_M: f64 = 0.01;
        let is_same = |one: &Section, other: &Section| one.middle.distance(other.middle) < SAME_PLACE_M;
        nodes.dedup_by(|later, earlier| is_same(later, earlier));
        if nodes.len() > 3 && is_same(&nodes[0], &nodes[nodes.len() - 1]) {
            self.is_looped = nodes.pop().is_some();
        }
        self.is_looped &= nodes.len() > 2;
        let count = nodes.len() as isize;
        let node = |index: isize| {
            nodes[if self.is_looped { index.rem_euclid(count) } else { index.clamp(0, count - 1) } as usize]
        };
        self.sections.clear();
        for index in 0..count - isize::from(!self.is_looped) {
            let [before, from, to, after] = [-1, 0, 1, 2].map(|offset| node(index + offset));
            let (along, length_m) = (to.middle - from.middle).normalize_and_length();
            let tangent = |beside: DVec2| {
                if is_smooth { (along + beside.normalize_or_zero()).normalize_or(along) } else { along }
            };
            let tangents = [from.middle - before.middle, after.middle - to.middle].map(tangent);
            let cuts = (length_m / SPACING_M).ceil().min(MAX_CUTS);
            self.sections.extend((0..cuts as u32).map(|cut| f64::from(cut) / cuts).map(|share| Section {
                middle: curve([from.middle, to.middle], tangents, share),
                height_m: from.height_m + (to.height_m - from.height_m) * share,
                width_m: from.width_m + (to.width_m - from.width_m) * share,
            }));
        }
        self.sections.extend(nodes.last().filter(|_| !self.is_looped));
    }

    /// Whether drivers use it.
    pub fn is_drivable(&self) -> bool {
        self.drivability > 0.0 && self.sections.len() > 1
    }

    /// The section that follows one, in either direction.
    pub(crate) fn after(&self, index: usize, is_backwards: bool) -> Option<usize> {
        let count = self.sections.len();
        let next = if is_backwards { index + count - 1 } else { index + count + 1 };
        (self.is_looped || (count..2 * count).contains(&next)).then_some(next % count)
    }

    /// The direction in which it runs at a section.
    pub fn tangent(&self, index: usize) -> DVec2 {
        let [after, before] = [false, true].map(|is_backwards| self.after(index, is_backwards).unwrap_or(index));
        (self.sections[after].middle - self.sections[before].middle).normalize_or(DVec2::X)
    }

    /// The left edge, the middle and the right edge at a section.
    pub fn edges(&self, index: usize) -> [DVec2; 3] {
        let Section { middle, width_m, .. } = self.sections[index];
        let left = self.tangent(index).perp() * width_m / 2.0;
        [middle + left, middle, middle - left]
    }
}
