//! Checks of the values that place and shape a sensor. Each error names the request's field.

use glam::DVec3;
use sim_content::geometry;
use tcom_protocol::Failure;
use tcom_protocol::messages::{GridSide, SensorDistance};

use crate::handlers::Context;

/// The maximum number of rays in a reading: as many points as a client's lidar segment holds.
pub const MAX_RAYS: usize = 3_200_000;

/// Checks that the value of `field` is a position within the world.
pub fn checked_position(context: &Context, field: &str, xyz: [f64; 3]) -> Result<DVec3, Failure> {
    geometry::checked_position(xyz).map_err(|rule| context.bad_field(field, &rule))
}

/// Checks that the value of `field` is a direction, and returns it as a unit vector.
pub fn checked_direction(context: &Context, field: &str, xyz: [f64; 3]) -> Result<DVec3, Failure> {
    DVec3::from(xyz)
        .try_normalize()
        .ok_or_else(|| context.bad_field(field, &format!("must be a direction, not {xyz:?}")))
}

/// Returns the width and the height of a grid, with `default_side` for a missing one. Fails if the
/// grid has more than `max_cells` cells, which the error calls `cells_name`.
pub fn checked_size(
    context: &Context,
    field: &str,
    sides: [Option<GridSide>; 2],
    default_side: u32,
    (max_cells, cells_name): (usize, &str),
) -> Result<[usize; 2], Failure> {
    let [width, height] = sides.map(|side| side.map_or(default_side, |side| side.0) as usize);
    if width * height > max_cells {
        let rule = format!("must make at most {max_cells} {cells_name}, not {width} by {height}");
        return Err(context.bad_field(field, &rule));
    }
    Ok([width, height])
}

/// Turns an optional size into two optional sides.
pub fn optional_sides(size: Option<[GridSide; 2]>) -> [Option<GridSide>; 2] {
    size.map_or([None; 2], |sides| sides.map(Some))
}

/// Checks a vertical field of view, and converts it to radians.
pub fn checked_fov_rad(context: &Context, field: &str, fov_deg: f64) -> Result<f64, Failure> {
    if !(0.01..=179.0).contains(&fov_deg) {
        let rule = format!("must be from 0.01 to 179 degrees, not {fov_deg:?}");
        return Err(context.bad_field(field, &rule));
    }
    Ok(fov_deg.to_radians())
}

/// Checks that a range has a positive and finite width.
pub fn checked_range(
    context: &Context,
    field: &str,
    [min, max]: [f64; 2],
) -> Result<[f64; 2], Failure> {
    if !(1e-6..f64::MAX).contains(&(max - min)) {
        let rule = format!("must run from less to more, not from {min:?} to {max:?}");
        return Err(context.bad_field(field, &rule));
    }
    Ok([min, max])
}

/// Returns the distances of the near and the far plane, or `default_m` if the request has none.
pub fn planes_or(planes: Option<[SensorDistance; 2]>, default_m: [f64; 2]) -> [f64; 2] {
    planes.map_or(default_m, |planes| planes.map(|plane| plane.0))
}
