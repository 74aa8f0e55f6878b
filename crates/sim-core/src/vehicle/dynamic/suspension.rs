//! The place at which a wheel meets the ground, and the force of its spring and damper.
//!
//! A wheel has no mass of its own here. It slides along the body's up axis until it touches
//! something.

use std::f64::consts::TAU;

use glam::DVec3;
use parry3d_f64::bounding_volume::Aabb;
use parry3d_f64::query::ShapeCastOptions;
use parry3d_f64::query::details::cast_shapes_support_map_support_map;
use parry3d_f64::shape::SupportMap;

use crate::scene::{Collider, GroundFaces};
use crate::{DEFAULT_GRAVITY_MPS2, GroundModel, Pose, StaticScene, VehicleSpec};

/// The dampers' strength, as a fraction of that at which the body would just not overshoot.
const DAMPING_RATIO: f64 = 0.4;
/// A damper's force grows only up to this speed, as that of a real one with its relief valve.
const MAX_DAMPER_SPEED_MPS: f64 = 4.0;
/// The compression at which the bump stop begins, as a fraction of the tyre's radius.
const TRAVEL_FRACTION: f64 = 0.35;
/// The stiffness of a bump stop for each kilogram that its wheel carries.
const BUMP_STOP_PER_S2: f64 = 1200.0;
/// The deepest compression of a bump stop. By then the floor is on the ground.
const MAX_BUMP_STOP_M: f64 = 0.12;
/// The fraction by which each m/s of compression strengthens a bump stop, which makes it absorb
/// energy.
const BUMP_STOP_DAMPING_S_PER_M: f64 = 0.6;
/// The cosine of the steepest surface that carries a wheel, measured against the body.
const MIN_UPRIGHT_COSINE: f64 = 0.25;
/// A tyre's width, as a fraction of its diameter.
const TYRE_WIDTH_FRACTION: f64 = 0.35;

/// The plane of the surface under a wheel.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct GroundPlane {
    point: DVec3,
    normal: DVec3,
    pub ground_model: GroundModel,
}

/// The place at which a wheel touches a surface.
#[derive(Debug, Clone, Copy)]
pub(super) struct Touch {
    pub point: DVec3,
    pub normal: DVec3,
    /// How far the wheel is pushed up from its position at rest.
    pub compression_m: f64,
    pub ground_model: GroundModel,
}

impl GroundPlane {
    /// The highest surface under the hub of a wheel whose lowest point is at `bottom`.
    pub fn under(spec: &VehicleSpec, bottom: DVec3, scene: &StaticScene) -> Self {
        let support = scene.support(bottom.truncate(), bottom.z + spec.tyre_radius_m);
        Self {
            point: bottom.with_z(support.height_m),
            normal: support.normal,
            ground_model: support.ground_model,
        }
    }

    /// Slides a wheel along `up` onto the plane. `rest_point` is its lowest point at rest.
    pub fn touch(&self, rest_point: DVec3, up: DVec3) -> Option<Touch> {
        let cosine = self.normal.dot(up);
        if cosine < MIN_UPRIGHT_COSINE {
            return None;
        }
        let compression_m = (self.point - rest_point).dot(self.normal) / cosine;
        Some(Touch {
            point: rest_point + up * compression_m,
            normal: self.normal,
            compression_m,
            ground_model: self.ground_model,
        })
    }
}

/// The shape with which a tyre meets kerbs and edges: an ellipsoid with these half extents.
struct TyreShape(DVec3);

impl SupportMap for TyreShape {
    fn local_support_point(&self, direction: DVec3) -> DVec3 {
        self.0 * (self.0 * direction).normalize_or(DVec3::Z)
    }
}

/// Finds where a round tyre touches the ground or the solids around it, such as the edge of a kerb.
/// `rest_pose` is at the tyre's lowest point at rest, and is turned as the body is.
pub(super) fn touch_among_solids(
    spec: &VehicleSpec,
    rest_pose: Pose,
    scene: &StaticScene,
) -> Option<Touch> {
    /// A solid that stands out less than this from the surface under the hub is part of it.
    const FLUSH_M: f64 = 0.02;
    let plane = GroundPlane::under(spec, rest_pose.position, scene);
    let mut highest = plane.touch(rest_pose.position, rest_pose.up());

    let hub = rest_pose.to_world(DVec3::Z * spec.tyre_radius_m);
    let reach_m = DVec3::splat(spec.tyre_radius_m + droop_m(spec));
    let bounds = Aabb::from_half_extents(hub, reach_m);
    scene.for_each_collider(bounds, GroundFaces::None, |collider| {
        let top = collider.shape.support_point(&collider.pose, plane.normal);
        if (top - plane.point).dot(plane.normal) > FLUSH_M
            && let Some(touch) = lower_tyre_onto(spec, rest_pose, &collider)
            && highest.is_none_or(|other| touch.compression_m > other.compression_m)
        {
            highest = Some(touch);
        }
    });
    highest
}

/// Lowers a tyre from the top of its travel until it meets `collider`.
fn lower_tyre_onto(spec: &VehicleSpec, rest_pose: Pose, collider: &Collider) -> Option<Touch> {
    let radius_m = spec.tyre_radius_m;
    let tyre = TyreShape(DVec3::new(TYRE_WIDTH_FRACTION, 1.0, 1.0) * radius_m);
    let start = Pose {
        position: rest_pose.to_world(DVec3::Z * 2.0 * radius_m),
        ..rest_pose
    }
    .to_parry();
    let options = ShapeCastOptions {
        max_time_of_impact: radius_m + droop_m(spec),
        compute_impact_geometry_on_penetration: false,
        ..ShapeCastOptions::default()
    };
    // Relative to the tyre, the collider rises at 1 m/s, so the time of impact is a distance.
    let relative_pose = start.inv_mul(&collider.pose);
    let hit = cast_shapes_support_map_support_map(
        &relative_pose,
        DVec3::Z,
        &tyre,
        collider.shape,
        options,
    )?;
    let carries = hit.time_of_impact > 0.0 && -hit.normal1.z >= MIN_UPRIGHT_COSINE;
    carries.then(|| Touch {
        point: collider.pose * hit.witness2,
        normal: rest_pose.rotation * -hit.normal1,
        compression_m: radius_m - hit.time_of_impact,
        ground_model: collider.ground_model,
    })
}

/// How far a wheel drops from its position at rest until its spring is slack.
pub(super) fn droop_m(spec: &VehicleSpec) -> f64 {
    let rate_rad_per_s = TAU * spec.suspension_frequency_hz;
    -DEFAULT_GRAVITY_MPS2 / (rate_rad_per_s * rate_rad_per_s)
}

/// The force with which a wheel presses on the surface that it touches.
///
/// The wheel carries `mass_kg` at rest, and the body above the touch moves at `velocity_mps`.
pub(super) fn load_n(
    spec: &VehicleSpec,
    mass_kg: f64,
    touch: &Touch,
    velocity_mps: DVec3,
    up: DVec3,
) -> f64 {
    let rate_rad_per_s = TAU * spec.suspension_frequency_hz;
    let compression_m = touch.compression_m.min(spec.tyre_radius_m);
    let spring_mps2 = rate_rad_per_s * rate_rad_per_s * compression_m - DEFAULT_GRAVITY_MPS2;
    if spring_mps2 <= 0.0 {
        return 0.0;
    }
    let cosine = touch.normal.dot(up);
    let compressing_mps = (-velocity_mps.dot(touch.normal) / cosine)
        .clamp(-MAX_DAMPER_SPEED_MPS, MAX_DAMPER_SPEED_MPS);
    let damper_mps2 = 2.0 * DAMPING_RATIO * rate_rad_per_s * compressing_mps;
    let bump_stop_m =
        (compression_m - TRAVEL_FRACTION * spec.tyre_radius_m).clamp(0.0, MAX_BUMP_STOP_M);
    let bump_stop_mps2 = BUMP_STOP_PER_S2
        * bump_stop_m
        * (1.0 + BUMP_STOP_DAMPING_S_PER_M * compressing_mps).max(0.0);
    // The surface pushes along its normal, and the spring takes only the part along `up`.
    mass_kg * (spring_mps2 + damper_mps2 + bump_stop_mps2).max(0.0) / cosine
}
