//! Checks positions, sizes and rotations, and converts them from the game's conventions to the
//! textbook ones of `sim-core`.
//!
//! Each function fails with a requirement such as "must be a rotation", in front of which the
//! caller puts the name of the field.

use glam::{DQuat, DVec3, DVec4};
use sim_core::{Pose, WORLD_EXTENT_M};

/// Maximum extent of an object along each of its axes.
const MAX_SIZE_M: f64 = 100_000.0;

/// Checks that a position is finite and lies within the world.
pub fn checked_position(xyz: [f64; 3]) -> Result<DVec3, String> {
    let is_in_world = |coordinate_m: &f64| coordinate_m.abs() <= WORLD_EXTENT_M;
    if !xyz.iter().all(is_in_world) {
        return Err(format!(
            "must be finite and within {WORLD_EXTENT_M} m of the origin, not {xyz:?}"
        ));
    }
    Ok(xyz.into())
}

/// Converts one of the game's quaternions, which need not be of unit length, to a rotation.
///
/// The game's quaternions are the inverse of the textbook ones (`LuaQuat.__mul` in
/// common/mathlib.lua).
pub(crate) fn checked_rotation(xyzw: [f64; 4]) -> Result<DQuat, String> {
    match DVec4::from(xyzw).try_normalize() {
        Some(unit) => Ok(DQuat::from_vec4(unit).conjugate()),
        None => Err(format!("must be a rotation, not {xyzw:?}")),
    }
}

/// Converts a position and an optional quaternion of the game's to a pose.
///
/// The error holds the name of the bad field, `pos` or `rot`, and the requirement that it fails.
pub fn checked_pose(pos: [f64; 3], rot: Option<[f64; 4]>) -> Result<Pose, (&'static str, String)> {
    Ok(Pose {
        position: checked_position(pos).map_err(|requirement| ("pos", requirement))?,
        rotation: match rot {
            Some(xyzw) => checked_rotation(xyzw).map_err(|requirement| ("rot", requirement))?,
            None => DQuat::IDENTITY,
        },
    })
}

/// Checks the extents of an object.
pub(crate) fn checked_size(xyz: [f64; 3]) -> Result<DVec3, String> {
    let is_in_range = |extent_m: &f64| (0.0..=MAX_SIZE_M).contains(extent_m);
    if !xyz.iter().all(is_in_range) {
        return Err(format!("must be from 0 to {MAX_SIZE_M}, not {xyz:?}"));
    }
    Ok(xyz.into())
}

/// Converts a prefab's `rotationMatrix` to a rotation, without any scale or skew that it holds.
///
/// The rows of the matrix are the object's axes (beamngpy/misc/quat.py).
pub(crate) fn rotation_from_rows(rows: [f64; 9]) -> Result<DQuat, String> {
    let invalid = || format!("must be a rotation, not {rows:?}");
    let back = DVec3::from_slice(&rows[3..6])
        .try_normalize()
        .ok_or_else(invalid)?;
    let up = DVec3::from_slice(&rows[6..]);
    let left = back.cross(up).try_normalize().ok_or_else(invalid)?;
    Ok(DQuat::from_rotation_axes(left, back, left.cross(back)).normalize())
}
