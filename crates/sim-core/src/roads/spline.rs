//! The curve of a road between its nodes, and where on that curve its edges lie.

use glam::{DVec2, DVec3, DVec4};

use super::road::{MAX_CUTS, SPACING_M};
use super::{Edge, Section};
use crate::math::curve;

/// A rule that makes edges from nodes. The first two are the game's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spline {
    /// The rule of `improvedSpline`: each span between two nodes has the same number of edges.
    Improved {
        /// The length of a tangent, as a share of the distance between the node's neighbours.
        smoothness: f64,
        /// About the share of a span that lies between two edges.
        detail: f64,
    },
    /// The older rule: there is an edge at each node, and wherever the curve has turned by an
    /// angle.
    BreakAngle {
        /// The turn that needs a new edge.
        angle_deg: f64,
        /// Whether the nodes' heights count. Paint takes its heights from the ground.
        has_heights: bool,
    },
    /// Straight lines, with an edge at least every 4 m.
    Straight,
    /// The curve of a level file, which never loops however unevenly its nodes lie, with an edge
    /// about every 4 m.
    Rounded,
}

/// A cubic Hermite curve from one node to the next. The parts of each vector are x, y, the height
/// and the width.
struct Span {
    ends: [DVec4; 2],
    tangents: [DVec4; 2],
}

impl Span {
    fn new(nodes: [Section; 4], smoothness: f64) -> Self {
        let [before, from, to, after] =
            nodes.map(|node| node.middle.extend(node.height_m).extend(node.width_m));
        Self {
            ends: [from, to],
            tangents: [smoothness * (to - before), smoothness * (after - from)],
        }
    }

    /// The factors of `t`, `t²` and `t³`.
    fn terms(&self) -> [DVec4; 3] {
        let (chord, [start, end]) = (self.ends[1] - self.ends[0], self.tangents);
        [
            start,
            3.0 * chord - 2.0 * start - end,
            start + end - 2.0 * chord,
        ]
    }

    fn section(&self, t: f64) -> Section {
        let [linear, square, cube] = self.terms();
        let point = self.ends[0] + t * (linear + t * (square + t * cube));
        Section::level(point.truncate(), point.w)
    }

    fn heading(&self, t: f64) -> DVec2 {
        let [linear, square, cube] = self.terms();
        let flat = |vector: DVec4| DVec2::new(vector.x, vector.y).try_normalize();
        let derivative = linear + t * (2.0 * square + 3.0 * t * cube);
        flat(derivative)
            .or_else(|| flat(self.ends[1] - self.ends[0]))
            .unwrap_or(DVec2::X)
    }

    /// The game measures a span with its width in the place of its height.
    fn length_m(&self) -> f64 {
        const PIECES: u32 = 16;
        let point = |piece: u32| {
            let section = self.section(f64::from(piece) / f64::from(PIECES));
            section.middle.extend(section.width_m)
        };
        (0..PIECES)
            .map(|piece| point(piece).distance(point(piece + 1)))
            .sum()
    }
}

impl Spline {
    /// The number of edges in each span under [`Self::Improved`]. The game divides in 32 bits, so
    /// 0.1 gives 11.
    pub fn steps_per_span(detail: f64) -> u32 {
        ((1.0 / detail as f32) as u32).saturating_add(1)
    }

    pub(super) fn edges(self, nodes: &[Section], is_looped: bool) -> Vec<Edge> {
        let count = nodes.len() as isize;
        if count < 2 {
            return nodes.iter().map(|node| node.edge(DVec2::X)).collect();
        }
        let node = |index: isize| {
            let index = if is_looped {
                index.rem_euclid(count)
            } else {
                index.clamp(0, count - 1)
            };
            nodes[index as usize]
        };
        let span_count = if is_looped { count } else { count - 1 };
        let spans: Vec<_> = (0..span_count)
            .map(|index| [-1, 0, 1, 2].map(|offset| node(index + offset)))
            .collect();
        match self {
            Self::Improved { smoothness, detail } => {
                improved(&spans, smoothness, Self::steps_per_span(detail))
            }
            Self::BreakAngle {
                angle_deg,
                has_heights,
            } => by_break_angle(&spans, angle_deg, has_heights),
            Self::Straight => evenly_spaced(&spans, false, is_looped),
            Self::Rounded => evenly_spaced(&spans, true, is_looped),
        }
    }
}

fn improved(spans: &[[Section; 4]], smoothness: f64, steps: u32) -> Vec<Edge> {
    let mut edges = Vec::new();
    for (index, nodes) in spans.iter().enumerate() {
        let span = Span::new(*nodes, smoothness);
        let first_step = if index == 0 { 0 } else { 1 };
        for step in first_step..=steps {
            let t = f64::from(step) / f64::from(steps);
            edges.push(span.section(t).edge(span.heading(t)));
        }
    }
    edges
}

fn by_break_angle(spans: &[[Section; 4]], angle_deg: f64, has_heights: bool) -> Vec<Edge> {
    const SMOOTHNESS: f64 = 0.5;
    let least_cosine = libm::cos(angle_deg.clamp(0.0, 180.0).to_radians());
    let position = |section: &Section| {
        section
            .middle
            .extend(if has_heights { section.height_m } else { 0.0 })
    };
    let mut kept = vec![spans[0][1]];
    let mut last_direction = DVec3::ZERO;
    for nodes in spans {
        let span = Span::new(*nodes, SMOOTHNESS);
        // The tolerance keeps a rounding error from adding a step to a span of whole metres.
        let steps = (span.length_m() - 1e-9).ceil().max(1.0) as u32;
        for step in 1..=steps {
            let section = span.section(f64::from(step) / f64::from(steps));
            let direction =
                (position(&section) - position(&kept[kept.len() - 1])).normalize_or_zero();
            if last_direction == DVec3::ZERO {
                last_direction = direction;
            }
            if step == steps || direction.dot(last_direction) + 1e-12 < least_cosine {
                kept.push(section);
                last_direction = direction;
            }
        }
    }
    let mut heading = DVec2::X;
    let edge = |(index, section): (usize, &Section)| {
        if let Some(next) = kept.get(index + 1) {
            heading = (next.middle - section.middle).normalize_or(heading);
        }
        section.edge(heading)
    };
    kept.iter().enumerate().map(edge).collect()
}

fn evenly_spaced(spans: &[[Section; 4]], is_rounded: bool, is_looped: bool) -> Vec<Edge> {
    let mut sections = vec![spans[0][1]];
    for [before, from, to, after] in spans {
        let (along, length_m) = (to.middle - from.middle).normalize_and_length();
        let tangent = |beside: DVec2| {
            if is_rounded {
                (along + beside.normalize_or_zero()).normalize_or(along)
            } else {
                along
            }
        };
        let tangents = [from.middle - before.middle, after.middle - to.middle].map(tangent);
        let cuts = (length_m / SPACING_M).ceil().min(MAX_CUTS);
        for cut in 1..=cuts as u32 {
            let share = f64::from(cut) / cuts;
            sections.push(Section {
                middle: curve([from.middle, to.middle], tangents, share),
                ..from.lerp(*to, share)
            });
        }
    }
    let last = sections.len() - 1;
    let edge = |(index, section): (usize, &Section)| {
        let before = if index == 0 && is_looped {
            last - 1
        } else {
            index.saturating_sub(1)
        };
        let after = if index == last && is_looped {
            1
        } else {
            (index + 1).min(last)
        };
        section.edge((sections[after].middle - sections[before].middle).normalize_or(DVec2::X))
    };
    sections.iter().enumerate().map(edge).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const IMPROVED: Spline = Spline::Improved {
        smoothness: 0.5,
        detail: 0.1,
    };

    fn bend() -> Vec<Section> {
        let places = [(0.0, 0.0), (100.0, 0.0), (120.0, 20.0), (120.0, 120.0)];
        places
            .map(|(x, y)| Section::level(DVec3::new(x, y, 0.0), 8.0))
            .to_vec()
    }

    #[test]
    fn the_number_of_steps_follows_from_a_division_in_32_bits() {
        assert_eq!(
            [0.1, 0.2, 0.3, 1.0, 2.0].map(Spline::steps_per_span),
            [11, 6, 4, 2, 1]
        );
        assert_eq!(IMPROVED.edges(&bend(), false).len(), 34);
        assert_eq!(IMPROVED.edges(&bend(), true).len(), 45);
    }

    #[test]
    fn the_middle_of_a_span_is_that_of_a_catmull_rom_spline() {
        let edges = Spline::Improved {
            smoothness: 0.5,
            detail: 1.0,
        }
        .edges(&bend(), false);
        // Halfway, the curve is (9 (P1 + P2) - P0 - P3) / 16.
        assert_eq!(edges[3].middle, DVec3::new(116.25, 3.75, 0.0));
        let to_left = DVec3::new(-1.0, 1.0, 0.0).normalize() * 4.0;
        assert!(edges[3].left.abs_diff_eq(edges[3].middle + to_left, 1e-9));
    }

    #[test]
    fn the_older_rule_keeps_the_nodes_and_adds_edges_only_where_the_curve_turns() {
        let rule = |angle_deg| Spline::BreakAngle {
            angle_deg,
            has_heights: false,
        };
        let middles = |edges: &[Edge]| {
            edges
                .iter()
                .map(|edge| edge.middle.truncate())
                .collect::<Vec<_>>()
        };
        let corners = rule(359.9).edges(&bend(), false);
        assert_eq!(
            middles(&corners),
            bend().iter().map(|node| node.middle).collect::<Vec<_>>()
        );
        assert_eq!((corners[0].left.y, corners[3].left.x), (4.0, 116.0));
        assert_eq!(rule(3.0).edges(&bend()[..2], false).len(), 2);

        let fine = middles(&rule(3.0).edges(&bend(), false));
        let turn_deg = |points: &[DVec2]| {
            (points[1] - points[0])
                .angle_to(points[2] - points[1])
                .abs()
                .to_degrees()
        };
        let gentle_turns = fine
            .windows(3)
            .filter(|points| turn_deg(points) <= 3.0)
            .count();
        assert!(fine.len() > 12 && gentle_turns <= 3, "{fine:?}");
    }
}
