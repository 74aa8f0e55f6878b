//! The curve of a road between its nodes, and where on that curve its edges lie.

use glam::{DVec2, DVec3, DVec4};

use super::road::{MAX_SECTIONS_PER_SPAN, SECTION_SPACING_M};
use super::{RoadEdge, Section};
use crate::math::hermite_point;

/// A rule that makes edges from nodes. `Improved` and `BreakAngle` are the game's rules.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Spline {
    /// The rule of `improvedSpline`: each span between two nodes has the same number of edges.
    Improved {
        /// The length of a tangent, as a fraction of the distance between the node's neighbours.
        smoothness: f64,
        /// The approximate fraction of a span that lies between two edges.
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

/// The two nodes at the ends of a span, and their neighbours. At the end of an open road, a node
/// stands in for its missing neighbour.
struct SpanNodes {
    before: Section,
    from: Section,
    to: Section,
    after: Section,
}

/// A cubic Hermite curve from one node to the next, over `t` from 0 to 1. The components of each
/// vector are x, y, the height and the width.
struct HermiteSpan {
    start: DVec4,
    end: DVec4,
    start_tangent: DVec4,
    end_tangent: DVec4,
}

impl HermiteSpan {
    /// Creates the span of a cardinal spline, which is a Catmull-Rom spline at a smoothness of 0.5.
    fn new(nodes: &SpanNodes, smoothness: f64) -> Self {
        let vector = |node: Section| node.middle.extend(node.height_m).extend(node.width_m);
        let start = vector(nodes.from);
        let end = vector(nodes.to);
        Self {
            start,
            end,
            start_tangent: smoothness * (end - vector(nodes.before)),
            end_tangent: smoothness * (vector(nodes.after) - start),
        }
    }

    /// The coefficients of `t`, `t²` and `t³`.
    fn coefficients(&self) -> [DVec4; 3] {
        let chord = self.end - self.start;
        [
            self.start_tangent,
            3.0 * chord - 2.0 * self.start_tangent - self.end_tangent,
            self.start_tangent + self.end_tangent - 2.0 * chord,
        ]
    }

    fn section_at(&self, t: f64) -> Section {
        let [linear, quadratic, cubic] = self.coefficients();
        let point = self.start + t * (linear + t * (quadratic + t * cubic));
        Section::unbanked(point.truncate(), point.w)
    }

    /// The curve's direction at `t`, seen from above. Where the curve stands still, the chord's
    /// direction counts.
    fn heading_at(&self, t: f64) -> DVec2 {
        let [linear, quadratic, cubic] = self.coefficients();
        let derivative = linear + t * (2.0 * quadratic + 3.0 * t * cubic);
        let heading_of = |vector: DVec4| DVec2::new(vector.x, vector.y).try_normalize();
        heading_of(derivative)
            .or_else(|| heading_of(self.end - self.start))
            .unwrap_or(DVec2::X)
    }

    /// The span's length as the game measures it, which is with the width in the place of the
    /// height.
    fn length_m(&self) -> f64 {
        const CHORD_COUNT: u32 = 16;
        let point = |index: u32| {
            let section = self.section_at(f64::from(index) / f64::from(CHORD_COUNT));
            section.middle.extend(section.width_m)
        };
        (0..CHORD_COUNT)
            .map(|index| point(index).distance(point(index + 1)))
            .sum()
    }
}

impl Spline {
    /// The number of edges in each span under [`Self::Improved`]. The game divides in 32 bits, so a
    /// detail of 0.1 gives 11.
    pub fn steps_per_span(detail: f64) -> u32 {
        ((1.0 / detail as f32) as u32).saturating_add(1)
    }

    /// Computes the edges of a road through `nodes`.
    pub(super) fn edges(self, nodes: &[Section], is_looped: bool) -> Vec<RoadEdge> {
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
        let mut spans = Vec::with_capacity(nodes.len());
        for index in 0..span_count {
            spans.push(SpanNodes {
                before: node(index - 1),
                from: node(index),
                to: node(index + 1),
                after: node(index + 2),
            });
        }

        match self {
            Self::Improved { smoothness, detail } => {
                improved_edges(&spans, smoothness, Self::steps_per_span(detail))
            }
            Self::BreakAngle {
                angle_deg,
                has_heights,
            } => break_angle_edges(&spans, angle_deg, has_heights),
            Self::Straight | Self::Rounded => {
                evenly_spaced_edges(&spans, self == Self::Rounded, is_looped)
            }
        }
    }
}

/// The edges of [`Spline::Improved`].
fn improved_edges(spans: &[SpanNodes], smoothness: f64, steps: u32) -> Vec<RoadEdge> {
    let mut edges = Vec::new();
    for (index, nodes) in spans.iter().enumerate() {
        let span = HermiteSpan::new(nodes, smoothness);
        // Each later span begins with the last edge of the one before.
        let first_step = if index == 0 { 0 } else { 1 };
        for step in first_step..=steps {
            let t = f64::from(step) / f64::from(steps);
            edges.push(span.section_at(t).edge(span.heading_at(t)));
        }
    }
    edges
}

/// The edges of [`Spline::BreakAngle`]. The curve is sampled about once a metre.
fn break_angle_edges(spans: &[SpanNodes], angle_deg: f64, has_heights: bool) -> Vec<RoadEdge> {
    const SMOOTHNESS: f64 = 0.5;
    let min_cosine = libm::cos(angle_deg.clamp(0.0, 180.0).to_radians());
    let position = |section: &Section| {
        let height_m = if has_heights { section.height_m } else { 0.0 };
        section.middle.extend(height_m)
    };

    let mut sections = vec![spans[0].from];
    let mut last_direction = DVec3::ZERO;
    for nodes in spans {
        let span = HermiteSpan::new(nodes, SMOOTHNESS);
        // The tolerance keeps a rounding error from adding a step to a span of whole metres.
        let steps = (span.length_m() - 1e-9).ceil().max(1.0) as u32;
        for step in 1..=steps {
            let section = span.section_at(f64::from(step) / f64::from(steps));
            let last_section = &sections[sections.len() - 1];
            let direction = (position(&section) - position(last_section)).normalize_or_zero();
            if last_direction == DVec3::ZERO {
                last_direction = direction;
            }
            let has_turned = direction.dot(last_direction) + 1e-12 < min_cosine;
            if step == steps || has_turned {
                sections.push(section);
                last_direction = direction;
            }
        }
    }

    // Each edge faces the next one, and the last keeps the heading of the edge before it.
    let mut edges = Vec::with_capacity(sections.len());
    let mut heading = DVec2::X;
    for (index, section) in sections.iter().enumerate() {
        if let Some(next) = sections.get(index + 1) {
            heading = (next.middle - section.middle).normalize_or(heading);
        }
        edges.push(section.edge(heading));
    }
    edges
}

/// The edges of [`Spline::Rounded`] if `is_rounded`, and otherwise of [`Spline::Straight`].
fn evenly_spaced_edges(spans: &[SpanNodes], is_rounded: bool, is_looped: bool) -> Vec<RoadEdge> {
    let mut sections = vec![spans[0].from];
    for SpanNodes {
        before,
        from,
        to,
        after,
    } in spans
    {
        // A rounded road passes each node halfway between the directions of the node's two chords.
        let (direction, length_m) = (to.middle - from.middle).normalize_and_length();
        let tangent = |adjacent_chord: DVec2| {
            if is_rounded {
                (direction + adjacent_chord.normalize_or_zero()).normalize_or(direction)
            } else {
                direction
            }
        };
        let tangents = [
            tangent(from.middle - before.middle),
            tangent(after.middle - to.middle),
        ];

        let count = (length_m / SECTION_SPACING_M)
            .ceil()
            .min(MAX_SECTIONS_PER_SPAN);
        for number in 1..=count as u32 {
            let fraction = f64::from(number) / count;
            sections.push(Section {
                middle: hermite_point([from.middle, to.middle], tangents, fraction),
                ..from.lerp(*to, fraction)
            });
        }
    }

    // Each edge faces along the chord between its neighbours. In a loop, the last section repeats
    // the first.
    let last = sections.len() - 1;
    let mut edges = Vec::with_capacity(sections.len());
    for (index, section) in sections.iter().enumerate() {
        let previous = if index == 0 && is_looped {
            last - 1
        } else {
            index.saturating_sub(1)
        };
        let next = if index == last && is_looped {
            1
        } else {
            (index + 1).min(last)
        };
        let heading = (sections[next].middle - sections[previous].middle).normalize_or(DVec2::X);
        edges.push(section.edge(heading));
    }
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    const IMPROVED: Spline = Spline::Improved {
        smoothness: 0.5,
        detail: 0.1,
    };

    fn bend() -> Vec<Section> {
        let positions = [(0.0, 0.0), (100.0, 0.0), (120.0, 20.0), (120.0, 120.0)];
        positions
            .map(|(x, y)| Section::unbanked(DVec3::new(x, y, 0.0), 8.0))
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
        let spline = Spline::Improved {
            smoothness: 0.5,
            detail: 1.0,
        };
        let edges = spline.edges(&bend(), false);
        // Halfway, the curve is (9 (P1 + P2) - P0 - P3) / 16.
        assert_eq!(edges[3].middle, DVec3::new(116.25, 3.75, 0.0));
        let to_left = DVec3::new(-1.0, 1.0, 0.0).normalize() * 4.0;
        assert!(edges[3].left.abs_diff_eq(edges[3].middle + to_left, 1e-9));
    }

    #[test]
    fn the_break_angle_rule_keeps_the_nodes_and_adds_edges_only_where_the_curve_turns() {
        let rule = |angle_deg| Spline::BreakAngle {
            angle_deg,
            has_heights: false,
        };
        let middles = |edges: &[RoadEdge]| {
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
        assert_eq!(corners[0].left.y, 4.0);
        assert_eq!(corners[3].left.x, 116.0);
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
