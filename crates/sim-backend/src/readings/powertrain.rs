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
    let has_first_output = device.output_count >= 1;
    let has_second_output = device.output_count >= 2;
    PowertrainDeviceReading {
        input_rad_per_s: device.input_rad_per_s,
        gear_ratio: device.ratio,
        is_broken: false,
        // A device with two outputs is a differential, and the mock's differentials are open.
        mode: has_second_output.then_some("open"),
        parent_name: device.parent.map(|(name, _)| name),
        parent_output_index: device.parent.map(|(_, output)| output),
        first_output_nm: has_first_output.then_some(device.output_nm),
        first_output_rad_per_s: has_first_output.then_some(device.output_rad_per_s),
        second_output_nm: has_second_output.then_some(device.output_nm),
        second_output_rad_per_s: has_second_output.then_some(device.output_rad_per_s),
    }
}
