//! The lanes that a driver may use at a point of its path, and its choice among them.

use super::Route;
use crate::roads::Link;

/// An interval across the road. Its coordinates are 0 at the road's middle, and grow to the right.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::vehicle::driver) struct LateralRange {
    pub left: f64,
    pub right: f64,
}

impl LateralRange {
    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn middle(self) -> f64 {
        self.left.midpoint(self.right)
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self {
            left: self.left * factor,
            right: self.right * factor,
        }
    }
}

/// The lanes that a driver may use at a point, and the one that it has chosen. The values blend
/// between two nodes, so the counts need not be whole.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Corridor {
    /// The extent of the usable lanes, from -1 at the road's left edge to 1 at its right edge.
    pub limits: LateralRange,
    lane_count: f64,
    /// The chosen lane, counted from 0 on the left.
    lane: f64,
}

/// The chosen lane in a corner, in metres to the right of the road's middle.
pub(super) struct CornerLane {
    pub limits_m: LateralRange,
    /// The offset to drive at, which is not the middle of a lane that the corner has widened.
    pub offset_m: f64,
}

impl Corridor {
    /// The corridor of a driver without lane keeping, for whom the road is one wide lane.
    pub const WHOLE_ROAD: Self = Self {
        limits: LateralRange {
            left: -1.0,
            right: 1.0,
        },
        lane_count: 1.0,
        lane: 0.0,
    };

    /// The forward lanes of a link. Against a one-way road, all lanes count.
    pub fn from_link(link: &Link) -> Self {
        let total_count = f64::from(link.lanes.count());
        let lane_count = if link.is_wrong_way() {
            total_count
        } else {
            f64::from(link.lanes.forward)
        };
        let width = 2.0 * lane_count / total_count;
        let limits = if link.keeps_left {
            LateralRange {
                left: -1.0,
                right: width - 1.0,
            }
        } else {
            LateralRange {
                left: 1.0 - width,
                right: 1.0,
            }
        };
        Self {
            limits,
            lane_count,
            lane: 0.0,
        }
    }

    /// The corridor at a node of a route: that of the adjoining link with the narrower lanes. The
    /// chosen lane continues the one in `previous`, except for a turn at a junction.
    pub fn at_route_node(route: &Route, index: usize, previous: &Self) -> Self {
        /// The sine of the smallest turn for which a driver takes the lane on that side.
        const MIN_TURN_SINE: f64 = 0.5;
        const LEFTMOST: f64 = 0.0;
        const RIGHTMOST: f64 = 1.0;
        let arriving = route.nodes[index].link;
        let leaving = route.link_after(index);
        let corridors = [leaving, arriving]
            .into_iter()
            .flatten()
            .map(|link| Self::from_link(&link));
        let Some(narrowest) = corridors.min_by(|a, b| a.lane_width().total_cmp(&b.lane_width()))
        else {
            return Self::WHOLE_ROAD;
        };

        let left_turn_sine = match (arriving, leaving) {
            (Some(arriving), Some(leaving)) => arriving.heading().perp_dot(leaving.heading()),
            _ => 0.0,
        };
        let is_junction = route.nodes[index].stop_line_m.is_some();
        let fraction = if is_junction && left_turn_sine.abs() > MIN_TURN_SINE {
            if left_turn_sine > 0.0 {
                LEFTMOST
            } else {
                RIGHTMOST
            }
        } else if previous.lane_count > 1.0 {
            previous.lane_fraction()
        } else if leaving.is_some_and(|link| link.keeps_left) {
            LEFTMOST
        } else {
            RIGHTMOST
        };
        narrowest.with_lane_at(fraction)
    }

    /// The width of one lane, on the scale of [`Self::limits`], where the whole road is 2 wide.
    pub fn lane_width(&self) -> f64 {
        self.limits.width() / self.lane_count
    }

    /// Chooses the lane that lies at `fraction` of the corridor's width, from the left. On the
    /// border of two lanes, the right one is chosen.
    pub fn with_lane_at(self, fraction: f64) -> Self {
        let lane = (fraction * self.lane_count + 1e-6).floor();
        Self {
            lane: lane.min(self.lane_count - 1.0).max(0.0),
            ..self
        }
    }

    /// The middle of the chosen lane, as a fraction of the corridor's width.
    fn lane_fraction(&self) -> f64 {
        (self.lane + 0.5) / self.lane_count
    }

    /// The limits of the chosen lane on a road of the given half width.
    pub fn lane_limits_m(&self, half_width_m: f64) -> LateralRange {
        let border_m = |lanes: f64| (self.limits.left + lanes * self.lane_width()) * half_width_m;
        LateralRange {
            left: border_m(self.lane),
            right: border_m(self.lane + 1.0),
        }
    }

    /// The chosen lane in a corner, which widens the road from `radius_m` to `half_width_m`. The
    /// lanes keep their width and lie towards the inside, and the outermost lane gets the rest.
    pub fn lane_in_corner(&self, radius_m: f64, half_width_m: f64, turns_left: bool) -> CornerLane {
        let lane_width_m = self.lane_width() * radius_m;
        let corridor_m = self.limits.scaled(half_width_m);
        let lanes_to_the_right = self.lane_count - 1.0 - self.lane;
        if turns_left {
            let is_outermost = lanes_to_the_right == 0.0 && self.limits.right == 1.0;
            let left = corridor_m.left + self.lane * lane_width_m;
            let right = if is_outermost {
                half_width_m
            } else {
                left + lane_width_m
            };
            CornerLane {
                limits_m: LateralRange { left, right },
                offset_m: left + lane_width_m / 2.0,
            }
        } else {
            let is_outermost = self.lane == 0.0 && self.limits.left == -1.0;
            let right = corridor_m.right - lanes_to_the_right * lane_width_m;
            let left = if is_outermost {
                -half_width_m
            } else {
                right - lane_width_m
            };
            CornerLane {
                limits_m: LateralRange { left, right },
                offset_m: right - lane_width_m / 2.0,
            }
        }
    }

    /// The blend halfway between two corridors.
    pub fn midpoint(&self, other: &Self) -> Self {
        Self {
            limits: LateralRange {
                left: self.limits.left.midpoint(other.limits.left),
                right: self.limits.right.midpoint(other.limits.right),
            },
            lane_count: self.lane_count.midpoint(other.lane_count),
            lane: self.lane.midpoint(other.lane),
        }
    }
}
