//! The real game behind `proxy`: its address and, under `--launch`, its process.

use std::fmt::Display;
use std::io;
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

/// How long a launched game may take to open its port.
const START_TIMEOUT: Duration = Duration::from_secs(300);
/// How long the game may take to exit before it is killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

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
    /// Returns the game that the proxy forwards to. Under `--launch`, starts the game first, and
    /// waits until its port is open.
    pub fn into_upstream(self, settings: &Settings) -> Result<Upstream, Error> {
        let Address { host, port } = match self.to {
            Some(address) => address,
            None => free_local_address()?,
        };
        if is_proxys_host(&host, settings.host) && settings.port.contains(&port) {
            let message = format!(
                "the proxy and the game cannot both have port {port}; \
                 move one, with --port or the game's -tport"
            );
            return Err(message.into());
        }
        let Some(home) = self.launch else {
            return Ok(Upstream {
                host,
                port,
                launcher: None,
            });
        };

        let protocol = settings
            .simulation
            .protocol
            .unwrap_or(ProtocolVersion::NEWEST);
        let mut flags = protocol.launch_flags(port);
        if let Some(path) = &settings.simulation.user_path {
            flags.push("-userpath".to_owned());
            flags.push(path.display().to_string());
        }
        let game = GameProcess {
            executable: find_executable(&home)?,
            flags,
            port,
            progress: settings.progress.clone(),
            child: Mutex::new(None),
            has_quit: AtomicBool::new(false),
        };
        game.ensure_running()?;
        Ok(Upstream {
            host,
            port,
            launcher: Some(Arc::new(game)),
        })
    }
}

/// Asks the system for a loopback port that is free at this moment.
fn free_local_address() -> io::Result<Address> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    Ok(Address {
        host: address.ip().to_string(),
        port: address.port(),
    })
}

/// Whether a connection to `game_host` would reach a proxy that listens on `proxy_host`.
fn is_proxys_host(game_host: &str, proxy_host: IpAddr) -> bool {
    match game_host.parse::<IpAddr>() {
        Ok(address) => {
            address == proxy_host || (address.is_loopback() && proxy_host.is_unspecified())
        }
        Err(_) => {
            game_host == "localhost" && (proxy_host.is_loopback() || proxy_host.is_unspecified())
        }
    }
}

/// Finds the game's executable for this system in the installation folder `home`.
fn find_executable(home: &Path) -> Result<PathBuf, String> {
    for name in EXECUTABLES {
        let is_for_this_system = name.starts_with("BinLinux") == cfg!(target_os = "linux");
        let path = home.join(name);
        if is_for_this_system && path.is_file() {
            return Ok(path);
        }
    }
    Err(format!(
        "{} holds no executable of the game for this system; \
         give the folder that holds BinLinux or Bin64",
        home.display()
    ))
}

/// A game that the proxy launches, and launches again after each `Quit`. Dropping this value ends
/// the game.
#[derive(Debug)]
struct GameProcess {
    executable: PathBuf,
    flags: Vec<String>,
    port: u16,
    /// Cancelling this progress ends the wait for the game's port.
    progress: Progress,
    child: Mutex<Option<Child>>,
    /// Whether the present process has been sent a `Quit`, and so is exiting.
    has_quit: AtomicBool,
}

impl GameProcess {
    fn command(&self) -> Command {
        let mut command = Command::new(&self.executable);
        // The game may be another mock, which must not inherit this one's options.
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"BEAMNG_MOCK_") {
                command.env_remove(name);
            }
        }
        command
            .args(&self.flags)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
    }

    /// Waits until the game accepts connections.
    fn wait_for_port(&self, child: &mut Child) -> Result<(), String> {
        let started = Instant::now();
        while TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_err() {
            if let Ok(Some(status)) = child.try_wait() {
                return Err(self.launch_error(&format_args!("it has ended with {status}")));
            }
            if started.elapsed() > START_TIMEOUT || self.progress.is_cancelled() {
                let cause = "it has not opened its port; for a game before 0.35, give --protocol";
                return Err(self.launch_error(&cause));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn launch_error(&self, cause: &dyn Display) -> String {
        format!("cannot launch {}: {cause}", self.executable.display())
    }
}

impl Launcher for GameProcess {
    fn ensure_running(&self) -> Result<(), String> {
        let mut slot = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        // After a `Quit`, the old process has to free the port before a new one starts.
        if self.has_quit.swap(false, Ordering::Relaxed)
            && let Some(child) = slot.take()
        {
            wait_or_kill(child);
        }
        if slot.as_mut().is_some_and(is_running) {
            return Ok(());
        }

        let mut command = self.command();
        tracing::info!(
            "launching {} on port {}",
            self.executable.display(),
            self.port
        );
        let child = command.spawn().map_err(|error| self.launch_error(&error))?;
        self.wait_for_port(slot.insert(child))
    }

    fn on_quit(&self) {
        self.has_quit.store(true, Ordering::Relaxed);
    }
}

impl Drop for GameProcess {
    fn drop(&mut self) {
        let slot = self.child.get_mut().unwrap_or_else(PoisonError::into_inner);
        let Some(mut child) = slot.take() else {
            return;
        };
        if !*self.has_quit.get_mut() && is_running(&mut child) {
            let was_signalled = platform::StopSignal::Terminate.send_to(child.id());
            if !was_signalled {
                let _ = child.kill();
            }
        }
        wait_or_kill(child);
    }
}

fn is_running(child: &mut Child) -> bool {
    matches!(child.try_wait(), Ok(None))
}

/// Waits up to [`EXIT_TIMEOUT`] for `child` to exit, and then kills it.
fn wait_or_kill(mut child: Child) {
    let started = Instant::now();
    while is_running(&mut child) && started.elapsed() < EXIT_TIMEOUT {
        std::thread::sleep(POLL_INTERVAL);
    }
    if child.kill().is_ok() {
        let _ = child.wait();
    }
}
