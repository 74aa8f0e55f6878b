//! The older spelling of the time of day.

use tcom_protocol::Value;
use tcom_protocol::messages::TimeOfDayChangeArgs;

/// Returns the key and the value of the field that holds the new time. Clients up to 1.25.1 call
/// that field `tod` (BeamNGpy 1.25.1, api/beamng/environment.py).
pub fn time_field<'a>(args: &TimeOfDayChangeArgs<'a>) -> (&'static str, &'a Value) {
    match args.tod {
        Value::Nil => ("time", args.time),
        tod => ("tod", tod),
    }
}
