//! The settings of a rendered sensor that sends out a beam.

use backend_api::{Notice, NoticeKind};
use tcom_protocol::Failure;
use tcom_protocol::messages::SensorBeamArgs;

use super::checks::{
    MAX_RAYS, checked_fov_rad, checked_range, checked_size, optional_sides, planes_or,
};
use crate::handlers::Context;

/// The values that a kind of sensor has for the fields that a request leaves out.
pub struct BeamDefaults {
    pub fov_deg: f64,
    pub planes_m: [f64; 2],
    pub min_range_m: f64,
    pub max_range_m: f64,
}

/// The rays of a beam, and the ranges at which their hits count.
pub struct Beam {
    pub size: [usize; 2],
    pub fov_y_rad: f64,
    pub near_m: f64,
    pub ranges_m: [f64; 2],
}

pub fn checked_beam(
    context: &Context,
    args: &SensorBeamArgs,
    defaults: &BeamDefaults,
) -> Result<Beam, Failure> {
    let size = checked_size(
        context,
        "size",
        optional_sides(args.size),
        200,
        (MAX_RAYS, "rays"),
    )?;
    let fov_y_rad = checked_fov_rad(context, "fovY", args.fov_y.unwrap_or(defaults.fov_deg))?;
    let planes_m = planes_or(args.near_far_planes, defaults.planes_m);
    let [near_m, far_m] = checked_range(context, "near_far_planes", planes_m)?;

    let min_range_m = args
        .range_min_cutoff
        .map_or(defaults.min_range_m, |range| range.0);
    let max_range_m = args
        .range_direct_max_cutoff
        .map_or(defaults.max_range_m, |range| range.0)
        .min(far_m);
    let ranges_m = checked_range(context, "range_min_cutoff", [min_range_m, max_range_m])?;

    Ok(Beam {
        size,
        fov_y_rad,
        near_m,
        ranges_m,
    })
}

/// Returns a notice if the request gives a beam another shape than the default one. Each parameter
/// is given as its field, its value in the request, and its default.
///
/// The game's formula for a beam's shape is not published. The mock's beams stand for those of the
/// clients' defaults, whatever the request says.
pub fn shape_notice(
    context: &Context,
    name: &str,
    parameters: &[(&str, Option<f64>, f64)],
) -> Option<Notice> {
    let kind = context.sensor_kind();
    for &(field, value, default) in parameters {
        if value.is_some_and(|value| (value - default).abs() > 1e-6) {
            let message =
                format!("{kind} '{name}' has a {field} of its own, which changes no reading");
            return Some(Notice::new(NoticeKind::Sensor, message));
        }
    }
    None
}
