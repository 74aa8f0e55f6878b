//! Shows a world as it is now: a server's, or the one in which a capture is being played.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use backend_api::map_view::{MapView, SensorInfo, SensorPreview};
use backend_api::{Overview, Simulation};
use serde_json::json;
use server_core::Notices;
use tcom_server::ServerHandle;
use tokio::runtime::Handle;

use super::log::{LogLine, MAX_LINES};
use super::observed_level::ReadPrefab;
use super::observer::TrafficObserver;
use super::trajectory::VehicleSample;
use super::{ViewFrame, ViewQuery, ViewSource, preview};

/// The journal is copied this many entries at a time, so that the server never waits long for its
/// lock.
const JOURNAL_BATCH_SIZE: usize = 256;
/// Maximum number of notices that the page shows.
const MAX_NOTICE_LINES: usize = 20;

/// How a [`LiveView`] reaches the world that it shows.
pub enum WorldAccess {
    /// The world belongs to a server, which may run a simulation, a replay or a proxy.
    Server(ServerHandle),
    /// The world is a simulation without a server.
    Simulation(Arc<Mutex<dyn Simulation + Send>>),
    /// The world is known only from the records that the [`TrafficObserver`] gets.
    TrafficOnly,
}

/// A running world, as a source for the viewer.
pub struct LiveView {
    /// The title that the page shows.
    pub title: String,
    /// The way to the world.
    pub world: WorldAccess,
    /// Supplies the log and the debug drawings, and without a simulation also the map and sensors.
    pub observer: TrafficObserver,
    /// The notices that the page shows below the log.
    pub notices: Notices,
    /// Finds the roads and objects in a scenario's prefab, for a world without a simulation.
    pub read_prefab: ReadPrefab,
}

/// The part of a [`ViewFrame`] that comes from the simulation, or else from the traffic.
struct WorldState {
    overview: Overview,
    map_revision: u64,
    sensors: Vec<SensorInfo>,
}

impl LiveView {
    /// Calls `read` on the simulation, and waits for the result. Returns `None` if there is no
    /// simulation.
    fn read_simulation<T: Send + 'static>(
        &self,
        read: impl FnOnce(&dyn Simulation) -> T + Send + 'static,
    ) -> Option<T> {
        match &self.world {
            WorldAccess::Server(server) => Handle::current().block_on(server.inspect(read)),
            WorldAccess::Simulation(simulation) => {
                let simulation = simulation.lock().unwrap_or_else(PoisonError::into_inner);
                Some(read(&*simulation))
            }
            WorldAccess::TrafficOnly => None,
        }
    }

    /// Returns the world's state as the traffic has shown it.
    fn observed_state(&self) -> WorldState {
        // The server is asked before the observations are locked, because it locks them too.
        let server_overview = match &self.world {
            WorldAccess::Server(server) => Handle::current().block_on(server.overview()).ok(),
            _ => None,
        };
        let observations = self.observer.lock();
        let level = &observations.level;

        let mut overview = server_overview.unwrap_or_else(|| observations.overview.clone());
        overview.level = level.name.clone();
        let sensors = observations
            .readings
            .iter()
            .map(|(name, reading)| level.sensor_info(name, reading.revision))
            .collect();
        WorldState {
            overview,
            map_revision: level.revision,
            sensors,
        }
    }

    /// Returns the last lines of the journal that pass the query's filters, oldest first.
    fn journal_lines(&self, query: &ViewQuery) -> Vec<LogLine> {
        let mut lines = Vec::new();
        let mut before_number = u64::MAX;
        while lines.len() < MAX_LINES {
            let batch: Vec<_> = {
                let journal = &self.observer.rules_handle.lock().journal;
                let newest_first = journal.entries_before(before_number);
                newest_first.take(JOURNAL_BATCH_SIZE).cloned().collect()
            };
            let Some(oldest) = batch.last() else { break };
            before_number = oldest.number;

            for entry in &batch {
                let line = LogLine::of_exchange(
                    entry.number,
                    entry.world_s,
                    entry.vehicle.as_deref(),
                    &entry.request(),
                    &entry.reply().unwrap_or_default(),
                    &entry.rules,
                );
                if line.matches(query) {
                    lines.push(line);
                }
                if lines.len() == MAX_LINES {
                    break;
                }
            }
        }
        lines.reverse();
        lines
    }
}

impl ViewSource for LiveView {
    fn frame(&self, _: &ViewQuery) -> ViewFrame {
        let simulated_state = self.read_simulation(|simulation| WorldState {
            overview: simulation.overview(),
            map_revision: simulation.map_revision(),
            sensors: simulation.sensors(),
        });
        let state = simulated_state.unwrap_or_else(|| self.observed_state());
        let overview = state.overview;

        let mut vehicles = BTreeMap::new();
        for (name, vehicle) in overview.vehicles {
            if let Some(sample) = VehicleSample::of(&vehicle) {
                vehicles.insert(name, sample);
            }
        }
        // In a live world, all drawings count as added at time zero.
        let drawings = self.observer.lock().level.drawings.visible_at(0.0);
        ViewFrame {
            title: self.title.clone(),
            time_s: overview.time,
            paused: overview.paused,
            level: overview.level,
            player: overview.player,
            map_revision: state.map_revision.to_string(),
            vehicles,
            drawings,
            sensors: state.sensors,
            ..ViewFrame::default()
        }
    }

    fn map(&self, _: &ViewQuery) -> MapView {
        if let Some(map) = self.read_simulation(|simulation| simulation.map_view()) {
            return map;
        }
        // The lock is released before the slow part runs.
        let build_map = self.observer.lock().level.map_builder(self.read_prefab);
        build_map()
    }

    fn preview(&self, query: &ViewQuery) -> Option<SensorPreview> {
        let name = query.name.clone();
        if let Some(job) = self.read_simulation(move |simulation| simulation.sensor_preview(&name))
        {
            let render = job?;
            return render();
        }

        let observations = self.observer.lock();
        let image_size = observations.level.sensors.get(&query.name)?.image_size;
        let reply = observations.readings.get(&query.name)?.reply.clone();
        // Decoding an image is slow, and the server needs the lock for its traffic.
        drop(observations);
        preview::decode(&query.name, image_size, reply.table(), &[])
    }

    fn log(&self, query: &ViewQuery) -> Vec<LogLine> {
        let mut lines = self.journal_lines(query);
        let notices = self.notices.report_since_reset().counts;
        let newest_notices = notices
            .iter()
            .rev()
            .map(|(notice, count)| LogLine::of_notice(notice, *count))
            .filter(|line| line.matches(query))
            .take(MAX_NOTICE_LINES);
        lines.extend(newest_notices);
        lines
    }

    fn message(&self, query: &ViewQuery) -> Option<serde_json::Value> {
        let next_number = query.number.checked_add(1)?;
        let entry = {
            let journal = &self.observer.rules_handle.lock().journal;
            journal.entries_before(next_number).next()?.clone()
        };
        let view = entry.view();
        if view.number != query.number {
            return None;
        }
        Some(json!({ "request": view.request, "reply": view.reply }))
    }
}
