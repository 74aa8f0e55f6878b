//! A world in brief: from a simulation, or pieced together from the replies that pass by.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use tcom_protocol::Table;
use tcom_protocol::messages::{ClassObject, VehicleState, View};
use tcom_protocol::observer::{Readings, WorldEvent, observe};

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
    /// The vehicle's length and width.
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
        for event in observe(None, Some(reply), vehicle) {
            self.apply(event);
        }
    }

    /// Takes in one event. Only the events that come from replies change anything.
    pub fn apply(&mut self, event: WorldEvent) {
        match event {
            WorldEvent::GameEnded => *self = Self::default(),
            WorldEvent::LevelLoaded(_) | WorldEvent::LevelEnded => {
                self.vehicles.clear();
                self.player = None;
            }
            WorldEvent::Paused => self.paused = true,
            WorldEvent::Resumed => self.paused = false,
            WorldEvent::PlayerNamed(name) => self.player = name.map(str::to_owned),
            WorldEvent::VehiclesListed(list) => {
                self.vehicles.retain(|name, _| list.contains(name));
                for (name, model) in list.models() {
                    self.change(name, |vehicle| vehicle.model = model.map(str::to_owned));
                }
            }
            WorldEvent::StatesPolled(states) => {
                for (name, state) in states.iter() {
                    self.change(name, |vehicle| {
                        if let Some(state) = state {
                            vehicle.take_state(state);
                        }
                    });
                }
            }
            WorldEvent::ObjectsFound(objects) => {
                for object in objects.iter().filter(|object| object.is_vehicle) {
                    if let Some(name) = object.name.as_text() {
                        self.change(name, |vehicle| vehicle.take_pose(object.description));
                    }
                }
            }
            WorldEvent::ReadingsPolled {
                vehicle: Some(name),
                readings,
            } if !readings.is_empty() => {
                let times_s = readings.states().filter_map(|state| state.time_s());
                self.time = times_s.last().unwrap_or(self.time);
                self.change(name, |vehicle| vehicle.take_readings(readings));
            }
            _ => {}
        }
    }

    /// Changes the named vehicle. A new one is added first, unless there are too many.
    fn change(&mut self, name: &str, change: impl FnOnce(&mut VehicleOverview)) {
        if let Some(known) = self.vehicles.get_mut(name) {
            change(known);
        } else if self.vehicles.len() < MAX_VEHICLES {
            change(self.vehicles.entry(name.to_owned()).or_default());
        }
    }
}

/// A value that a reply lacks stays as an earlier reply has shown it.
impl VehicleOverview {
    fn take_state(&mut self, state: View<VehicleState>) {
        self.pos = state.pos().or(self.pos);
        self.dir = state.dir().or(self.dir);
        self.vel = state.vel().or(self.vel);
        self.rotation = state.rotation().or(self.rotation);
    }

    fn take_pose(&mut self, object: View<ClassObject>) {
        self.pos = object.position().or(self.pos);
        // The rotation of a found vehicle is clockwise and turns +Y to its front. That is half a
        // turn from the rotation of the State sensor.
        if let Some([x, y, z, w]) = object.rotation() {
            self.rotation = Some([y, -x, -w, z]);
            self.dir = Some([
                2.0 * (x * y + z * w),
                1.0 - 2.0 * (x * x + z * z),
                2.0 * (y * z - x * w),
            ]);
        }
    }

    fn take_readings(&mut self, readings: Readings) {
        for state in readings.states() {
            self.take_state(state);
        }
        for gauges in readings.gauges() {
            self.throttle = gauges.throttle().or(self.throttle);
            self.brake = gauges.brake().or(self.brake);
            self.steering = gauges.steering().or(self.steering);
            self.gear = gauges.gear().or(self.gear);
            self.rpm = gauges.rpm().or(self.rpm);
        }
        self.damage = readings.damages().last().or(self.damage);
    }
}
