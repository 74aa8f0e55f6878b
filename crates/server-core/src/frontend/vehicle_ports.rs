//! The ports on which vehicles listen, in each of the three modes of `--vehicle-ports`.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backend_api::{Origin, VehicleKey};
use tcom_protocol::{Failure, printable};

use super::Peer;
use super::shared_port::SharedPort;
use crate::{Options, VehiclePortMode};

/// A client dials the port that it is given at once, so after this long it cannot reach the port.
const DIAL_TIMEOUT: Duration = Duration::from_secs(2);

/// The owner's means of listening on vehicles' ports.
pub trait Listeners: Send {
    /// Listens for a vehicle on `port`, or on any free port if that is 0. Returns the port.
    fn listen(&mut self, vehicle: VehicleKey, port: u16) -> Result<u16, ListenError>;

    /// Stops listening for a vehicle. The port must be free when this returns.
    fn close(&mut self, vehicle: VehicleKey);
}

/// The reason for which a port cannot be opened.
#[derive(Debug, Clone)]
pub struct ListenError {
    /// Whether another listener has the port.
    pub is_in_use: bool,
    /// The error, for users.
    pub text: String,
}

/// A port that a client has been given and has not dialled yet.
struct Undialled {
    /// `None` once the port is closed. The client has failed to reach it all the same.
    vehicle: Option<VehicleKey>,
    warn_at: Instant,
    warning: String,
}

pub(crate) struct VehiclePorts {
    mode: VehiclePortMode,
    /// The shared port's number as clients see it from outside.
    pub advertised_port: Option<u16>,
    listeners: Box<dyn Listeners>,
    /// The port of each vehicle that has one of its own.
    own_ports: BTreeMap<VehicleKey, u16>,
    names: BTreeMap<VehicleKey, Arc<str>>,
    /// The port that was opened last. The ports of a range are used in rotation, so that a client
    /// with a stale port fails rather than drives another car.
    last_port: Option<u16>,
    /// The ports that wait to be dialled, oldest first.
    undialled: VecDeque<Undialled>,
    /// Whether the log has had its one warning about a port that was never dialled.
    has_warned: bool,
    /// The router of `--vehicle-ports shared`.
    pub(super) shared: Option<SharedPort>,
}

impl VehiclePorts {
    pub fn new(options: &Options, listeners: Box<dyn Listeners>) -> Self {
        let is_shared = options.vehicle_ports == VehiclePortMode::Shared;
        Self {
            mode: options.vehicle_ports.clone(),
            advertised_port: options.advertised_port,
            listeners,
            own_ports: BTreeMap::new(),
            names: BTreeMap::new(),
            last_port: None,
            undialled: VecDeque::new(),
            has_warned: false,
            shared: is_shared.then(SharedPort::default),
        }
    }

    /// Opens a port that `peer` has asked for, and is about to dial.
    pub fn open(
        &mut self,
        vehicle: VehicleKey,
        name: &str,
        peer: Peer,
        now: Instant,
    ) -> Result<u16, Failure> {
        let port = if let Some(shared) = &mut self.shared {
            shared.add_claim(vehicle, peer, now);
            self.names.insert(vehicle, name.into());
            self.advertised_port.unwrap_or(peer.port)
        } else if let Some(port) = self.listed(vehicle) {
            return Ok(port);
        } else {
            self.open_own(vehicle, name)?
        };
        self.expect_dial(vehicle, name, port, now);
        Ok(port)
    }

    /// Opens a port that a client may never dial.
    pub fn offer(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        if self.shared.is_some() {
            return None;
        }
        self.listed(vehicle)
            .or_else(|| self.open_own(vehicle, name).ok())
    }

    fn open_own(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        let opened = match self.mode.clone() {
            VehiclePortMode::Range(range) => self.listen_in_range(vehicle, range),
            _ => self
                .listeners
                .listen(vehicle, 0)
                .map_err(|error| error.text),
        };
        let port = opened.map_err(|cause| {
            tracing::warn!("no port for vehicle '{}': {cause}", printable(name));
            Failure::error(format!("No port for vehicle '{name}': {cause}."))
        })?;
        self.names.insert(vehicle, name.into());
        self.own_ports.insert(vehicle, port);
        self.last_port = Some(port);
        Ok(port)
    }

    fn listen_in_range(
        &mut self,
        vehicle: VehicleKey,
        range: RangeInclusive<u16>,
    ) -> Result<u16, String> {
        let last_port = self.last_port;
        let is_later = |port: &u16| last_port.is_none_or(|last| *port > last);
        let later = range.clone().filter(is_later);
        let earlier = range.clone().filter(|port| !is_later(port));

        let mut other_error = None;
        for port in later.chain(earlier) {
            match self.listeners.listen(vehicle, port) {
                Ok(port) => return Ok(port),
                Err(error) if error.is_in_use => {}
                // Windows reserves some ports, and refuses them with another error.
                Err(error) => other_error = Some(error.text),
            }
        }
        Err(other_error.unwrap_or_else(|| {
            format!(
                "all ports of --vehicle-ports {} are in use; widen the range, or use shared",
                format_range(&range)
            )
        }))
    }

    /// The name of the vehicle that owns a port.
    pub fn name(&self, origin: Origin) -> Option<&Arc<str>> {
        match origin {
            Origin::Vehicle(vehicle) => self.names.get(&vehicle),
            Origin::Ge => None,
        }
    }

    /// The vehicle of the given name, if its port is open.
    pub fn key(&self, name: &str) -> Option<VehicleKey> {
        let (vehicle, _) = self.names.iter().find(|(_, own)| ***own == *name)?;
        Some(*vehicle)
    }

    /// A vehicle's own port. A shared port is never listed, since a socket that dialled it
    /// unannounced would name no vehicle.
    pub fn listed(&self, vehicle: VehicleKey) -> Option<u16> {
        self.own_ports.get(&vehicle).copied()
    }

    pub fn close(&mut self, vehicle: VehicleKey) {
        if self.own_ports.remove(&vehicle).is_some() {
            self.listeners.close(vehicle);
        }
        self.names.remove(&vehicle);
        for undialled in &mut self.undialled {
            undialled.vehicle.take_if(|own| *own == vehicle);
        }
        if let Some(shared) = &mut self.shared {
            shared.remove_vehicle(vehicle);
        }
    }

    pub fn close_all(&mut self) {
        for vehicle in std::mem::take(&mut self.own_ports).into_keys() {
            self.listeners.close(vehicle);
        }
        self.names.clear();
        self.last_port = None;
        for undialled in &mut self.undialled {
            undialled.vehicle = None;
        }
        if let Some(shared) = &mut self.shared {
            shared.clear();
        }
    }

    /// Prepares a warning for the case that the client cannot reach the port that it was given.
    fn expect_dial(&mut self, vehicle: VehicleKey, name: &str, port: u16, now: Instant) {
        let is_expected = self
            .undialled
            .iter()
            .any(|undialled| undialled.vehicle == Some(vehicle));
        if is_expected || self.has_warned {
            return;
        }
        let advice = match &self.mode {
            VehiclePortMode::Any => {
                "start with --vehicle-ports A-B and publish that range".to_owned()
            }
            VehiclePortMode::Range(range) => {
                format!(
                    "publish ports {0} (docker run -p 127.0.0.1:{0}:{0})",
                    format_range(range)
                )
            }
            VehiclePortMode::Shared => {
                format!("publish port {port}, or give the published one as --advertise-port")
            }
        };
        let or_shared = if self.shared.is_some() {
            ""
        } else {
            ", or use --vehicle-ports shared"
        };
        let warning = format!(
            "the client has not reached port {port} of vehicle '{}'. \
             In a container or behind a firewall, {advice}{or_shared}",
            printable(name)
        );
        self.undialled.push_back(Undialled {
            vehicle: Some(vehicle),
            warn_at: now + DIAL_TIMEOUT,
            warning,
        });
    }

    /// Calls off the warning about a port that a client has reached.
    pub fn note_dialled(&mut self, origin: Origin) {
        if let Origin::Vehicle(vehicle) = origin {
            self.undialled
                .retain(|undialled| undialled.vehicle != Some(vehicle));
        }
    }

    /// Logs the warning about a port that was not dialled in time. Returns when to look again.
    pub fn warn_of_unreached(&mut self, now: Instant) -> Option<Instant> {
        let oldest = self.undialled.front()?;
        if now < oldest.warn_at {
            return Some(oldest.warn_at);
        }
        tracing::warn!("{}", oldest.warning);
        self.has_warned = true;
        self.undialled.clear();
        None
    }
}

fn format_range(range: &RangeInclusive<u16>) -> String {
    format!("{}-{}", range.start(), range.end())
}
