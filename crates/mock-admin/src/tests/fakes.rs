//! A small backend and a factory, which stand in for the simulation and the replay.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use backend_api::map_view::{MapView, PreviewJob, SensorInfo};
use backend_api::{
    Backend, Call, DamageEvent, Effect, Host, Matching, Overview, Pace, Simulation, Snapshot,
    VehicleKey, VehicleOverview,
};
use tcom_protocol::messages::{
    DespawnVehicle, GetCurrentVehicles, GetPlayerVehicleID, Pause, Resume, SpawnVehicle,
    StepWithAck, SwitchVehicle,
};
use tcom_protocol::{Failure, Request, Table, table};

use crate::context::{BackendFactory, RunFailure};

/// The length of a frame of the [`FakeBackend`].
const FRAME_S: f64 = 0.25;

/// The requests that a backend has handled, oldest first.
pub type RequestLog = Arc<Mutex<Vec<Table>>>;

/// A backend whose world is only an [`Overview`]. It acknowledges the requests that it ignores.
#[derive(Default)]
pub struct FakeBackend {
    pub world: Overview,
    /// Whether the backend has no simulation, as a replay has none.
    pub is_replay: bool,
    pub requests: RequestLog,
}

impl FakeBackend {
    fn reply_fields(&mut self, request: &Request) -> Result<Table, Failure> {
        let text = |key| request[key].as_text().unwrap_or_default().to_owned();
        let world = &mut self.world;
        match request.message_type() {
            Some(Pause::TYPE) => world.paused = true,
            Some(Resume::TYPE) => world.paused = false,
            Some(SwitchVehicle::TYPE) => world.player = Some(text("vid")),
            Some(DespawnVehicle::TYPE) => {
                world.vehicles.remove(&text("vid"));
            }
            Some(SpawnVehicle::TYPE) => {
                if text("model") == "unknown" {
                    return Err(Failure::error("Model not found."));
                }
                let is_name_free = !world.vehicles.contains_key(&text("name"));
                if is_name_free {
                    world
                        .vehicles
                        .insert(text("name"), VehicleOverview::default());
                    world.player = Some(text("name"));
                }
                return Ok(table! { "success" => is_name_free });
            }
            Some(GetCurrentVehicles::TYPE) => {
                let names = world.vehicles.keys();
                let vehicles: Table = names
                    .map(|name| (name, table! { "name" => name }))
                    .collect();
                return Ok(table! { "result" => vehicles });
            }
            Some(GetPlayerVehicleID::TYPE) => {
                let Some(name) = &world.player else {
                    return Err(Failure::error("There is no player."));
                };
                return Ok(table! { "vid" => name });
            }
            _ => {}
        }
        Ok(table! {})
    }
}

impl Backend for FakeBackend {
    fn handle(&mut self, call: Call, _: &mut dyn Host) -> Vec<Effect> {
        let request = call.request;
        self.requests.lock().unwrap().push(request.table().clone());

        let mut effects = Vec::new();
        if request.is(StepWithAck::TYPE) {
            effects.push(Effect::RunFrames(request.field("count").unwrap()));
        }
        match self.reply_fields(request) {
            Ok(fields) => {
                let replies = request.declaration().unwrap().replies(fields, call.dialect);
                effects.extend(replies.map(Effect::Reply));
            }
            Err(failure) => effects.push(failure.into()),
        }
        effects
    }

    fn pace(&self) -> Pace {
        Pace {
            running: false,
            frames_per_s: 1.0 / FRAME_S,
        }
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        self.world.time += FRAME_S;
        Vec::new()
    }

    fn simulation(&mut self) -> Option<&mut dyn Simulation> {
        if self.is_replay { None } else { Some(self) }
    }

    fn restart(&mut self) {
        self.world = Overview::default();
    }
}

impl Simulation for FakeBackend {
    fn time_s(&self) -> f64 {
        self.world.time
    }

    fn overview(&self) -> Overview {
        self.world.clone()
    }

    fn map_view(&self) -> MapView {
        MapView::default()
    }

    fn map_revision(&self) -> u64 {
        0
    }

    fn sensors(&self) -> Vec<SensorInfo> {
        Vec::new()
    }

    fn sensor_preview(&self, _: &str) -> Option<PreviewJob> {
        None
    }

    fn damage(&mut self, vehicle: &str, event: DamageEvent) -> Result<(), Failure> {
        self.world.vehicles.get_mut(vehicle).unwrap().damage = Some(event.energy_j);
        Ok(())
    }

    fn snapshot(&self) -> Snapshot {
        Arc::new(self.world.clone())
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<Vec<VehicleKey>, Failure> {
        self.world = snapshot.downcast_ref::<Overview>().unwrap().clone();
        Ok(Vec::new())
    }
}

/// A factory that refuses a capture or the level `mesa` if its text is `broken`.
pub struct FakeFactory {
    pub scenarios_folder: PathBuf,
    /// The texts of the captures of each replay that was asked for, and its way of matching.
    pub replays: Mutex<Vec<(Vec<String>, Option<Matching>)>>,
    pub failures: Mutex<Vec<RunFailure>>,
}

impl BackendFactory for FakeFactory {
    fn misses(&self, since_start: bool) -> Vec<(String, u64)> {
        if since_start {
            return vec![("an early miss".to_owned(), 2)];
        }
        Vec::new()
    }

    fn failures(&self, _: bool) -> Vec<RunFailure> {
        self.failures.lock().unwrap().clone()
    }

    fn forget_replays(&self) {
        self.failures.lock().unwrap().clear();
    }

    fn reload_content(&self) -> Result<(), String> {
        let path = self.scenarios_folder.join("levels/mesa.toml");
        match fs::read_to_string(&path) {
            Ok(text) if text == "broken" => Err(format!("{}:1: no level", path.display())),
            _ => Ok(()),
        }
    }

    fn replay(
        &self,
        captures: Vec<PathBuf>,
        matching: Option<Matching>,
    ) -> Result<Box<dyn Backend>, String> {
        let mut texts = Vec::new();
        for path in captures {
            let text = fs::read_to_string(&path).unwrap();
            if text == "broken" {
                return Err(format!("{} is no capture", path.display()));
            }
            texts.push(text);
        }
        self.replays.lock().unwrap().push((texts, matching));
        Ok(Box::new(FakeBackend {
            is_replay: true,
            ..FakeBackend::default()
        }))
    }
}
