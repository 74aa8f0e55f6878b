//! A world in brief: from a simulation, or pieced together from the replies that pass by.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use tcom_protocol::{Table, Value, ports};

/// The most vehicles in one world.
pub const MAX_VEHICLES: usize = 4096;

/// The state of a world.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Overview {
    /// Simulated seconds.
    pub time: f64,
    /// Whether a client has paused it.
    pub paused: bool,
    /// Null in the main menu, or if it is not known.
    pub level: Option<String>,
    /// The player's vehicle.
    pub player: Option<String>,
    /// By name.
    pub vehicles: BTreeMap<String, VehicleOverview>,
}

/// Under the names and in the units of the game's sensors. Null is what no reply has shown.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
#[allow(
    missing_docs,
    reason = "they are the keys of State, Electrics and Damage"
)]
pub struct VehicleOverview {
    pub model: Option<String>,
    pub pos: Option<[f64; 3]>,
    pub dir: Option<[f64; 3]>,
    pub vel: Option<[f64; 3]>,
    pub rotation: Option<[f64; 4]>,
    /// The middle of its outline, in plan.
    pub middle: Option<[f64; 2]>,
    /// Its length and its width.
    pub size: Option<[f64; 2]>,
    pub throttle: Option<f64>,
    pub brake: Option<f64>,
    pub steering: Option<f64>,
    pub gear: Option<f64>,
    pub rpm: Option<f64>,
    pub damage: Option<f64>,
}

impl Overview {
    /// Takes in what a reply reveals. `vehicle` is the owner of its port.
    pub fn learn(&mut self, vehicle: Option<&str>, reply: &Table) {
        match (reply["type"].as_text(), vehicle) {
            (Some("Quit"), _) => *self = Self::default(),
            _ if ports::ends_all_vehicles(reply) => {
                (self.vehicles, self.player) = Default::default()
            }
            (Some(kind @ ("Paused" | "Resumed")), _) => self.paused = kind == "Paused",
            (Some("getPlayerVehicleID"), _) => {
                self.player = reply["vid"].as_text().map(str::to_owned);
            }
            (Some("GetCurrentVehicles"), _) => {
                self.vehicles
                    .retain(|name, _| reply["result"][name].is_truthy());
                for (name, info) in reply["result"].entries() {
                    self.change(name.as_text(), |vehicle| {
                        vehicle.model = info["model"].as_text().map(str::to_owned)
                    });
                }
            }
            (Some("ScenarioUpdate"), _) => {
                reply["vehicles"]
                    .entries()
                    .iter()
                    .for_each(|(name, state)| {
                        self.change(name.as_text(), |vehicle| vehicle.take_state(state))
                    })
            }
            (Some("SensorData"), Some(_)) => {
                for (_, reading) in reply["data"].entries() {
                    self.time = reading["state"]["time"].as_number().unwrap_or(self.time);
                    self.change(vehicle, |vehicle| vehicle.take_reading(reading));
                }
            }
            _ => {}
        }
    }

    fn change(&mut self, name: Option<&str>, change: impl FnOnce(&mut VehicleOverview)) {
        let Some(name) = name else { return };
        if let Some(known) = self.vehicles.get_mut(name) {
            change(known);
        } else if self.vehicles.len() < MAX_VEHICLES {
            change(self.vehicles.entry(name.to_owned()).or_default());
        }
    }
}

impl VehicleOverview {
    fn take_state(&mut self, state: &Value) {
        for (own, key) in [
            (&mut self.pos, "pos"),
            (&mut self.dir, "dir"),
            (&mut self.vel, "vel"),
        ] {
            *own = state[key].as_numbers().or(*own);
        }
        self.rotation = state["rotation"].as_numbers().or(self.rotation);
    }

    fn take_reading(&mut self, reading: &Value) {
        self.take_state(&reading["state"]);
        let Self {
            throttle,
            brake,
            steering,
            gear,
            rpm,
            damage,
            ..
        } = self;
        let gauges = [throttle, brake, steering, gear, rpm];
        for (own, key) in
            gauges
                .into_iter()
                .zip(["throttle", "brake", "steering_input", "gearIndex", "rpm"])
        {
            *own = reading["values"][key].as_number().or(*own);
        }
        *damage = reading["damage"].as_number().or(*damage);
    }
}
