//! A powertrain's devices, as the powertrain sensor, the logs and Lua show them.

use sim_core::sensors::{Powertrain, PowertrainDevice};
use tcom_protocol::Table;
use tcom_protocol::messages::PowertrainDeviceReading;

/// Describes all devices of a powertrain, by name.
pub fn powertrain(powertrain: &Powertrain) -> Table {
    let devices = powertrain.devices();
    devices
        .iter()
        .map(|device| (device.name, powertrain_device(device)))
        .collect()
}

/// Describes one device of a powertrain.
pub fn powertrain_device(device: &PowertrainDevice) -> PowertrainDeviceReading {
    let second_output = device.second_output;
    let differential_mode = if device.is_limited_slip {
        "lsd"
    } else {
        "open"
    };
    PowertrainDeviceReading {
        input_rad_per_s: device.input_rad_per_s,
        gear_ratio: device.ratio,
        is_broken: device.is_broken,
        mode: second_output.map(|_| differential_mode),
        parent_name: device.parent.map(|(name, _)| name),
        parent_output_index: device.parent.map(|(_, output)| output),
        first_output_nm: Some(device.first_output.torque_nm),
        first_output_rad_per_s: Some(device.first_output.rad_per_s),
        second_output_nm: second_output.map(|output| output.torque_nm),
        second_output_rad_per_s: second_output.map(|output| output.rad_per_s),
    }
}
