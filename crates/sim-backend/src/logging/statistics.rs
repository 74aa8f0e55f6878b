//! The statistics log of clients before 1.36: five CSV files with fixed columns, and its settings.
//!
//! The files, their columns and the default settings are those of the game's
//! vehicle/extensions/vehicleStatsLogger.lua, which also repeats some columns.

use std::collections::BTreeSet;

use serde_json::json;
use sim_content::UserFolder;
use tcom_protocol::messages::VslSettings;

use super::{CsvFile, LogFormat, Signal, VehicleLog};
use crate::readings::WHEEL_NAMES;

/// The columns of each wheel. The game has `propulsionTorque` twice.
const WHEEL_KEYS: &[&str] = &[
    "wheelSpeed",
    "angularVelocity",
    "isBroken",
    "lastTorqueMode",
    "isTireDeflated",
    "brakeDiameter",
    "brakeCoreTemperature",
    "isBrakeMolten",
    "rimTemperature",
    "tireAirTemperature",
    "brakeMass",
    "tireVolume",
    "inertia",
    "propulsionTorque",
    "propulsionTorque",
    "brakeTorque",
];
const ENGINE_KEYS: &[&str] = &[
    "engineLoad",
    "outputTorqueState",
    "instantEngineLoad",
    "fundamentalFrequencyRPMCoefExhaust",
    "lastOutputTorque",
    "idleStartCoef",
    "idleAVReadErrorRange",
    "fastIgnitionErrorCoef",
    "invTempRevLimiterRange",
    "ignitionCoef",
    "tempRevLimiterMaxAVOvershoot",
    "hasFuel",
    "starterMaxAV",
    "overTorqueDamage",
];
const THERMAL_KEYS: &[&str] = &[
    "connectingRodBearingsDamaged",
    "coolantTemperature",
    "cylinderWallOverheatDamage",
    "cylinderWallTemperature",
    "cylinderWallsMelted",
    "radiatorFanSpin",
    "coolantEfficiency",
    "coolantLeakRate",
    "energyBlockToAir",
    "energyCoolantToAir",
    "energyCoolantToBlock",
    "energyCylinderWallToBlock",
    "energyCylinderWallToCoolant",
    "energyCylinderWallToOil",
    "energyExhaustToAir",
    "energyOilSumpToAir",
    "energyOilToAir",
    "energyOilToBlock",
    "energyToCylinderWall",
    "energyToExhaust",
    "energyToOil",
    "engineBlockMelted",
    "engineBlockOverheatDamage",
    "engineBlockTemperature",
    "engineEfficiency",
    "exhaustTemperature",
    "fanActive",
    "headGasketBlown",
    "oilOverheatDamage",
    "oilTemperature",
    "oilThermostatStatus",
    "oilThermostatTemperature",
    "pistonRingsDamaged",
    "radiatorAirSpeed",
    "radiatorAirSpeedEfficiency",
    "thermostatStatus",
    "thermostatTemperature",
];

/// The column id that stands for a whole module in [`StatisticsSettings::disabled`].
const WHOLE_MODULE: &str = "";

/// A group of columns that is logged into a file of its own.
struct Module {
    name: &'static str,
    columns: Vec<Column>,
}

struct Column {
    /// The column's name in the header of the file.
    title: String,
    /// The column's name in the settings.
    id: String,
    signal: Signal,
}

impl Column {
    /// Creates a column whose id is its title.
    fn new(title: &str, signal: Signal) -> Self {
        Self::with_id(title, title, signal)
    }

    fn with_id(title: &str, id: &str, signal: Signal) -> Self {
        Self {
            title: title.to_owned(),
            id: id.to_owned(),
            signal,
        }
    }
}

fn electrics(key: &str) -> Signal {
    Signal::Electrics(key.to_owned())
}

fn modules() -> [Module; 5] {
    let module = |name, columns| Module { name, columns };
    [
        module("General", general_columns()),
        module("Inputs", input_columns()),
        module("Wheels", wheel_columns()),
        module("Engine", engine_columns()),
        module("Powertrain", powertrain_columns()),
    ]
}

/// Returns the columns of `General.csv`. The game has the velocity and the throttle twice.
fn general_columns() -> Vec<Column> {
    vec![
        Column::new("vehicle x-position", Signal::Position(0)),
        Column::new("vehicle y-position", Signal::Position(1)),
        Column::new("vehicle z-position", Signal::Position(2)),
        Column::with_id("velocity (m/s)", "velocity", Signal::Speed),
        Column::with_id("revolutions per minute", "rpm", electrics("rpm")),
        Column::with_id("roll (radians)", "roll", Signal::Angle(0)),
        Column::with_id("pitch (radians)", "pitch", Signal::Angle(1)),
        Column::with_id("yaw (radians)", "yaw", Signal::Angle(2)),
        Column::with_id(
            "water temperature (Celsius)",
            "waterTemperature",
            electrics("watertemp"),
        ),
        Column::with_id("velocity (m/s)", "velocity", Signal::Speed),
        Column::with_id(
            "rotation of the steering wheel",
            "steeringWheelPosition",
            electrics("steering"),
        ),
        Column::new("throttle", electrics("throttle")),
        Column::new("brake", electrics("brake")),
        Column::new("clutch", electrics("clutch")),
        Column::new("airspeed", electrics("airspeed")),
        Column::with_id("airflow speed", "airflowSpeed", electrics("airflowspeed")),
        Column::new("altitude", electrics("altitude")),
        Column::new("reverse", electrics("reverse")),
        Column::new("throttle", electrics("throttle")),
    ]
}

fn input_columns() -> Vec<Column> {
    ["throttle", "steering", "clutch", "parkingbrake", "brake"]
        .into_iter()
        .enumerate()
        .map(|(index, title)| Column::new(title, Signal::Input(index)))
        .collect()
}

fn wheel_columns() -> Vec<Column> {
    let mut columns = vec![Column::with_id(
        "average angular velocity of all wheels",
        "avgWheelAV",
        electrics("avgWheelAV"),
    )];
    for (number, wheel_name) in WHEEL_NAMES.into_iter().enumerate() {
        for key in WHEEL_KEYS {
            let title = format!("{wheel_name}: {key}");
            columns.push(Column::new(&title, Signal::Wheel { number, key }));
        }
    }
    columns
}

fn engine_columns() -> Vec<Column> {
    let mut columns = Vec::new();
    for key in ENGINE_KEYS {
        columns.push(Column::new(key, engine_signal(key)));
    }
    for key in THERMAL_KEYS {
        columns.push(Column::new(&format!("thermals: {key}"), engine_signal(key)));
    }
    columns
}

/// Returns the signal that comes closest to one of the game's values for an engine.
fn engine_signal(key: &str) -> Signal {
    match key {
        "engineLoad" | "instantEngineLoad" => electrics("engineLoad"),
        "lastOutputTorque" | "outputTorqueState" => Signal::Device {
            name: "mainEngine".to_owned(),
            key: "outputTorque1".to_owned(),
        },
        "coolantTemperature" => electrics("watertemp"),
        "oilTemperature" => electrics("oiltemp"),
        "radiatorFanSpin" => electrics(key),
        _ => Signal::Missing,
    }
}

fn powertrain_columns() -> Vec<Column> {
    vec![Column::new("Driveshaft is broken", Signal::AlwaysFalse)]
}

/// One vehicle's settings for the statistics log.
#[derive(Debug, Clone)]
pub struct StatisticsSettings {
    /// The folder, within the user folder, that the files are written to.
    pub folder: String,
    /// The time between two rows.
    period_s: f64,
    /// The columns that are switched off, each as the name of its module and its id.
    disabled: BTreeSet<(&'static str, String)>,
}

impl Default for StatisticsSettings {
    fn default() -> Self {
        Self {
            folder: "VSL".to_owned(),
            period_s: 5.0,
            disabled: BTreeSet::new(),
        }
    }
}

impl StatisticsSettings {
    /// Applies a client's settings file. Whatever the file leaves out stays as it is.
    pub fn apply(&mut self, given: VslSettings) {
        if let Some(folder) = given.output_dir {
            self.folder = folder;
        }
        if let Some(period) = given.update_period {
            self.period_s = period.0;
        }
        for module in modules() {
            if let Some(switches) = given.use_stat.get(module.name) {
                for column in &module.columns {
                    if let Some(&is_enabled) = switches.get(&column.id) {
                        self.set_enabled(module.name, &column.id, is_enabled);
                    }
                }
            }
            if let Some(&is_enabled) = given.use_module.get(module.name) {
                self.set_enabled(module.name, WHOLE_MODULE, is_enabled);
            }
        }
    }

    fn set_enabled(&mut self, module: &'static str, column_id: &str, is_enabled: bool) {
        let key = (module, column_id.to_owned());
        if is_enabled {
            self.disabled.remove(&key);
        } else {
            self.disabled.insert(key);
        }
    }

    fn is_enabled(&self, module: &'static str, column_id: &str) -> bool {
        !self.disabled.contains(&(module, column_id.to_owned()))
    }

    /// Returns the text of a settings file that lists every module and column.
    pub fn to_json(&self) -> String {
        let mut file = json!({ "outputDir": self.folder, "updatePeriod": self.period_s });
        for Module { name, columns } in modules() {
            file["useModule"][name] = self.is_enabled(name, WHOLE_MODULE).into();
            for column in &columns {
                file["useStat"][name][&column.id] = self.is_enabled(name, &column.id).into();
            }
        }
        format!("{file:#}\n")
    }

    /// Creates the five files and starts logging into them.
    ///
    /// A column that is switched off stays empty, and the file of a module that is switched off
    /// gets only its header. As in the game, each line ends in a comma, and the last line has no
    /// line break.
    pub fn start_log(&self, folder: &UserFolder, now_s: f64) -> Result<VehicleLog, String> {
        let mut files = Vec::new();
        for Module { name, columns } in modules() {
            let mut header = "time,".to_owned();
            let mut signals = Vec::new();
            for column in columns {
                header += &format!("{},", column.title);
                signals.push(self.is_enabled(name, &column.id).then_some(column.signal));
            }

            let path = format!("{}/{name}.csv", self.folder.trim_end_matches('/'));
            let file = CsvFile::create(folder, &path, header.as_bytes(), signals)?;
            if self.is_enabled(name, WHOLE_MODULE) {
                files.push(file);
            }
        }

        let format = LogFormat::Statistics {
            started_at_s: now_s,
            period_s: self.period_s,
            due_at_s: now_s,
        };
        Ok(VehicleLog::new(format, files))
    }
}
