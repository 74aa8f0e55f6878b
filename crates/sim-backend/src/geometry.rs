//! Vectors and rotations in the forms that the game sends.

use glam::{DQuat, DVec3};
use tcom_protocol::{Table, Value, table};

/// Returns a vector as the list `[x, y, z]` of the wire.
pub fn xyz_list(xyz: DVec3) -> Value {
    xyz.to_array().into()
}

/// Returns a vector as the map `{x, y, z}`, the form in which the game engine's own vectors are
/// sent.
pub fn xyz_map(xyz: DVec3) -> Table {
    table! { "x" => xyz.x, "y" => xyz.y, "z" => xyz.z }
}

/// Returns a rotation as the list `[x, y, z, w]` of the wire, in the game's inverse convention.
pub fn xyzw_list(orientation: DQuat) -> [f64; 4] {
    orientation.conjugate().to_array()
}
