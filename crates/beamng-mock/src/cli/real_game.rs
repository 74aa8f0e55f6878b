//! The game behind `proxy`: where it is, or its process if the proxy launches it.

use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use beamng_mock::{Launcher, Progress, ProtocolVersion, Settings, Upstream};
use clap::Args;
use tcom_tools::Address;

use super::Error;
use super::home::EXECUTABLES;

const START_PATIENCE: Duration = Duration::from_secs(300);
const EXIT_PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);

#[derive(Debug, Args)]
pub struct GameOptions {
    /// The game-engine port of a running game
    #[arg(long, value_name = "HOST:PORT", required_unless_present = "launch")]
    to: Option<Address>,

    /// Start the game that is installed here, on a spare port or that of --to, and again after each
    /// Quit
    #[arg(long, value_name = "HOME")]
    launch: Option<PathBuf>,
}

impl GameOptions {
    /// Launches the game, if asked to, and waits for it.
    pub fn upstream(self, settings: &Settings) -> Result<Upstream, Error> {
        let spare = || TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr();
        let Address { host, port } = self.to.map_or_else(
            || {
                spare().map(|spare| Address {
                    host: spare.ip().to_string(),
                    port: spare.port(),
                })
            },
            Ok,
        )?;
        let is_here = host.parse().map_or(
            host == "localhost" && settings.host.is_loopback(),
            |address: IpAddr| address == settings.host,
        );
        let is_loopback = host == "localhost"
            || host
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback());
        if (is_here || is_loopback && settings.host.is_unspecified())
            && settings.port.contains(&port)
        {
            return Err(format!(
                "the proxy and the game cannot both have port {port}; move one, with --port or the game's -tport"
            )
            .into());
        }
        let Some(home) = self.launch else {
            return Ok(Upstream {
                host,
                port,
                launcher: None,
            });
        };
        let mut flags = settings
            .world
            .protocol
            .unwrap_or(ProtocolVersion::NEWEST)
            .launch_flags(port);
        flags.extend(
            settings
                .world
                .user_path
                .iter()
                .flat_map(|path| ["-userpath".to_owned(), path.display().to_string()]),
        );
        let (process, has_quit) = Default::default();
        let game = Process {
            executable: executable(&home)?,
            flags,
            port,
            progress: settings.progress.clone(),
            process,
            has_quit,
        };
        game.ensure_running()?;
        Ok(Upstream {
            host,
            port,
            launcher: Some(Arc::new(game)),
        })
    }
}

fn executable(home: &Path) -> Result<PathBuf, String> {
    let mut own = EXECUTABLES
        .iter()
        .filter(|name| name.starts_with("BinLinux") == cfg!(target_os = "linux"));
    let found = own
        .find(|name| home.join(name).is_file())
        .map(|name| home.join(name));
    let remedy = "give the folder that holds BinLinux or Bin64";
    found.ok_or_else(|| {
        format!(
            "{} holds no executable of the game for this system; {remedy}",
            home.display()
        )
    })
}

#[derive(Debug)]
struct Process {
    executable: PathBuf,
    flags: Vec<String>,
    port: u16,
    progress: Progress,
    process: Mutex<Option<Child>>,
    has_quit: AtomicBool,
}

impl Launcher for Process {
    fn ensure_running(&self) -> Result<(), String> {
        let mut process = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        if self.has_quit.swap(false, Ordering::Relaxed) {
            process.take().into_iter().for_each(await_exit);
        }
        if process
            .as_mut()
            .is_some_and(|child| matches!(child.try_wait(), Ok(None)))
        {
            return Ok(());
        }
        let failed = |cause: &dyn std::fmt::Display| {
            format!("cannot launch {}: {cause}", self.executable.display())
        };
        let mut command = Command::new(&self.executable);
        // The game may be another mock, which must not take this one's options.
        let own = std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| name.as_encoded_bytes().starts_with(b"BEAMNG_MOCK_"));
        own.fold(&mut command, Command::env_remove)
            .args(&self.flags)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        tracing::info!(
            "launching {} on port {}",
            self.executable.display(),
            self.port
        );
        let (child, began) = (
            process.insert(command.spawn().map_err(|error| failed(&error))?),
            Instant::now(),
        );
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_err() {
            if let Ok(Some(status)) = child.try_wait() {
                return Err(failed(&format_args!("it has ended with {status}")));
            }
            if began.elapsed() > START_PATIENCE || self.progress.is_cancelled() {
                return Err(failed(
                    &"it has not opened its port; for a game before 0.35, give --protocol",
                ));
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn note_quit(&self) {
        self.has_quit.store(true, Ordering::Relaxed);
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let Some(mut child) = self
            .process
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
        else {
            return;
        };
        let is_running = !*self.has_quit.get_mut() && matches!(child.try_wait(), Ok(None));
        if is_running && !platform::Stop::Terminate.send_to(child.id()) {
            let _ = child.kill();
        }
        await_exit(child);
    }
}

fn await_exit(mut child: Child) {
    let began = Instant::now();
    while matches!(child.try_wait(), Ok(None)) && began.elapsed() < EXIT_PATIENCE {
        std::thread::sleep(POLL);
    }
    let _ = child.kill().and_then(|()| child.wait());
}
