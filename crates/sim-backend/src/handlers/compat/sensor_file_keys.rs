//! The keys of a sensor configuration file, which differ between the releases of the client.

use tcom_protocol::Table;

/// The old and the new name of each key that clients from 1.34 read under another name
/// (beamngpy/sensors/vehicle_sensor_configuration.py). Both are sent, whichever the file has.
const RENAMED_KEYS: [(&str, &str); 5] = [
    ("updateTime", "requestedUpdateTime"),
    ("isRenderColours", "renderColours"),
    ("isRenderAnnotations", "renderAnnotations"),
    ("isRenderInstance", "renderInstance"),
    ("isRenderDepth", "renderDepth"),
];

/// The defaults for an IMU's smoothing. Newer clients require the strength and older ones the
/// widths (beamngpy/sensors/vehicle_sensor_configuration.py, in 1.36 and in 1.33.1), but a file has
/// only the keys of its own time.
const IMU_SMOOTHING_DEFAULTS: [(&str, i32); 3] = [
    ("smootherStrength", 1),
    ("accelWindowWidth", 50),
    ("gyroWindowWidth", 50),
];

/// Adds the keys that some release of the client requires, and that the file may lack.
pub fn add_keys_for_all_clients(sensor: &mut Table) {
    for (old_key, new_key) in RENAMED_KEYS {
        if let Some(value) = sensor.get(new_key).or(sensor.get(old_key)).cloned() {
            sensor.set(old_key, value.clone());
            sensor.set(new_key, value);
        }
    }

    let sensor_type = sensor["type"].as_text().unwrap_or_default();
    if sensor_type.eq_ignore_ascii_case("imu") {
        for (key, default) in IMU_SMOOTHING_DEFAULTS {
            if sensor.get(key).is_none() {
                sensor.push(key, default);
            }
        }
    }
}
