//! The five files that clients before 1.36 log into, and the settings for them.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::json;
use tcom_protocol::requests::VslSettings;

use super::{Form, Log, Sheet, Signal, WHEELS};
use crate::UserFolder;

const WHEEL_KEYS: &str = "wheelSpeed angularVelocity isBroken lastTorqueMode isTireDeflated brakeDiameter \
    brakeCoreTemperature isBrakeMolten rimTemperature tireAirTemperature brakeMass tireVolume inertia propulsionTorque \
    propulsionTorque brakeTorque";
const ENGINE_KEYS: &str = "engineLoad outputTorqueState instantEngineLoad fundamentalFrequencyRPMCoefExhaust \
    lastOutputTorque idleStartCoef idleAVReadErrorRange fastIgnitionErrorCoef invTempRevLimiterRange ignitionCoef \
    tempRevLimiterMaxAVOvershoot hasFuel starterMaxAV overTorqueDamage";
const THERMAL_KEYS: &str = "connectingRodBearingsDamaged coolantTemperature cylinderWallOverheatDamage \
    cylinderWallTemperature cylinderWallsMelted radiatorFanSpin coolantEfficiency coolantLeakRate energyBlockToAir \
    energyCoolantToAir energyCoolantToBlock energyCylinderWallToBlock energyCylinderWallToCoolant \
    energyCylinderWallToOil energyExhaustToAir energyOilSumpToAir energyOilToAir energyOilToBlock energyToCylinderWall \
    energyToExhaust energyToOil engineBlockMelted engineBlockOverheatDamage engineBlockTemperature engineEfficiency \
    exhaustTemperature fanActive headGasketBlown oilOverheatDamage oilTemperature oilThermostatStatus \
    oilThermostatTemperature pistonRingsDamaged radiatorAirSpeed radiatorAirSpeedEfficiency thermostatStatus \
    thermostatTemperature";

struct Column {
    title: String,
    /// Its name in the settings.
    id: String,
    signal: Signal,
}

fn column(title: &str, signal: Signal) -> Column {
    aliased(title, title, signal)
}

fn aliased(title: &str, id: &str, signal: Signal) -> Column {
    Column {
        title: title.to_owned(),
        id: id.to_owned(),
        signal,
    }
}

fn electrics(key: &str) -> Signal {
    Signal::Electrics(key.to_owned())
}

/// The game repeats some columns.
fn general() -> Vec<Column> {
    let plain = |key| column(key, electrics(key));
    let speed = || aliased("velocity (m/s)", "velocity", Signal::Speed);
    let mut columns: Vec<_> = (0..3)
        .map(|axis| {
            column(
                &format!("vehicle {}-position", ["x", "y", "z"][axis]),
                Signal::Position(axis),
            )
        })
        .collect();
    columns.extend([
        speed(),
        aliased("revolutions per minute", "rpm", electrics("rpm")),
    ]);
    let angles = ["roll", "pitch", "yaw"].into_iter().zip(0..);
    columns.extend(
        angles.map(|(id, axis)| aliased(&format!("{id} (radians)"), id, Signal::Angle(axis))),
    );
    columns.extend([
        aliased(
            "water temperature (Celsius)",
            "waterTemperature",
            electrics("watertemp"),
        ),
        speed(),
        aliased(
            "rotation of the steering wheel",
            "steeringWheelPosition",
            electrics("steering"),
        ),
    ]);
    columns.extend(["throttle", "brake", "clutch", "airspeed"].map(plain));
    columns.push(aliased(
        "airflow speed",
        "airflowSpeed",
        electrics("airflowspeed"),
    ));
    columns.extend(["altitude", "reverse", "throttle"].map(plain));
    columns
}

fn modules() -> [(&'static str, Vec<Column>); 5] {
    let inputs = ["throttle", "steering", "clutch", "parkingbrake", "brake"]
        .into_iter()
        .zip(0..);
    let wheel = |number: usize| {
        WHEEL_KEYS.split(' ').map(move |key| {
            column(
                &format!("{}: {key}", WHEELS[number]),
                Signal::Wheel(number, key),
            )
        })
    };
    let mean_speed = aliased(
        "average angular velocity of all wheels",
        "avgWheelAV",
        electrics("avgWheelAV"),
    );
    let engine = |key| match key {
        "engineLoad" | "instantEngineLoad" => electrics("engineLoad"),
        "lastOutputTorque" | "outputTorqueState" => {
            Signal::Device("mainEngine".to_owned(), "outputTorque1".to_owned())
        }
        "coolantTemperature" => electrics("watertemp"),
        "oilTemperature" => electrics("oiltemp"),
        "radiatorFanSpin" => electrics(key),
        _ => Signal::Missing,
    };
    let thermals = THERMAL_KEYS
        .split(' ')
        .map(|key| column(&format!("thermals: {key}"), engine(key)));
    [
        ("General", general()),
        (
            "Inputs",
            inputs
                .map(|(title, number)| column(title, Signal::Input(number)))
                .collect(),
        ),
        (
            "Wheels",
            [mean_speed]
                .into_iter()
                .chain((0..WHEELS.len()).flat_map(wheel))
                .collect(),
        ),
        (
            "Engine",
            ENGINE_KEYS
                .split(' ')
                .map(|key| column(key, engine(key)))
                .chain(thermals)
                .collect(),
        ),
        (
            "Powertrain",
            vec![column("Driveshaft is broken", Signal::Wheel(0, "isBroken"))],
        ),
    ]
}

#[derive(Debug, Clone)]
pub struct StatisticsSettings {
    pub folder: String,
    period_s: f64,
    /// Each is a module and the id of a column, or an empty id for all of it.
    switched_off: BTreeSet<(&'static str, String)>,
}

impl Default for StatisticsSettings {
    fn default() -> Self {
        Self {
            folder: "VSL".to_owned(),
            period_s: 5.0,
            switched_off: BTreeSet::new(),
        }
    }
}

impl StatisticsSettings {
    pub fn apply(&mut self, given: VslSettings) {
        self.folder = given.output_dir.unwrap_or(std::mem::take(&mut self.folder));
        self.period_s = given.update_period.map_or(self.period_s, |period| period.0);
        for (module, columns) in modules() {
            let of_column = |column: Column| {
                (
                    given
                        .use_stat
                        .get(module)
                        .and_then(|all| all.get(&column.id)),
                    column.id,
                )
            };
            for switch in columns
                .into_iter()
                .map(of_column)
                .chain([(given.use_module.get(module), String::new())])
            {
                match switch {
                    (Some(true), id) => _ = self.switched_off.remove(&(module, id)),
                    (Some(false), id) => _ = self.switched_off.insert((module, id)),
                    (None, _) => {}
                }
            }
        }
    }

    fn is_on(&self, module: &'static str, id: &str) -> bool {
        !self.switched_off.contains(&(module, id.to_owned()))
    }

    pub fn to_json(&self) -> String {
        let mut file = json!({ "outputDir": self.folder, "updatePeriod": self.period_s });
        for (module, columns) in modules() {
            file["useModule"][module] = self.is_on(module, "").into();
            columns.iter().for_each(|column| {
                file["useStat"][module][&column.id] = self.is_on(module, &column.id).into()
            });
        }
        format!("{file:#}\n")
    }

    /// As in the game, each line ends in a comma, and the last in no line break.
    pub fn start(&self, folder: &UserFolder, now_s: f64) -> Result<Log, String> {
        let mut sheets = Vec::new();
        for (module, columns) in modules() {
            let header: String = columns
                .iter()
                .map(|column| format!("{},", column.title))
                .collect();
            let signals = columns
                .into_iter()
                .map(|column| self.is_on(module, &column.id).then_some(column.signal));
            let path = format!("{}/{module}.csv", self.folder.trim_end_matches('/'));
            let sheet = Sheet::create(
                folder,
                &path,
                format!("time,{header}").as_bytes(),
                signals.collect(),
            )?;
            sheets.extend(self.is_on(module, "").then_some(sheet));
        }
        let form = Form::Statistics {
            started_at_s: now_s,
            period_s: self.period_s,
            due_at_s: now_s,
        };
        Ok(Log {
            form,
            sheets: Arc::new(Mutex::new(sheets)),
        })
    }
}
