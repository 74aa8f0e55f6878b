//! The options that decide what is simulated, and the simulation that they describe.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::slice;

use backend_api::Allowed;
use clap::builder::BoolishValueParser;
use clap::{Args, ValueEnum};
use server_core::{Notices, RefusalPolicy};
use sim_backend::{Physics, ReportedPaths, SimBackend};
use sim_content::{Content, UserFolder};
use tcom_capture::Transcript;
use tcom_capture::{Capture, CaptureFormat, Progress};
use tcom_protocol::{ProtocolVersion, Table, printable, table};
use tcom_tools::play;
use tcom_tools::play::{PlayTarget, RequestStream, Schedule};

use crate::{StartError, parse};

/// The model that moves the vehicles.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PhysicsModel {
    /// A rigid body on four sprung wheels, which can slide, spin and roll over
    #[default]
    Dynamic,
    /// A cheaper body, which follows the ground and stays under control
    Kinematic,
}

/// The options that say what is simulated, from which files, and how strictly. `serve`, `play` and
/// `verify` share them.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Simulation")]
#[non_exhaustive]
pub struct SimulationOptions {
    /// Insist on one protocol version, as one game release would [default: each client's own]
    #[arg(long, value_name = "vX.Y")]
    pub protocol: Option<ProtocolVersion>,

    /// Answer with an error at once for every notice, the harmless ones too
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub strict: bool,

    /// Serve a request that raises a notice, and fail at the end or in `check`, as is done with a
    /// command after --
    #[arg(long, value_parser = BoolishValueParser::new())]
    pub fail_at_end: bool,

    /// Kinds of notice that fail nothing: level, model, config, object, ground, waypoint, ai,
    /// sensor, message, lua, protocol, unseen, replay, quit, rule; or all
    #[arg(long, value_name = "KIND[,KIND]", value_delimiter = ',')]
    pub allow: Vec<Allowed>,

    /// The game's user folder, where created scenarios are kept [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    pub user_path: Option<PathBuf>,

    /// The user folder as the client sees it, outside a container
    #[arg(long, value_name = "DIR")]
    pub advertise_user_path: Option<String>,

    /// A folder of your own vehicle, level and scenario files, and Lua modules
    #[arg(long, value_name = "DIR")]
    pub scenarios: Option<PathBuf>,

    /// Begin in this scenario; freeroam is a level with one car, thePlayer [default: the main menu]
    #[arg(long, value_name = "NAME")]
    pub start: Option<String>,

    /// Play this capture or chart at full speed first, and hand that world to the clients
    #[arg(long, value_name = "CAPTURE")]
    pub warm_up: Option<PathBuf>,

    /// End the warm-up at this wall time of the capture
    #[arg(
        long,
        value_name = "SECONDS",
        requires = "warm_up",
        value_parser = parse::seconds,
        allow_negative_numbers = true
    )]
    pub until: Option<f64>,

    /// The model that moves the vehicles; traffic is always kinematic [default: dynamic]
    #[arg(long, value_name = "dynamic|kinematic", hide_possible_values = true)]
    pub physics: Option<PhysicsModel>,

    /// Decides where the AI wanders, what traffic spawns, the noise of the sensors and the chance
    /// in rules [default: 0]
    #[arg(long, value_name = "N", value_parser = parse::whole_number::<u64>(0, u64::MAX))]
    pub seed: Option<u64>,

    /// Whether lidars, radars, ultrasonic sensors and IMUs have a little noise [default: on]
    #[arg(
        long,
        value_name = "on|off",
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    pub noise: Option<bool>,

    /// With off, cameras, lidars, radars and ultrasonic sensors are refused, as under nogpu=True
    /// [default: on]
    #[arg(
        long,
        value_name = "on|off",
        value_parser = BoolishValueParser::new(),
        hide_possible_values = true
    )]
    pub gpu: Option<bool>,

    /// How many threads render; the result is the same [default: one a core]
    #[arg(long, value_name = "N", value_parser = parse::whole_number::<u16>(1, 1024))]
    pub threads: Option<u16>,

    /// The chunks of the game's `-lua` flag, which run before any client connects.
    #[arg(skip)]
    pub launch_lua: Vec<String>,
}

impl SimulationOptions {
    /// Creates an empty list of notices, which refuses requests as `--strict`, `--fail-at-end` and
    /// `--allow` say.
    pub fn new_notices(&self) -> Notices {
        let refusal = if self.strict {
            RefusalPolicy::Always
        } else if self.fail_at_end {
            RefusalPolicy::Never
        } else {
            RefusalPolicy::UnlessHarmless
        };
        Notices::new(refusal, &self.allow)
    }

    /// Builds the simulation, and brings it into the state in which clients first meet it: the
    /// start scenario is loaded, the launch's Lua has run, and the warm-up has been played.
    ///
    /// `user_path` is the user folder, `home` is the installation folder that clients are told of,
    /// and `uploads` is a folder of further data files.
    #[doc(hidden)]
    pub fn build_backend(
        &self,
        user_path: &Path,
        home: &Path,
        uploads: Option<&Path>,
        notices: &Notices,
        progress: &Progress,
    ) -> Result<SimBackend, StartError> {
        let content = Content::load(self.scenarios.as_deref(), uploads)?;
        let user_folder = UserFolder::open(user_path).map_err(|cause| StartError::UserFolder {
            path: user_path.to_owned(),
            cause,
        })?;
        let reported_paths = ReportedPaths {
            home: home.to_owned(),
            user: match &self.advertise_user_path {
                Some(advertised) => advertised.clone(),
                None => user_path.to_string_lossy().into_owned(),
            },
        };

        let mut backend = SimBackend::new(content, user_folder, reported_paths);
        backend.set_physics(match self.physics.unwrap_or_default() {
            PhysicsModel::Dynamic => Physics::Dynamic,
            PhysicsModel::Kinematic => Physics::Kinematic,
        });
        backend.set_seed(self.seed.unwrap_or_default());
        backend.set_noise(self.noise.unwrap_or(true));
        backend.set_gpu(self.gpu.unwrap_or(true));
        backend.set_threads(
            self.threads
                .and_then(|count| NonZeroUsize::new(count.into())),
        );

        let warm_up = match &self.warm_up {
            Some(path) => Some(Capture::open(slice::from_ref(path))?),
            None => None,
        };
        let start = self
            .start
            .clone()
            .or_else(|| start_scenario_of(warm_up.as_ref()?));
        if let Some(name) = start {
            for notice in backend.start_in_scenario(&name)? {
                notices.raise(notice)?;
            }
        }
        for chunk in &self.launch_lua {
            for notice in backend.run_lua(chunk) {
                notices.raise(notice)?;
            }
        }
        if let Some(capture) = &warm_up {
            self.play_warm_up(capture, &mut backend, notices, progress)?;
            backend.save_restart_state();
        }
        Ok(backend)
    }

    /// Plays the capture of `--warm-up` against `backend` at full speed.
    fn play_warm_up(
        &self,
        capture: &Capture,
        backend: &mut SimBackend,
        notices: &Notices,
        progress: &Progress,
    ) -> Result<(), StartError> {
        let target = PlayTarget {
            backend,
            notices,
            protocol: self.protocol,
            until_s: Some(self.until.unwrap_or(f64::INFINITY)),
        };
        let mut transcript = Transcript {
            progress: progress.clone(),
            ..Transcript::default()
        };
        let requests = RequestStream::new(slice::from_ref(capture), false, progress)?;
        let playback =
            play::against_backend(requests, Schedule::FULL_SPEED, target, &mut transcript)?;
        if let Some(playback) = playback {
            backend.resume_playback(playback);
        }
        // The player goes on after a refused request, but the server must not start.
        if let Some(failure) = notices.first_refusal() {
            return Err(StartError::Strict(failure));
        }

        let is_input_table = capture.format == CaptureFormat::InputTable;
        if let Some(error) = transcript.first_error {
            // A recorded program may have expected its errors, but an input table cannot have.
            if is_input_table {
                return Err(StartError::WarmUp(error));
            }
            tracing::warn!(
                "error replies in the warm-up: {}. The first is to {error}",
                transcript.errors
            );
        }
        let played_s = transcript.last_request_s;
        if !is_input_table && self.until.is_some_and(|until_s| until_s > played_s) {
            tracing::warn!(
                "--until counts the capture's wall time, and all of it was played: {played_s:.3} s"
            );
        }
        Ok(())
    }

    /// Converts the options to the table that a recording keeps in its header.
    #[doc(hidden)]
    pub fn to_header_options(&self) -> Table {
        let absolute = |path: &Option<PathBuf>| {
            let path = std::path::absolute(path.as_ref()?).ok()?;
            Some(path.to_string_lossy().into_owned())
        };
        let allowed: Vec<_> = self.allow.iter().map(ToString::to_string).collect();
        table! {
            "seed" => self.seed.unwrap_or_default().to_string(),
            "physics" => self.physics.unwrap_or_default().to_string(),
            "noise" => (self.noise == Some(false)).then_some("off"),
            "gpu" => (self.gpu == Some(false)).then_some("off"),
            "start" => self.start.as_ref(),
            "protocol" => self.protocol.map(|version| version.to_string()),
            "strict" => self.strict.then_some("true"),
            "allow" => (!allowed.is_empty()).then(|| allowed.join(",")),
            "scenarios" => absolute(&self.scenarios),
            "warm-up" => absolute(&self.warm_up),
            "until" => self.until.map(|until_s| until_s.to_string()),
        }
    }

    /// Fills each option that is not set with the value under which `capture` was recorded.
    #[doc(hidden)]
    pub fn fill_from_header(&mut self, capture: &Capture) {
        let recorded = |name: &str| capture.header.options[name].as_text();
        if self.start.is_none() {
            self.start = start_scenario_of(capture);
        }
        if self.seed.is_none() {
            self.seed = recorded("seed").and_then(|seed| seed.parse().ok());
        }
        if self.physics.is_none() {
            self.physics = recorded_physics(capture);
        }
        if self.noise.is_none() {
            self.noise = recorded("noise").map(|noise| noise != "off");
        }
        if self.gpu.is_none() {
            self.gpu = recorded("gpu").map(|gpu| gpu != "off");
        }
        if self.protocol.is_none() {
            self.protocol = recorded("protocol").and_then(|version| version.parse().ok());
        }
        if self.scenarios.is_none() {
            self.scenarios = recorded_path(capture, "scenarios");
        }
        if self.warm_up.is_none() {
            self.warm_up = recorded_path(capture, "warm-up");
            self.until = recorded("until").and_then(|until| parse::seconds(until).ok());
        }
        if !self.strict {
            self.strict = recorded("strict").is_some();
            let kinds = recorded("allow").unwrap_or_default().split(',');
            self.allow
                .extend(kinds.filter_map(|kind| kind.parse::<Allowed>().ok()));
        }
    }
}

/// Returns the path that `capture` was recorded with for `option`. If that path does not exist on
/// this machine, logs a warning and returns `None`.
fn recorded_path(capture: &Capture, option: &str) -> Option<PathBuf> {
    let path = PathBuf::from(capture.header.options[option].as_text()?);
    if path.exists() {
        return Some(path);
    }
    tracing::warn!(
        "{} was recorded with --{option} {}, which is not here; give that option",
        capture.path().display(),
        printable(&path.to_string_lossy())
    );
    None
}

/// Returns the model that moved the vehicles of `capture`, or `None` if no simulation has made it.
fn recorded_physics(capture: &Capture) -> Option<PhysicsModel> {
    let options = &capture.header.options;
    match options["physics"].as_text() {
        Some(name) => PhysicsModel::from_str(name, false).ok(),
        // Every simulation records its seed, and one that names no model had only the kinematic.
        None => options["seed"].as_text().map(|_| PhysicsModel::Kinematic),
    }
}

/// Returns the scenario that `capture` expects to begin in.
fn start_scenario_of(capture: &Capture) -> Option<String> {
    match capture.header.options["start"].as_text() {
        Some(name) => Some(name.to_owned()),
        // An input table loads no scenario, and needs a car to drive.
        None if capture.header.source == "chart" => Some("freeroam".to_owned()),
        None => None,
    }
}
