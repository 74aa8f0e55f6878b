//! Opens and closes the ports of vehicles, in each [`VehiclePortMode`].

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tcom_protocol::{Failure, Origin, VehicleKey, printable};
use tokio_util::sync::CancellationToken;

use crate::clients::Peer;
use crate::listener::Listener;
use crate::shared_port::SharedPort;
use crate::socket::InboxSender;
use crate::{Options, VehiclePortMode};

/// A client that has not connected to a vehicle's port within this time probably cannot reach it.
/// BeamNGpy connects as soon as it is given the port (beamngpy/vehicle/vehicle.py).
const UNREACHED_TIMEOUT: Duration = Duration::from_secs(2);

/// The ports on which vehicles can be reached.
pub struct VehiclePorts {
    host: IpAddr,
    mode: VehiclePortMode,
    /// The number under which the shared port is announced, if not its own.
    pub advertised_port: Option<u16>,
    inbox: InboxSender,
    /// The dedicated listener of each vehicle. Empty if vehicles share the game-engine port.
    listeners: BTreeMap<VehicleKey, Listener>,
    /// The name of each vehicle that has a port, whether dedicated or shared.
    names: BTreeMap<VehicleKey, Arc<str>>,
    /// The port that was opened last. A range is used round-robin, so that a client with a stale
    /// port fails rather than drives another car.
    last_port: Option<u16>,
    /// For each vehicle whose port no client has reached yet, the token that cancels the warning.
    pending_warnings: BTreeMap<VehicleKey, CancellationToken>,
    /// Whether the warning about an unreached port has been logged. A server logs it only once.
    has_warned: Arc<AtomicBool>,
    /// Routes the requests under [`VehiclePortMode::Shared`]. `None` in the other modes.
    pub shared: Option<SharedPort>,
}

impl VehiclePorts {
    pub fn new(options: &Options, inbox: InboxSender) -> Self {
        Self {
            host: options.host,
            mode: options.vehicle_ports.clone(),
            advertised_port: options.advertised_port,
            inbox,
            listeners: BTreeMap::new(),
            names: BTreeMap::new(),
            last_port: None,
            pending_warnings: BTreeMap::new(),
            has_warned: Arc::default(),
            shared: (options.vehicle_ports == VehiclePortMode::Shared).then(SharedPort::default),
        }
    }

    /// Returns the port at which `peer` is to connect to a vehicle, and opens that port if needed.
    pub fn open(&mut self, vehicle: VehicleKey, name: &str, peer: Peer) -> Result<u16, Failure> {
        if let Some(port) = self.dedicated_port(vehicle) {
            return Ok(port);
        }
        let port = if let Some(shared) = &mut self.shared {
            shared.add_claim(vehicle, peer, Instant::now());
            self.names.insert(vehicle, name.into());
            self.advertised_port.unwrap_or(peer.server_port)
        } else {
            self.open_dedicated(vehicle, name)?
        };
        self.warn_unless_reached(vehicle, name, port);
        Ok(port)
    }

    /// Opens a vehicle's port so that a reply can list it, although no client may ever connect.
    /// Returns `None` on a shared port, or if no port can be opened.
    pub fn open_for_listing(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        if self.shared.is_some() {
            return None;
        }
        if let Some(port) = self.dedicated_port(vehicle) {
            return Some(port);
        }
        self.open_dedicated(vehicle, name).ok()
    }

    /// Opens a listener for a vehicle that has none, and returns its port.
    fn open_dedicated(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        let listener = self.listen_on_free_port(vehicle).map_err(|cause| {
            tracing::warn!("no port for vehicle '{}': {cause}", printable(name));
            Failure::error(format!("No port for vehicle '{name}': {cause}."))
        })?;
        let port = listener.address().port();
        self.listeners.insert(vehicle, listener);
        self.names.insert(vehicle, name.into());
        self.last_port = Some(port);
        Ok(port)
    }

    /// Returns the name of the vehicle whose port `origin` is.
    pub fn vehicle_name(&self, origin: Origin) -> Option<&Arc<str>> {
        match origin {
            Origin::Vehicle(vehicle) => self.names.get(&vehicle),
            Origin::Ge => None,
        }
    }

    /// Finds a vehicle that has a port by its name.
    pub fn find_vehicle(&self, name: &str) -> Option<VehicleKey> {
        let (vehicle, _) = self
            .names
            .iter()
            .find(|(_, known)| known.as_ref() == name)?;
        Some(*vehicle)
    }

    /// Returns the port of a vehicle's own listener, to which a client may connect without asking
    /// first. A shared port does not count, because a socket that came to it unannounced would name
    /// no vehicle.
    pub fn dedicated_port(&self, vehicle: VehicleKey) -> Option<u16> {
        let listener = self.listeners.get(&vehicle)?;
        Some(listener.address().port())
    }

    /// Cancels the pending warning for a port, because a client has reached that port.
    pub fn mark_reached(&mut self, origin: Origin) {
        if let Origin::Vehicle(vehicle) = origin
            && let Some(warning) = self.pending_warnings.remove(&vehicle)
        {
            warning.cancel();
        }
    }

    /// Closes a vehicle's port to new connections. The caller closes the open sockets.
    pub fn close(&mut self, vehicle: VehicleKey) {
        self.listeners.remove(&vehicle);
        self.names.remove(&vehicle);
        self.pending_warnings.remove(&vehicle);
        if let Some(shared) = &mut self.shared {
            shared.remove_vehicle(vehicle);
        }
    }

    /// Closes the ports of all vehicles, and starts a range from its first port again.
    pub fn close_all(&mut self) {
        self.listeners.clear();
        self.names.clear();
        self.pending_warnings.clear();
        self.last_port = None;
        if let Some(shared) = &mut self.shared {
            shared.clear();
        }
    }

    fn listen_on_free_port(&self, vehicle: VehicleKey) -> Result<Listener, String> {
        let listen_on = |port| {
            let address = SocketAddr::new(self.host, port);
            Listener::open(address, Origin::Vehicle(vehicle), self.inbox.clone())
        };
        let VehiclePortMode::Range(range) = &self.mode else {
            // The game also lets the system pick the port (vehicle/extensions/tech/techCore.lua).
            return listen_on(0).map_err(|error| error.to_string());
        };

        let is_after_last = |port: &u16| self.last_port.is_none_or(|last_port| *port > last_port);
        let later_ports = range.clone().filter(is_after_last);
        let earlier_ports = range.clone().filter(|port| !is_after_last(port));
        let mut other_error = None;
        for port in later_ports.chain(earlier_ports) {
            match listen_on(port) {
                Ok(listener) => return Ok(listener),
                Err(error) if error.is_in_use() => {}
                // Windows reserves some ports, and refuses them with another error.
                Err(error) => other_error = Some(error.to_string()),
            }
        }
        Err(other_error.unwrap_or_else(|| {
            format!(
                "all ports of --vehicle-ports {} are in use; widen the range, or use shared",
                format_range(range)
            )
        }))
    }

    /// Starts a timer that logs a warning, unless a client reaches the vehicle's port in time.
    fn warn_unless_reached(&mut self, vehicle: VehicleKey, name: &str, port: u16) {
        if self.pending_warnings.contains_key(&vehicle) || self.has_warned.load(Ordering::Relaxed) {
            return;
        }
        let warning = self.unreached_warning(name, port);
        let reached = CancellationToken::new();
        self.pending_warnings.insert(vehicle, reached.clone());

        let has_warned = self.has_warned.clone();
        tokio::spawn(async move {
            let result = tokio::time::timeout(UNREACHED_TIMEOUT, reached.cancelled()).await;
            if result.is_err() && !has_warned.swap(true, Ordering::Relaxed) {
                tracing::warn!("{warning}");
            }
        });
    }

    fn unreached_warning(&self, name: &str, port: u16) -> String {
        let advice = match &self.mode {
            VehiclePortMode::Any => {
                "start with --vehicle-ports A-B and publish that range".to_owned()
            }
            VehiclePortMode::Range(range) => {
                let range = format_range(range);
                format!("publish ports {range} (docker run -p 127.0.0.1:{range}:{range})")
            }
            VehiclePortMode::Shared => {
                format!("publish port {port}, or give the published one as --advertise-port")
            }
        };
        let alternative = if self.shared.is_some() {
            ""
        } else {
            ", or use --vehicle-ports shared"
        };
        format!(
            "the client has not reached port {port} of vehicle '{}'. \
             In a container or behind a firewall, {advice}{alternative}",
            printable(name)
        )
    }
}

/// Formats a range of ports as `A-B`.
fn format_range(range: &RangeInclusive<u16>) -> String {
    format!("{}-{}", range.start(), range.end())
}
