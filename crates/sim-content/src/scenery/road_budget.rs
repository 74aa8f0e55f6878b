//! The limits on the roads of one file or request.

use sim_core::roads::{Road, Section, Spline};

/// Maximum total length of the roads in one file or request. Every 4 m of road take memory.
const MAX_LENGTH_M: f64 = 2e6;
/// Maximum number of edges that the improved splines of one file or request may make.
const MAX_EDGES: usize = 1_000_000;

/// Limits the total length and the total number of edges of the roads in one file or request.
#[derive(Debug, Default)]
pub struct RoadBudget {
    total_length_m: f64,
    total_edges: usize,
}

impl RoadBudget {
    /// Lays `road` through `nodes`, if the budget has room for it.
    pub fn shape_road(
        &mut self,
        road: &mut Road,
        nodes: Vec<Section>,
        spline: Spline,
    ) -> Result<(), String> {
        let total_before_m = self.total_length_m;
        self.charge(&nodes)?;
        if road.is_looped
            && let [first, _, .., last] = nodes[..]
        {
            self.charge(&[last, first])?;
        }
        if let Spline::Improved { smoothness, detail } = spline {
            self.total_edges += nodes.len() * Spline::steps_per_span(detail) as usize;
            if self.total_edges > MAX_EDGES {
                return Err(format!("the roads may have {MAX_EDGES} edges in all"));
            }
            // Long tangents make a curve much longer than the lines between its nodes.
            let length_m = self.total_length_m - total_before_m;
            self.charge_length(length_m * (smoothness.abs() - 1.0).max(0.0))?;
        }
        road.set_nodes(nodes, spline);
        Ok(())
    }

    /// Charges the length of the straight lines between `nodes`.
    pub(crate) fn charge(&mut self, nodes: &[Section]) -> Result<(), String> {
        // The game's older spline rule takes a step for each metre by which the width changes, too.
        let span_m = |pair: &[Section]| {
            (pair[1].middle - pair[0].middle)
                .extend(pair[1].width_m - pair[0].width_m)
                .length()
        };
        let length_m: f64 = nodes.windows(2).map(span_m).sum();
        self.charge_length(length_m)
    }

    fn charge_length(&mut self, length_m: f64) -> Result<(), String> {
        self.total_length_m += length_m;
        if self.total_length_m > MAX_LENGTH_M {
            return Err(format!(
                "the roads may be {} km long in all",
                MAX_LENGTH_M / 1000.0
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use glam::DVec3;

    use super::*;

    #[test]
    fn a_looped_road_is_charged_for_its_closing_span() {
        for (is_looped, expected_m) in [(false, 70.0), (true, 120.0)] {
            let corners = [[0.0, 0.0, 0.0], [30.0, 0.0, 0.0], [30.0, 40.0, 0.0]];
            let nodes = corners.map(|corner| Section::unbanked(DVec3::from(corner), 8.0));
            let mut road = Road {
                is_looped,
                ..Road::default()
            };
            let mut budget = RoadBudget::default();
            budget
                .shape_road(&mut road, nodes.into(), Spline::Straight)
                .unwrap();
            assert_eq!(budget.total_length_m, expected_m);
        }
    }
}
