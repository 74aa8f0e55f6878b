//! `sample`: polls every vehicle of a running simulator into sample files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tcom_capture::{Outputs, SampleFile};
use tcom_protocol::messages::{GetCurrentScenario, GetCurrentVehicles, SensorRequest};
use tcom_protocol::{Request, Table, Value, printable, table};
use tokio::time::{Instant, MissedTickBehavior};

use crate::client::{Address, Client};

/// The time between two listings of the vehicles. The game takes some frames to list them, since it
/// asks each vehicle's Lua (`handleGetCurrentVehicles` in ge/extensions/tech/techCore.lua), so that
/// is not done for every sample.
const LISTING_INTERVAL: Duration = Duration::from_millis(500);

/// The settings of a sampling run, including the files that it writes.
#[derive(Debug, Clone)]
pub struct SampleConfig {
    /// The simulator's address.
    pub host: Address,
    /// The number of samples a second to aim at.
    pub rate_hz: f64,
    /// The first file. Later ones have `-2`, `-3` and so on before `.json.gz`.
    pub path: PathBuf,
    /// A run that is shorter than this is not saved.
    pub min_length_s: f64,
    /// Whether existing files may be replaced.
    pub may_overwrite: bool,
}

/// Samples until `stop` completes or the simulator goes away. Each run of a scenario gets a file of
/// its own. Returns the files that were saved.
pub async fn sample(
    config: &SampleConfig,
    stop: impl Future<Output = ()>,
) -> io::Result<Vec<PathBuf>> {
    let mut files = RunFiles {
        config,
        outputs: Outputs::new(&[], config.may_overwrite),
        current: None,
        saved: Vec::new(),
    };
    files.outputs.check(&config.path)?;

    let result = tokio::select! {
        result = sample_until_disconnected(config, &mut files) => result,
        () = stop => Ok(()),
    };
    // The samples from before an error are saved too.
    files.finish_run()?;
    result?;
    Ok(files.saved)
}

async fn sample_until_disconnected(
    config: &SampleConfig,
    files: &mut RunFiles<'_>,
) -> io::Result<()> {
    let mut poller = VehiclePoller {
        game: Client::connect_with_hello(config.host.clone()).await?,
        scenario: Value::Nil,
        vehicles: BTreeMap::new(),
    };
    let mut ticks = tokio::time::interval(Duration::from_secs_f64(1.0 / config.rate_hz));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut next_listing = Instant::now();
    loop {
        ticks.tick().await;
        if next_listing <= Instant::now() || poller.vehicles.is_empty() {
            let is_new_run = match poller.refresh_vehicles().await {
                Ok(is_new_run) => is_new_run,
                Err(error) => {
                    // The simulator has gone away, which is a normal end.
                    tracing::info!("{error}");
                    return Ok(());
                }
            };
            if is_new_run {
                files.finish_run()?;
            }
            next_listing = Instant::now() + LISTING_INTERVAL;
        }

        match poller.poll_states().await {
            Some(states) if states.is_empty() => {}
            Some(states) => files.add_sample(states)?,
            // A vehicle has gone, so the list is out of date.
            None => next_listing = Instant::now(),
        }
    }
}

/// The connections to a simulator and to each of its vehicles.
struct VehiclePoller {
    game: Client,
    /// The source file of the scenario at the last listing.
    scenario: Value,
    /// The vehicles of the last listing, by name.
    vehicles: BTreeMap<String, PolledVehicle>,
}

struct PolledVehicle {
    /// The game's object id, which tells a vehicle from an earlier one of the same name.
    id: Value,
    /// The connection, or `None` if it has failed. The next listing then tries again.
    client: Option<Client>,
}

impl VehiclePoller {
    /// Lists the vehicles, forgets those that are gone, and connects to the others where needed.
    ///
    /// Returns whether a new run has begun: another scenario is loaded, or no earlier vehicle is
    /// left, as after a reload of the same scenario.
    async fn refresh_vehicles(&mut self) -> io::Result<bool> {
        let reply = self
            .game
            .request(Request::of(GetCurrentScenario::TYPE, table! {}))
            .await?;
        let scenario = reply["result"]["sourceFile"].clone();
        let request = Request::of(
            GetCurrentVehicles::TYPE,
            table! { "include_config" => false },
        );
        let reply = self.game.request(request).await?;
        let listed = &reply["result"];

        self.vehicles
            .retain(|name, vehicle| listed[name.as_str()]["id"] == vehicle.id);
        let is_new_run = scenario != self.scenario || self.vehicles.is_empty();
        self.scenario = scenario;

        for (name, info) in listed.entries() {
            let Some(name) = name.as_text() else {
                continue;
            };
            let is_new = !self.vehicles.contains_key(name);
            let vehicle = self
                .vehicles
                .entry(name.to_owned())
                .or_insert(PolledVehicle {
                    id: info["id"].clone(),
                    client: None,
                });
            if vehicle.client.is_some() {
                continue;
            }

            let connected = match self.game.vehicle_address(name).await? {
                Ok(address) => Client::connect_with_hello(address).await,
                Err(cause) => Err(io::Error::other(cause)),
            };
            match connected {
                Ok(client) => vehicle.client = Some(client),
                Err(error) if is_new => {
                    tracing::warn!("vehicle '{}' is not sampled: {error}", printable(name));
                }
                Err(_) => {}
            }
        }
        Ok(is_new_run)
    }

    /// Polls the state of every connected vehicle, and returns the states by name. Returns `None`
    /// if a connection has failed.
    async fn poll_states(&mut self) -> Option<Table> {
        let sensors = table! { "state" => table! { "type" => "State" } };
        let request = Request::of(SensorRequest::TYPE, table! { "sensors" => sensors });

        // All requests go out before any reply is read, so that all are answered in the same frame.
        for vehicle in self.vehicles.values_mut() {
            if let Some(client) = &mut vehicle.client {
                // A broken connection shows again when the reply is read.
                let _ = client.send_request(request.clone()).await;
            }
        }

        let mut states = Table::default();
        let mut is_complete = true;
        for (name, vehicle) in &mut self.vehicles {
            let Some(client) = &mut vehicle.client else {
                continue;
            };
            match client.receive().await {
                Ok(reply) => states.push(name, reply.table()["data"]["state"]["state"].clone()),
                Err(_) => {
                    vehicle.client = None;
                    is_complete = false;
                }
            }
        }
        is_complete.then_some(states)
    }
}

/// Writes one sample file for each run.
struct RunFiles<'a> {
    config: &'a SampleConfig,
    /// The output of the present run, which gets its name only when the run is saved.
    outputs: Outputs,
    current: Option<CurrentRun>,
    saved: Vec<PathBuf>,
}

/// The run that is being sampled.
struct CurrentRun {
    file: SampleFile,
    started: Instant,
}

impl RunFiles<'_> {
    /// Appends one sample. The first sample of a run opens its file.
    fn add_sample(&mut self, states: Table) -> io::Result<()> {
        let run = match &mut self.current {
            Some(run) => run,
            None => {
                let file = SampleFile::new(self.outputs.create(&self.next_free_path())?)?;
                self.current.insert(CurrentRun {
                    file,
                    started: Instant::now(),
                })
            }
        };
        run.file.push(run.started.elapsed().as_secs_f64(), states)
    }

    /// Returns the next numbered path that has not been saved to, and that may be written.
    fn next_free_path(&self) -> PathBuf {
        let mut number = self.saved.len() + 1;
        loop {
            let path = numbered_path(&self.config.path, number);
            if !self.saved.contains(&path) && self.outputs.check(&path).is_ok() {
                return path;
            }
            number += 1;
        }
    }

    /// Saves the file of the present run, or drops it if the run is too short.
    fn finish_run(&mut self) -> io::Result<()> {
        let Some(CurrentRun { mut file, .. }) = self.current.take() else {
            return Ok(());
        };
        let next_outputs = Outputs::new(&[], self.config.may_overwrite);
        let outputs = std::mem::replace(&mut self.outputs, next_outputs);
        if file.duration_s() < self.config.min_length_s {
            tracing::info!("dropped a run of {:.1} s", file.duration_s());
            return Ok(());
        }

        file.finish()?;
        for path in outputs.commit()? {
            tracing::info!("saved {:.1} s in {}", file.duration_s(), path.display());
            self.saved.push(path);
        }
        Ok(())
    }
}

/// Returns the path of the file `number`: `run.json.gz` for 1, `run-2.json.gz` for 2, and so on.
fn numbered_path(path: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return path.to_owned();
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let stem_end = name
        .rfind(".json")
        .or(name.rfind('.'))
        .unwrap_or(name.len());
    let (stem, extension) = name.split_at(stem_end);
    path.with_file_name(format!("{stem}-{number}{extension}"))
}
