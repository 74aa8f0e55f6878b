//! Between the game's conventions for places and rotations and the textbook ones of `sim-core`.

use glam::{DQuat, DVec3};
use sim_core::{Pose, WORLD_EXTENT_M};
use tcom_protocol::{Table, Value, table};

/// A position within the world. The error says what it must be.
pub fn position(xyz: [f64; 3]) -> Result<DVec3, String> {
    if xyz
        .iter()
        .all(|coordinate| coordinate.abs() <= WORLD_EXTENT_M)
    {
        return Ok(xyz.into());
    }
    Err(format!(
        "must be finite and within {WORLD_EXTENT_M} m of the origin, not {xyz:?}"
    ))
}

/// The game's quaternions are the inverse of the textbook ones, and need not be of unit length.
pub fn rotation(xyzw: [f64; 4]) -> Result<DQuat, String> {
    let unit = glam::DVec4::from(xyzw).try_normalize();
    unit.map(|unit| DQuat::from_vec4(unit).conjugate())
        .ok_or_else(|| format!("must be a rotation, not {xyzw:?}"))
}

/// The error names the field, `pos` or `rot`, and says what it must be.
pub fn pose(pos: [f64; 3], rot: Option<[f64; 4]>) -> Result<Pose, (&'static str, String)> {
    Ok(Pose {
        position: position(pos).map_err(|rule| ("pos", rule))?,
        rotation: rot
            .map_or(Ok(DQuat::IDENTITY), rotation)
            .map_err(|rule| ("rot", rule))?,
    })
}

/// The extents of an object.
pub fn size(xyz: [f64; 3]) -> Result<DVec3, String> {
    const LARGEST_M: f64 = 100_000.0;
    if xyz
        .iter()
        .all(|extent_m| (0.0..=LARGEST_M).contains(extent_m))
    {
        return Ok(xyz.into());
    }
    Err(format!("must be from 0 to {LARGEST_M}, not {xyz:?}"))
}

/// The rows of a prefab's matrix are the object's axes. Scale and skew are taken out.
pub fn rotation_from_rows(rows: [f64; 9]) -> Result<DQuat, String> {
    let rotation = || {
        let back = DVec3::from_slice(&rows[3..6]).try_normalize()?;
        let left = back.cross(DVec3::from_slice(&rows[6..])).try_normalize()?;
        Some(DQuat::from_rotation_axes(left, back, left.cross(back)).normalize())
    };
    rotation().ok_or_else(|| format!("must be a rotation, not {rows:?}"))
}

/// A vector on the wire.
pub fn vector(vector: DVec3) -> Value {
    vector.to_array().into()
}

/// The same as the engine's own vectors leave.
pub fn named_vector(vector: DVec3) -> Table {
    table! { "x" => vector.x, "y" => vector.y, "z" => vector.z }
}

/// A rotation on the wire.
pub fn quaternion(rotation: DQuat) -> Value {
    rotation.conjugate().to_array().into()
}
