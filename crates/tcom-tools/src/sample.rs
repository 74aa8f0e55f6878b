//! `sample`: polls every vehicle of a running simulator into sample files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tcom_capture::{Outputs, SampleFile};
use tcom_protocol::{Table, Value, printable, table};
use tokio::time::{Instant, MissedTickBehavior};

use crate::client::{Address, Client};

/// The game takes some frames to list its vehicles, so that is not asked at every sample.
const LIST_EVERY: Duration = Duration::from_millis(500);

/// What to sample, and where to.
#[derive(Debug, Clone)]
pub struct Sampling {
    /// The simulator.
    pub host: Address,
    /// The rate to aim at.
    pub rate_hz: f64,
    /// The first file. Later ones have `-2`, `-3` and so on before `.json.gz`.
    pub path: PathBuf,
    /// A shorter run is dropped.
    pub min_length_s: f64,
    /// Whether existing files may be replaced.
    pub may_overwrite: bool,
}

/// Samples until `stop` or until the simulator goes away. Gives the files that it has saved.
pub async fn sample(
    sampling: &Sampling,
    stop: impl Future<Output = ()>,
) -> io::Result<Vec<PathBuf>> {
    let mut files = Files {
        sampling,
        outputs: Outputs::new(&[], sampling.may_overwrite),
        open: None,
        saved: Vec::new(),
    };
    files.outputs.check(&sampling.path)?;
    let work = async {
        let mut watched = Watched {
            game: Client::open(sampling.host.clone()).await?,
            scenario: Value::Nil,
            vehicles: BTreeMap::new(),
        };
        let mut ticks = tokio::time::interval(Duration::from_secs_f64(1.0 / sampling.rate_hz));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut list_at = Instant::now();
        loop {
            ticks.tick().await;
            if list_at <= Instant::now() || watched.vehicles.is_empty() {
                match watched.list().await {
                    Ok(true) => files.save()?,
                    Ok(false) => {}
                    Err(error) => break tracing::info!("{error}"),
                }
                list_at = Instant::now() + LIST_EVERY;
            }
            match watched.poll().await {
                Some(states) if !states.is_empty() => files.push(states)?,
                Some(_) => {}
                None => list_at = Instant::now(),
            }
        }
        Ok(())
    };
    let outcome: io::Result<()> = tokio::select! {
        outcome = work => outcome,
        () = stop => Ok(()),
    };
    files.save().and(outcome).map(|()| files.saved)
}

struct Watched {
    game: Client,
    scenario: Value,
    /// By name: the object's id, and its socket unless that has failed.
    vehicles: BTreeMap<String, (Value, Option<Client>)>,
}

impl Watched {
    /// Connects to new vehicles. Tells whether another scenario has been loaded, or the same one
    /// anew.
    async fn list(&mut self) -> io::Result<bool> {
        let scenario = self
            .game
            .ask(table! { "type" => "GetCurrentScenario" })
            .await?["result"]["sourceFile"]
            .clone();
        let listed = self
            .game
            .ask(table! { "type" => "GetCurrentVehicles", "include_config" => false })
            .await?;
        self.vehicles
            .retain(|name, (id, _)| listed["result"][name.as_str()]["id"] == *id);
        let has_changed = std::mem::replace(&mut self.scenario, scenario) != self.scenario
            || self.vehicles.is_empty();
        for (name, info) in listed["result"]
            .entries()
            .iter()
            .filter_map(|(name, info)| Some((name.as_text()?, info)))
        {
            let is_new = !self.vehicles.contains_key(name);
            if let (_, client @ None) = self
                .vehicles
                .entry(name.to_owned())
                .or_insert((info["id"].clone(), None))
            {
                let opened = match self.game.vehicle_address(name).await? {
                    Ok(address) => Client::open(address).await,
                    Err(cause) => Err(io::Error::other(cause)),
                };
                if let (Err(error), true) = (&opened, is_new) {
                    tracing::warn!("vehicle '{}' is not sampled: {error}", printable(name));
                }
                *client = opened.ok();
            }
        }
        Ok(has_changed)
    }

    /// The states by vehicle; `None` if one has gone.
    async fn poll(&mut self) -> Option<Table> {
        let request = table! { "type" => "SensorRequest", "sensors" => table! { "state" => table! { "type" => "State" } } };
        // All are asked before any is read, so that they answer in the same frame.
        for client in self
            .vehicles
            .values_mut()
            .filter_map(|(_, client)| client.as_mut())
        {
            let _ = client.begin(request.clone()).await;
        }
        let (mut states, mut is_whole) = (Table::default(), true);
        for (name, (_, socket)) in &mut self.vehicles {
            let Some(client) = socket else { continue };
            match client.receive().await {
                Ok(reply) => states.push(name, reply.table()["data"]["state"]["state"].clone()),
                Err(_) => (*socket, is_whole) = (None, false),
            }
        }
        is_whole.then_some(states)
    }
}

struct Files<'a> {
    sampling: &'a Sampling,
    outputs: Outputs,
    open: Option<(SampleFile, Instant)>,
    saved: Vec<PathBuf>,
}

impl Files<'_> {
    fn push(&mut self, states: Table) -> io::Result<()> {
        let (file, began) = match &mut self.open {
            Some(open) => open,
            none => {
                let mut paths =
                    (self.saved.len() + 1..).map(|number| numbered(&self.sampling.path, number));
                let path = paths
                    .find(|path| !self.saved.contains(path) && self.outputs.check(path).is_ok())
                    .unwrap_or_default();
                none.insert((
                    SampleFile::new(self.outputs.create(&path)?)?,
                    Instant::now(),
                ))
            }
        };
        file.push(began.elapsed().as_secs_f64(), states)
    }

    fn save(&mut self) -> io::Result<()> {
        let Some((mut file, _)) = self.open.take() else {
            return Ok(());
        };
        let outputs = std::mem::replace(
            &mut self.outputs,
            Outputs::new(&[], self.sampling.may_overwrite),
        );
        if file.length_s() < self.sampling.min_length_s {
            tracing::info!("dropped a run of {:.1} s", file.length_s());
            return Ok(());
        }
        file.finish()?;
        for path in outputs.commit()? {
            tracing::info!("saved {:.1} s in {}", file.length_s(), path.display());
            self.saved.push(path);
        }
        Ok(())
    }
}

fn numbered(path: &Path, number: usize) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, ending) = name.split_at(
        name.rfind(".json")
            .or(name.rfind('.'))
            .unwrap_or(name.len()),
    );
    if number == 1 {
        path.to_owned()
    } else {
        path.with_file_name(format!("{stem}-{number}{ending}"))
    }
}
