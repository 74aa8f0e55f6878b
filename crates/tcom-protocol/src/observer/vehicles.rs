//! The vehicles that a reply lists, and their states and gauges.

use crate::messages::{
    ClassicalReading, CurrentVehicle, GetCurrentVehicles, Map, Readable, SensorRequest,
    UpdateScenario, VehicleState, View, read_reply,
};
use crate::{Table, Value};

use super::lenient::{entries, read_all};

/// Keeps the entries of a map of vehicles whose keys are names.
fn by_name<'a, T>(
    entries: impl Iterator<Item = (&'a Value, T)>,
) -> impl Iterator<Item = (&'a str, T)> {
    entries.filter_map(|(name, value)| Some((name.as_text()?, value)))
}

/// All vehicles of the world.
#[derive(Debug, Clone, Copy)]
pub struct VehicleList<'a>(Option<View<'a, Map<CurrentVehicle>>>);

impl<'a> VehicleList<'a> {
    pub(super) fn read(reply: &'a Table) -> Option<Self> {
        Some(Self(read_reply::<GetCurrentVehicles>(reply)?.vehicles()))
    }

    /// Whether the list has a vehicle of this name.
    pub fn contains(self, name: &str) -> bool {
        self.0
            .is_some_and(|vehicles| vehicles.table()[name].is_truthy())
    }

    /// Returns each vehicle's name and model.
    pub fn models(self) -> impl Iterator<Item = (&'a str, Option<&'a str>)> {
        let vehicles = by_name(read_all(self.0));
        vehicles.map(|(name, vehicle)| (name, vehicle.and_then(|vehicle| vehicle.model())))
    }
}

/// The states of some vehicles.
#[derive(Debug, Clone, Copy)]
pub struct VehicleStates<'a>(Option<View<'a, Map<VehicleState>>>);

impl<'a> VehicleStates<'a> {
    /// Wraps a map from vehicles' names to their states, such as a frame of a sample file.
    pub fn new(states: &'a Value) -> Self {
        Self(Map::read(states))
    }

    pub(super) fn read(reply: &'a Table) -> Option<Self> {
        Some(Self(read_reply::<UpdateScenario>(reply)?.vehicles()))
    }

    /// Returns each vehicle's name, and its state unless that is empty or malformed.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, Option<View<'a, VehicleState>>)> {
        by_name(read_all(self.0))
    }
}

/// The readings of the classical sensors that one request has polled.
///
/// Clients choose the names of their sensors, so a sensor can be recognised only by the keys of its
/// reading.
#[derive(Debug, Clone, Copy)]
pub struct Readings<'a>(Option<View<'a, Map<ClassicalReading>>>);

impl<'a> Readings<'a> {
    pub(super) fn read(reply: &'a Table) -> Option<Self> {
        Some(Self(read_reply::<SensorRequest>(reply)?.data()))
    }

    /// Whether the reply has no entry for any sensor.
    pub fn is_empty(self) -> bool {
        entries(self.0).is_empty()
    }

    /// Returns the vehicle's state from each reading of a State sensor.
    pub fn states(self) -> impl Iterator<Item = View<'a, VehicleState>> {
        self.iter().filter_map(|reading| reading.state())
    }

    /// Returns the vehicle's gauges from each reading of an Electrics sensor.
    pub fn gauges(self) -> impl Iterator<Item = Gauges<'a>> {
        self.iter()
            .filter_map(|reading| reading.electrics().map(Gauges))
    }

    /// Returns the vehicle's total damage from each reading of a Damage sensor.
    pub fn damages(self) -> impl Iterator<Item = f64> {
        self.iter().filter_map(|reading| reading.damage())
    }

    fn iter(self) -> impl Iterator<Item = View<'a, ClassicalReading>> {
        read_all(self.0).filter_map(|(_, reading)| reading)
    }
}

/// The values of a vehicle's Electrics sensor.
#[derive(Debug, Clone, Copy)]
pub struct Gauges<'a>(&'a Table);

impl<'a> Gauges<'a> {
    /// Returns all values, which differ between models.
    pub fn table(self) -> &'a Table {
        self.0
    }

    /// Returns the throttle, from 0 to 1.
    pub fn throttle(self) -> Option<f64> {
        self.0["throttle"].as_number()
    }

    /// Returns the brake, from 0 to 1.
    pub fn brake(self) -> Option<f64> {
        self.0["brake"].as_number()
    }

    /// Returns the steering input, from -1 to 1.
    pub fn steering(self) -> Option<f64> {
        self.0["steering_input"].as_number()
    }

    /// Returns the gear's number, which is 0 in neutral and negative in reverse.
    pub fn gear(self) -> Option<f64> {
        self.0["gearIndex"].as_number()
    }

    /// Returns the engine's speed.
    pub fn rpm(self) -> Option<f64> {
        self.0["rpm"].as_number()
    }
}
