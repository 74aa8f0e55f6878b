//! The options that decide what is simulated, and the simulation that they make.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::BoolishValueParser;
use sim_backend::{Content, ReportedPaths, SimBackend, UserFolder};
use tcom_capture::{Capture, Form, Progress};
use tcom_protocol::{Allowed, ProtocolVersion, Table, table};
use tcom_server::{Notices, Refusal};
use tcom_tools::play::{Schedule, Script, Stage, Transcript, against_backend};

use crate::{StartError, whole_number};

/// What is simulated, from which files, and how strictly. `serve` and `play` share these options.
#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Simulation")]
#[non_exhaustive]
pub struct World {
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

    /// That folder as the client sees it, outside a container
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
    #[arg(long, value_name = "SECONDS", requires = "warm_up", value_parser = seconds, allow_negative_numbers = true)]
    pub until: Option<f64>,

    /// Decides where the AI wanders, what traffic spawns, the noise of the sensors and the chance
    /// in rules [default: 0]
    #[arg(long, value_name = "N", value_parser = whole_number::<u64>(0, u64::MAX))]
    pub seed: Option<u64>,

    /// Whether lidars, radars, ultrasonic sensors and IMUs have a little noise [default: on]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub noise: Option<bool>,

    /// With off, cameras, lidars, radars and ultrasonic sensors are refused, as under nogpu=True
    /// [default: on]
    #[arg(long, value_name = "on|off", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub gpu: Option<bool>,

    /// How many threads render; the result is the same [default: one a core]
    #[arg(long, value_name = "N", value_parser = whole_number::<u16>(1, 1024))]
    pub threads: Option<u16>,

    /// What the game's `-lua` flag has given, to be run before any client connects.
    #[arg(skip)]
    pub launch_lua: Vec<String>,
}

/// Reads a span of time from the command line.
#[doc(hidden)]
pub fn seconds(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|span_s| (0.0..=1e9).contains(span_s))
        .ok_or("give a number of seconds, from 0")
}

impl World {
    /// An empty list of notices, which refuses what these options say.
    pub fn notices(&self) -> Notices {
        let refusal = match (self.strict, self.fail_at_end) {
            (true, _) => Refusal::OfAll,
            (false, true) => Refusal::Never,
            (false, false) => Refusal::OfMadeUp,
        };
        Notices::new(refusal, &self.allow)
    }

    /// A simulation with `user_path` as its user folder, in the state in which clients first meet
    /// it.
    #[doc(hidden)]
    pub fn simulation(
        &self,
        user_path: &Path,
        home: &Path,
        uploads: Option<&Path>,
        notices: &Notices,
        progress: &Progress,
    ) -> Result<SimBackend, StartError> {
        let content = Content::load(self.scenarios.as_deref(), uploads)?;
        let user = self
            .advertise_user_path
            .clone()
            .unwrap_or_else(|| user_path.to_string_lossy().into_owned());
        let user_folder = UserFolder::open(user_path).map_err(|cause| StartError::UserFolder {
            path: user_path.to_owned(),
            cause,
        })?;
        let mut backend = SimBackend::new(
            content,
            user_folder,
            ReportedPaths {
                home: home.to_owned(),
                user,
            },
        );
        backend.set_seed(self.seed.unwrap_or_default());
        backend.set_noise(self.noise.unwrap_or(true));
        backend.set_gpu(self.gpu.unwrap_or(true));
        backend.set_threads(
            self.threads
                .and_then(|count| usize::from(count).try_into().ok()),
        );

        let warm_up = self
            .warm_up
            .iter()
            .map(|path| Capture::open(std::slice::from_ref(path)))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(name) = self
            .start
            .clone()
            .or_else(|| warm_up.iter().find_map(own_start))
        {
            backend
                .start_in(&name)?
                .into_iter()
                .try_for_each(|notice| notices.raise(notice))?;
        }
        self.launch_lua
            .iter()
            .flat_map(|chunk| backend.run_lua(chunk))
            .try_for_each(|notice| notices.raise(notice))?;
        let Some(capture) = warm_up.first() else {
            return Ok(backend);
        };
        let mut refusal = None;
        let mut raise = |notice| {
            notices
                .raise(notice)
                .inspect_err(|failure| refusal = refusal.take().or(Some(failure.clone())))
        };
        let until_s = Some(self.until.unwrap_or(f64::INFINITY));
        let stage = Stage {
            backend: &mut backend,
            raise: &mut raise,
            protocol: self.protocol,
            until_s,
        };
        let mut transcript = Transcript {
            progress: progress.clone(),
            ..Transcript::default()
        };
        against_backend(
            Script::new(&warm_up, false, progress)?,
            Schedule::AT_ONCE,
            stage,
            &mut transcript,
        )?;
        refusal.map_or(Ok(()), Err)?;
        match transcript.first_error {
            // A program may have expected its errors, but a chart has not.
            Some(error) if capture.form == Form::Chart => return Err(StartError::WarmUp(error)),
            Some(error) => {
                tracing::warn!(
                    "error replies in the warm-up: {}. The first is to {error}",
                    transcript.errors
                )
            }
            None => {}
        }
        if capture.form != Form::Chart
            && self
                .until
                .is_some_and(|until_s| until_s > transcript.last_s)
        {
            tracing::warn!(
                "--until counts the capture's wall time, and all of it was played: {:.3} s",
                transcript.last_s
            );
        }
        backend.keep_as_start();
        Ok(backend)
    }

    /// These options as a recording keeps them.
    #[doc(hidden)]
    pub fn to_options(&self) -> Table {
        let path = |path: &Option<PathBuf>| {
            Some(
                std::path::absolute(path.as_ref()?)
                    .ok()?
                    .to_string_lossy()
                    .into_owned(),
            )
        };
        let allowed = self
            .allow
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(",");
        table! {
            "seed" => self.seed.unwrap_or_default().to_string(),
            "noise" => (self.noise == Some(false)).then_some("off"),
            "gpu" => (self.gpu == Some(false)).then_some("off"),
            "start" => self.start.as_ref(),
            "protocol" => self.protocol.map(|version| version.to_string()),
            "strict" => self.strict.then_some("true"),
            "allow" => Some(allowed).filter(|allowed| !allowed.is_empty()),
            "scenarios" => path(&self.scenarios),
            "warm-up" => path(&self.warm_up),
            "until" => self.until.map(|until_s| until_s.to_string()),
        }
    }

    /// Takes what is not set from the options under which `capture` was recorded.
    #[doc(hidden)]
    pub fn fill_from(&mut self, capture: &Capture) {
        let options = &capture.header.options;
        let text = |name: &str| options[name].as_text();
        let path = |name: &str| {
            let path = PathBuf::from(text(name)?);
            if !path.exists() {
                let (file, path) = (
                    capture.path().display(),
                    tcom_protocol::printable(&path.to_string_lossy()),
                );
                tracing::warn!(
                    "{file} was recorded with --{name} {path}, which is not here; give that option"
                );
            }
            Some(path).filter(|path| path.exists())
        };
        self.start = self.start.take().or_else(|| own_start(capture));
        self.seed = self.seed.or_else(|| text("seed")?.parse().ok());
        self.noise = self.noise.or(text("noise").map(|noise| noise != "off"));
        self.gpu = self.gpu.or(text("gpu").map(|gpu| gpu != "off"));
        self.protocol = self.protocol.or_else(|| text("protocol")?.parse().ok());
        self.scenarios = self.scenarios.take().or_else(|| path("scenarios"));
        if self.warm_up.is_none() {
            (self.warm_up, self.until) = (
                path("warm-up"),
                text("until").and_then(|until| seconds(until).ok()),
            );
        }
        if !self.strict {
            self.strict = text("strict").is_some();
            let allowed = text("allow").unwrap_or_default().split(',');
            self.allow
                .extend(allowed.filter_map(|kind| kind.parse::<Allowed>().ok()));
        }
    }
}

/// The scenario that a capture expects to begin in.
fn own_start(capture: &Capture) -> Option<String> {
    let recorded = capture.header.options["start"].as_text();
    recorded
        .or((capture.header.source == "chart").then_some("freeroam"))
        .map(str::to_owned)
}
