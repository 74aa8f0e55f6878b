//! The swept separating-axis test for two boxes, seen from above.

use glam::DVec2;

use super::body::CollisionBody;

/// Bodies that were placed inside each other part at this speed.
const SEPARATION_SPEED_MPS: f64 = 1.0;
/// An overlap up to this deep comes from turning or from rounding, and is undone at once.
const SHALLOW_OVERLAP_M: f64 = 0.1;

/// The way in which two boxes have to part.
pub(super) struct Overlap {
    /// The direction from the first box to the second.
    pub normal: DVec2,
    /// The distance by which the boxes have to part along `normal`.
    pub depth_m: f64,
}

/// The motion of two boxes during a step, projected onto one candidate separating axis.
#[derive(Clone, Copy)]
struct Projection {
    /// The axis, pointing to the side on which the second box began the step.
    normal: DVec2,
    /// The gap at the start of the step, which is negative if the projections overlapped.
    gap_m: f64,
    /// The distance by which the gap shrank during the step.
    closing_m: f64,
    /// The sum of the boxes' half extents along the axis.
    extents_m: f64,
}

/// Tests whether two boxes met at any time during the last `dt_s`, and tells how they have to part.
pub(super) fn sweep(first: &CollisionBody, second: &CollisionBody, dt_s: f64) -> Option<Overlap> {
    let travel_m = (second.velocity_mps - first.velocity_mps) * dt_s;
    let start_offset_m = (second.centre - first.centre).truncate() - travel_m;
    let axes = [
        first.axis,
        first.axis.perp(),
        second.axis,
        second.axis.perp(),
    ];
    let projections = axes.map(|axis| {
        let normal = axis * start_offset_m.dot(axis).signum();
        let extents_m = first.extent_along_m(normal) + second.extent_along_m(normal);
        Projection {
            normal,
            gap_m: start_offset_m.dot(normal) - extents_m,
            closing_m: -travel_m.dot(normal),
            extents_m,
        }
    });

    // The boxes overlap from the last time at which a gap closes to the first time at which one
    // opens. Both times are fractions of the step.
    let mut entry_time = 0.0;
    let mut exit_time = 1.0_f64;
    let mut entry = None;
    for Projection {
        normal,
        gap_m,
        closing_m,
        extents_m,
    } in projections
    {
        if gap_m > 0.0 && closing_m <= gap_m {
            // This axis separated the boxes throughout the step.
            return None;
        }
        if gap_m > 0.0 && gap_m / closing_m > entry_time {
            entry_time = gap_m / closing_m;
            entry = Some(Overlap {
                normal,
                depth_m: closing_m - gap_m,
            });
        }
        if closing_m != 0.0 {
            // Boxes that approach each other part again only on the far side.
            let passage_m = if closing_m > 0.0 {
                2.0 * extents_m
            } else {
                0.0
            };
            exit_time = exit_time.min((gap_m + passage_m) / closing_m);
        }
    }
    if entry.is_some() {
        return if entry_time <= exit_time { entry } else { None };
    }

    // The boxes already overlapped at the start, so they part along the axis of least overlap.
    let Projection {
        normal,
        gap_m,
        closing_m,
        ..
    } = projections
        .into_iter()
        .max_by(|a, b| a.gap_m.total_cmp(&b.gap_m))?;
    let correction_m = if -gap_m < SHALLOW_OVERLAP_M {
        -gap_m
    } else {
        SEPARATION_SPEED_MPS * dt_s
    };
    let still_overlap = closing_m > gap_m;
    still_overlap.then_some(Overlap {
        normal,
        depth_m: (correction_m + closing_m).max(0.0),
    })
}
