//! Where vehicles listen, in each of the three modes.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use tcom_protocol::{Failure, Origin, VehicleKey, printable};
use tokio_util::sync::CancellationToken;

use crate::listener::Listener;
use crate::shared_port::SharedPort;
use crate::socket::{Events, SocketId};
use crate::{Options, VehiclePortMode};

/// A client dials the port that it is given at once, so after this long it cannot reach it.
const UNREACHED_AFTER: Duration = Duration::from_secs(2);

/// Who asks for a vehicle's port.
#[derive(Debug, Clone, Copy)]
pub struct Asker {
    pub socket: SocketId,
    pub peer: IpAddr,
    /// The game-engine port that it came to.
    pub port: u16,
}

pub struct VehiclePorts {
    host: IpAddr,
    mode: VehiclePortMode,
    pub advertised_port: Option<u16>,
    events: Events,
    listeners: BTreeMap<VehicleKey, Listener>,
    names: BTreeMap<VehicleKey, Arc<str>>,
    /// Ports of a range go round, so that a client with a stale port fails rather than drives
    /// another car.
    last_port: Option<u16>,
    /// For each port that has not been dialled yet, what calls off the warning.
    undialled: BTreeMap<VehicleKey, CancellationToken>,
    has_warned: Arc<AtomicBool>,
    /// Only in that mode.
    pub shared: Option<SharedPort>,
}

impl VehiclePorts {
    pub fn new(options: &Options, events: Events) -> Self {
        Self {
            host: options.host,
            mode: options.vehicle_ports.clone(),
            advertised_port: options.advertised_port,
            events,
            listeners: BTreeMap::new(),
            names: BTreeMap::new(),
            last_port: None,
            undialled: BTreeMap::new(),
            has_warned: Arc::default(),
            shared: (options.vehicle_ports == VehiclePortMode::Shared).then(SharedPort::default),
        }
    }

    pub fn open(&mut self, vehicle: VehicleKey, name: &str, asker: Asker) -> Result<u16, Failure> {
        let port = if let Some(shared) = &mut self.shared {
            shared.expect(vehicle, asker, Instant::now());
            self.names.insert(vehicle, name.into());
            self.advertised_port.unwrap_or(asker.port)
        } else if let Some(port) = self.listed(vehicle) {
            return Ok(port);
        } else {
            self.open_own(vehicle, name)?
        };
        self.warn_unless_dialled(vehicle, name, port);
        Ok(port)
    }

    /// Opens a port that a client may never dial.
    pub fn offer(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        self.listed(vehicle).or_else(|| {
            self.shared
                .is_none()
                .then(|| self.open_own(vehicle, name).ok())?
        })
    }

    fn open_own(&mut self, vehicle: VehicleKey, name: &str) -> Result<u16, Failure> {
        let listener = self.listen(vehicle).map_err(|cause| {
            tracing::warn!("no port for vehicle '{}': {cause}", printable(name));
            Failure::error(format!("No port for vehicle '{name}': {cause}."))
        })?;
        self.names.insert(vehicle, name.into());
        Ok(*self.last_port.insert(
            self.listeners
                .entry(vehicle)
                .or_insert(listener)
                .address()
                .port(),
        ))
    }

    /// The vehicle's name, for a vehicle's port.
    pub fn name(&self, port: Origin) -> Option<&Arc<str>> {
        if let Origin::Vehicle(vehicle) = port {
            self.names.get(&vehicle)
        } else {
            None
        }
    }

    pub fn key(&self, name: &str) -> Option<VehicleKey> {
        self.names
            .iter()
            .find(|(_, own)| ***own == *name)
            .map(|(key, _)| *key)
    }

    /// `None` on a shared port too: a socket that dialled it unannounced would name no vehicle.
    pub fn listed(&self, vehicle: VehicleKey) -> Option<u16> {
        self.listeners
            .get(&vehicle)
            .map(|listener| listener.address().port())
    }

    pub fn note_dialled(&mut self, port: Origin) {
        if let Origin::Vehicle(vehicle) = port {
            self.undialled
                .remove(&vehicle)
                .inspect(CancellationToken::cancel);
        }
    }

    pub fn close(&mut self, vehicle: VehicleKey) {
        self.listeners.remove(&vehicle);
        self.names.remove(&vehicle);
        self.undialled.remove(&vehicle);
        self.shared
            .iter_mut()
            .for_each(|shared| shared.forget_vehicle(vehicle));
    }

    pub fn close_all(&mut self) {
        self.listeners.clear();
        self.names.clear();
        self.undialled.clear();
        self.last_port = None;
        self.shared.iter_mut().for_each(SharedPort::forget_all);
    }

    fn listen(&self, vehicle: VehicleKey) -> Result<Listener, String> {
        let open = |port| {
            Listener::open(
                (self.host, port).into(),
                Origin::Vehicle(vehicle),
                self.events.clone(),
            )
        };
        let VehiclePortMode::Range(range) = &self.mode else {
            return open(0).map_err(|error| error.to_string());
        };
        let is_next = |port: &u16| self.last_port.is_none_or(|last| *port > last);
        let mut other_error = None;
        for port in range
            .clone()
            .filter(is_next)
            .chain(range.clone().filter(|port| !is_next(port)))
        {
            match open(port) {
                Ok(listener) => return Ok(listener),
                Err(error) if error.is_in_use() => {}
                // Windows reserves some ports, and refuses them with another error.
                Err(error) => other_error = Some(error.to_string()),
            }
        }
        let full = || {
            format!(
                "all ports of --vehicle-ports {} are in use; widen the range, or use shared",
                span(range)
            )
        };
        Err(other_error.unwrap_or_else(full))
    }

    fn warn_unless_dialled(&mut self, vehicle: VehicleKey, name: &str, port: u16) {
        if self.undialled.contains_key(&vehicle) || self.has_warned.load(Ordering::Relaxed) {
            return;
        }
        let advice = match &self.mode {
            VehiclePortMode::Any => {
                "start with --vehicle-ports A-B and publish that range".to_owned()
            }
            VehiclePortMode::Range(range) => {
                format!(
                    "publish ports {0} (docker run -p 127.0.0.1:{0}:{0})",
                    span(range)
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
            "the client has not reached port {port} of vehicle '{}'. In a container or behind a firewall, {advice}{or_shared}",
            printable(name)
        );
        let (dialled, has_warned) = (
            self.undialled.entry(vehicle).or_default().clone(),
            self.has_warned.clone(),
        );
        tokio::spawn(async move {
            let is_unreached = tokio::time::timeout(UNREACHED_AFTER, dialled.cancelled())
                .await
                .is_err();
            if is_unreached && !has_warned.swap(true, Ordering::Relaxed) {
                tracing::warn!("{warning}");
            }
        });
    }
}

fn span(range: &RangeInclusive<u16>) -> String {
    format!("{}-{}", range.start(), range.end())
}
