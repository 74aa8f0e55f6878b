//! The forms in which older clients describe a vehicle to spawn.

use tcom_protocol::Value;

/// Whether the `color` of a `SpawnVehicle` is the name of a colour, as old clients send it. The
/// game ignores such a name, and so does the mock.
pub fn is_colour_name(color: &Value) -> bool {
    color
        .as_text()
        .is_some_and(|name| name.chars().all(char::is_alphabetic))
}
