//! `view`, which shows a capture in the viewer, and the live viewer of `play`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use backend_api::{Backend, Call, Effect, Host, Pace};
use beamng_mock::{Notices, Progress, RulesHandle, Viewer, parse};
use clap::Args;
use mock_admin::viewer::{CaptureTimeline, LiveView, TrafficObserver, ViewSource, WorldAccess};
use sim_backend::{SimBackend, map_view_of_prefab};
use tcom_capture::Transcript;
use tcom_rules::{Journal, RuleSet};
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::http::Endpoint;
use super::{CommandResult, Error, print};

/// The size of the journal from which the viewer of `play` shows the recent traffic.
const JOURNAL_BYTES: usize = 8 << 20;
/// The longest single sleep between two frames, and so the longest time to notice a cancellation.
const MAX_SLEEP: Duration = Duration::from_millis(50);
/// A paced simulation that has fallen behind makes up for at most this much time.
const MAX_CATCH_UP: Duration = Duration::from_millis(50);

#[derive(Debug, Args)]
pub struct ViewOptions {
    /// A .tcap, the game's response capture with or without its requests, BeamNGpy's log, or a
    /// sample file
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    listen: ListenOptions,
}

/// The options that say where a viewer listens, and who may use it.
#[derive(Debug, Args)]
#[command(next_help_heading = "Viewer")]
pub struct ListenOptions {
    /// Serve the viewer on this port; 0 picks a free one, as view does by itself
    #[arg(
        long,
        value_name = "P",
        alias = "port",
        value_parser = parse::whole_number::<u16>(0, 65535)
    )]
    admin_port: Option<u16>,

    /// The viewer's address
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = parse::host)]
    host: IpAddr,

    /// The password that the viewer asks for
    #[arg(long, value_name = "T", value_parser = parse::token)]
    admin_token: Option<String>,

    /// Host names with a dot under which the viewer may be asked
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = parse::host_name)]
    allow_host: Vec<String>,
}

impl ListenOptions {
    /// Whether `--admin-port` is given. `play` starts a viewer only then.
    pub fn has_port(&self) -> bool {
        self.admin_port.is_some()
    }

    /// Starts a viewer of `source`, and prints the ready line.
    fn serve(&self, source: Arc<dyn ViewSource>) -> Result<Viewer, Error> {
        let access = mock_admin::AccessPolicy {
            token: self.admin_token.clone(),
            host_names: self.allow_host.clone(),
        };
        let port = self.admin_port.unwrap_or(0);
        let viewer = Viewer::start((self.host, port).into(), source, access)?;

        let address = viewer.address();
        tracing::info!(
            "open http://{}/",
            Endpoint::local(address.ip(), address.port())
        );
        print(format_args!("ready tcom=off admin={address}\n"));
        Ok(viewer)
    }

    /// Starts a viewer that shows `world`, and every record that `transcript` gets from here on.
    pub fn serve_live(
        &self,
        world: WorldAccess,
        notices: &Notices,
        transcript: &mut Transcript,
    ) -> Result<Viewer, Error> {
        let rules = RulesHandle::new(RuleSet::default(), Journal::new(JOURNAL_BYTES));
        let watch = TrafficObserver::new(rules);
        transcript.sinks.push(Box::new(watch.clone()));
        self.serve(Arc::new(LiveView {
            title: "live play".to_owned(),
            world,
            observer: watch,
            notices: notices.clone(),
            read_prefab: map_view_of_prefab,
        }))
    }
}

pub fn run(options: ViewOptions) -> CommandResult {
    let mut console = Console::new(LevelFilter::INFO)?;
    let timeline = console.run_with_progress(|progress| {
        CaptureTimeline::open(&options.files, map_view_of_prefab, progress)
    })?;
    let _viewer = options.listen.serve(Arc::new(timeline))?;
    console.runtime.block_on(console.signals.next());
    Ok(ExitCode::SUCCESS)
}

/// A simulation that is shared with a viewer, and whose frames take their wall time. Unpaced, a
/// capture that steps the simulation would be over before anyone could watch it.
pub struct PacedSimulation {
    pub simulation: Arc<Mutex<SimBackend>>,
    /// Simulated seconds per wall second.
    speed: f64,
    /// Cancelling this progress ends the pacing.
    progress: Progress,
    /// The time at which the latest frame was due.
    due_at: Instant,
}

impl PacedSimulation {
    pub fn new(simulation: SimBackend, speed: f64, progress: Progress) -> Self {
        Self {
            simulation: Arc::new(Mutex::new(simulation)),
            speed,
            progress,
            due_at: Instant::now(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, SimBackend> {
        self.simulation
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for PacedSimulation {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect> {
        self.lock().handle(call, host)
    }

    fn pace(&self) -> Pace {
        self.lock().pace()
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        let frame_time = Duration::from_secs_f64(1.0 / (self.pace().frames_per_s * self.speed));
        if let Some(earliest) = Instant::now().checked_sub(MAX_CATCH_UP) {
            self.due_at = self.due_at.max(earliest);
        }
        self.due_at += frame_time;

        while Instant::now() < self.due_at && !self.progress.is_cancelled() {
            let remaining = self.due_at.saturating_duration_since(Instant::now());
            std::thread::sleep(remaining.min(MAX_SLEEP));
        }
        self.lock().run_frame()
    }

    fn restart(&mut self) {
        self.lock().restart();
    }
}
