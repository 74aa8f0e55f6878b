//! `view`, and the viewer of `play`.

use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use beamng_mock::{Notices, Progress, Steering, Viewer};
use clap::Args;
use mock_admin::viewer::{Film, Live, Source, Watch, World};
use sim_backend::{SimBackend, scene_of_prefab};
use tcom_protocol::{Backend, Call, Host, Notice, Pace, Reply};
use tcom_rules::{Journal, RuleBook};
use tcom_tools::play::Transcript;
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::http::Endpoint;
use super::{Error, Outcome, report};

const JOURNAL_BYTES: usize = 8 << 20;

#[derive(Debug, Args)]
pub struct ViewOptions {
    /// A .tcap, the game's response capture with or without its requests, BeamNGpy's log, or a
    /// sample file
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    #[command(flatten)]
    place: Place,
}

/// Where a viewer is served.
#[derive(Debug, Args)]
#[command(next_help_heading = "Viewer")]
pub struct Place {
    /// Serve the viewer on this port; 0 picks a free one, as view does by itself
    #[arg(long, value_name = "P", alias = "port", value_parser = beamng_mock::whole_number::<u16>(0, 65535))]
    admin_port: Option<u16>,

    /// Its address
    #[arg(long, value_name = "IP", default_value = "127.0.0.1", value_parser = beamng_mock::host)]
    host: IpAddr,

    /// The password that it asks for
    #[arg(long, value_name = "T", value_parser = beamng_mock::token)]
    admin_token: Option<String>,

    /// Host names with a dot under which it may be asked
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = beamng_mock::host_name)]
    allow_host: Vec<String>,
}

impl Place {
    pub fn is_given(&self) -> bool {
        self.admin_port.is_some()
    }

    fn serve(&self, source: Arc<dyn Source>) -> Result<Viewer, Error> {
        let access = mock_admin::Access {
            token: self.admin_token.clone(),
            host_names: self.allow_host.clone(),
        };
        let viewer = Viewer::start(
            (self.host, self.admin_port.unwrap_or(0)).into(),
            source,
            access,
        )?;
        tracing::info!(
            "open http://{}/",
            Endpoint::on(viewer.address().ip(), viewer.address().port())
        );
        report(
            format_args!("ready tcom=off admin={}\n", viewer.address()),
            false,
        )
        .map(|_| viewer)
    }

    /// Shows what `transcript` is about to get.
    pub fn watch(
        &self,
        world: World,
        notices: &Notices,
        transcript: &mut Transcript,
    ) -> Result<Viewer, Error> {
        let watch = Watch::new(Steering::new(
            RuleBook::default(),
            Journal::new(JOURNAL_BYTES),
        ));
        transcript.sinks.push(Box::new(watch.clone()));
        let (title, notices) = ("live play".to_owned(), notices.clone());
        self.serve(Arc::new(Live {
            title,
            world,
            watch,
            notices,
            read_prefab: scene_of_prefab,
        }))
    }
}

pub fn run(ViewOptions { files, place }: ViewOptions) -> Outcome {
    let mut console = Console::new(LevelFilter::INFO)?;
    let film = console.run(|progress| Film::open(&files, scene_of_prefab, progress))?;
    let _viewer = place.serve(Arc::new(film))?;
    console.runtime.block_on(console.signals.next());
    Ok(ExitCode::SUCCESS)
}

/// A simulation that a viewer looks at. Its frames take their time, or a stepped capture would be
/// over at once.
pub struct Shown {
    pub simulation: Arc<Mutex<SimBackend>>,
    speed: f64,
    progress: Progress,
    due_at: Instant,
}

impl Shown {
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

impl Backend for Shown {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        self.lock().handle(call, host)
    }

    fn pace(&self) -> Pace {
        self.lock().pace()
    }

    fn run_frame(&mut self) {
        const NAP: Duration = Duration::from_millis(50);
        let frame = Duration::from_secs_f64(1.0 / (self.pace().frames_per_s * self.speed));
        self.due_at = self
            .due_at
            .max(Instant::now().checked_sub(NAP).unwrap_or(self.due_at))
            + frame;
        while Instant::now() < self.due_at && !self.progress.is_cancelled() {
            std::thread::sleep(
                self.due_at
                    .saturating_duration_since(Instant::now())
                    .min(NAP),
            );
        }
        self.lock().run_frame();
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        self.lock().take_notices()
    }

    fn restart(&mut self) {
        self.lock().restart();
    }
}
