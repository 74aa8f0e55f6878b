//! The clients' side of the server, whether a backend or a real game answers them.
//!
//! [`Frontend::handle_event`] keeps `clients` up to date, and tells on whose port each request is;
//! under `--vehicle-ports shared` that takes `shared_port`. When a request's turn has come,
//! [`Frontend::admit`] takes it through the stages in `admission`. [`Frontend::send`] takes its
//! replies back through those in `delivery`. `vehicle_ports` opens the ports that replies announce.

mod admission;
mod clients;
mod delivery;
mod shared_port;
mod vehicle_ports;

use std::net::IpAddr;
use std::time::Instant;

use backend_api::{Effect, Notice, NoticeKind, Origin, Overview, VehicleKey};
use tcom_protocol::{Failure, Tap};

pub use admission::Admitted;
use clients::{Client, Clients};
pub use delivery::Response;
use vehicle_ports::VehiclePorts;
pub use vehicle_ports::{ListenError, Listeners};

use crate::command::{Command, CommandError};
use crate::event::{Event, Output, ReceivedFrame, SocketId};
use crate::{Notices, OnQuit, Options, RulesHandle};

/// The client that has made a request.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    /// The client's socket.
    pub socket: SocketId,
    /// The client's address.
    pub ip: IpAddr,
    /// The server's port to which the client has connected.
    pub port: u16,
}

/// A request that waits to be served.
pub struct ClientEvent {
    /// The socket on which the request arrived.
    pub socket: SocketId,
    /// The owner of the port that the request is for.
    pub origin: Origin,
    /// The request. `None` stands for the socket's end, which waits behind the socket's requests.
    pub received: Option<ReceivedFrame>,
}

/// The part of an event that is left for the engine or the proxy.
pub enum Incoming {
    /// A client's request, or the end of its socket.
    Client(ClientEvent),
    /// A frame or the end of a socket that is no client's: one that a proxy has dialled, or one
    /// that has been closed.
    NonClient(SocketId, Option<ReceivedFrame>),
    /// A job has ended with these effects, or with a panic.
    JobDone(Option<Vec<Effect>>),
    /// A command of the server's owner.
    Command(Command),
}

/// The connections, the vehicles' ports, and all that watches or changes the traffic.
pub struct Frontend {
    pub(crate) clients: Clients,
    pub(crate) ports: VehiclePorts,
    rules: RulesHandle,
    pub(crate) notices: Notices,
    /// Whether a simulation answers. A simulation describes its own world, and checks ports itself.
    pub(crate) is_simulated: bool,
    ignores_quit: bool,
    /// The world as the replies have shown it. Of a simulation, only the time is kept here.
    pub(crate) overview: Overview,
    has_exited: bool,
    last_socket: SocketId,
    /// The journal numbers sockets from the last reset.
    last_socket_before_reset: SocketId,
}

impl Frontend {
    /// Creates a frontend without clients.
    pub fn new(
        options: &Options,
        rules: RulesHandle,
        notices: Notices,
        listeners: Box<dyn Listeners>,
    ) -> Self {
        Self {
            clients: Clients::new(options.protocol),
            ports: VehiclePorts::new(options, listeners),
            rules,
            notices,
            is_simulated: false,
            ignores_quit: options.on_quit == OnQuit::Ignore,
            overview: Overview::default(),
            has_exited: false,
            last_socket: SocketId::default(),
            last_socket_before_reset: SocketId::default(),
        }
    }

    /// Shows all traffic to one more tap.
    pub fn add_tap(&mut self, tap: Box<dyn Tap>) {
        self.clients.taps.push(tap);
    }

    /// Whether a connection to the given port is still wanted. A vehicle's port may have been
    /// closed since the connection was accepted.
    pub fn is_listening(&self, origin: Origin, port: u16) -> bool {
        match origin {
            Origin::Ge => true,
            Origin::Vehicle(vehicle) => self.ports.listed(vehicle) == Some(port),
        }
    }

    /// Takes in an event, and returns what is left of it to do.
    pub fn handle_event(&mut self, event: Event, now: Instant) -> Option<Incoming> {
        match event {
            Event::Connected {
                socket,
                ip,
                port,
                origin,
            } => {
                self.on_connect(Peer { socket, ip, port }, origin, now);
                None
            }
            Event::Received(socket, received) => Some(self.on_frame(socket, received, now)),
            Event::HalfClosed(socket) => {
                self.clients.get_mut(socket)?.has_ended = true;
                None
            }
            Event::Ended(socket) => Some(self.on_end(socket)),
            Event::Dropped(socket) => {
                self.clients.forget(socket);
                None
            }
            Event::JobDone(effects) => Some(Incoming::JobDone(effects)),
            Event::UpstreamReply(reply, done) => {
                self.overview.learn(None, &reply.0);
                done.complete(Ok(vec![reply]));
                None
            }
            Event::Flush(done) => {
                for tap in &mut self.clients.taps {
                    tap.flush();
                }
                done.complete(Ok(()));
                None
            }
            Event::Advertise(port, done) => {
                if self.ports.shared.is_some() {
                    self.ports.advertised_port = Some(port);
                    done.complete(Ok(()));
                } else {
                    done.complete(Err(CommandError::Unsupported(
                        "that needs --vehicle-ports shared",
                    )));
                }
                None
            }
            Event::Command(command) => Some(Incoming::Command(command)),
        }
    }

    /// Must be called when every event that has arrived is handled, before any request is admitted.
    pub fn finish_events(&mut self) {
        if let Some(shared) = &mut self.ports.shared {
            shared.resolve_reconnections();
        }
    }

    /// The next thing to do, in order.
    pub fn poll_output(&mut self) -> Option<Output> {
        self.clients.outputs.pop_front()
    }

    /// Logs the warnings that are due, and returns the time at which to be called again.
    pub fn poll_timeout(&mut self, now: Instant) -> Option<Instant> {
        self.ports.warn_of_unreached(now)
    }

    fn on_connect(&mut self, peer: Peer, origin: Origin, now: Instant) {
        tracing::debug!(
            "socket {}: from {} to port {}",
            peer.socket.0,
            peer.ip,
            peer.port
        );
        self.last_socket = peer.socket;
        self.clients.insert(Client::new(peer, origin));
        if let Some(shared) = &mut self.ports.shared {
            shared.on_open(peer.socket, peer.ip);
        }
        self.ports.note_dialled(origin);
        self.apply_connect_rules(peer, origin, now);
    }

    fn on_frame(
        &mut self,
        socket: SocketId,
        mut received: ReceivedFrame,
        now: Instant,
    ) -> Incoming {
        let Some(client) = self.clients.get_mut(socket) else {
            return Incoming::NonClient(socket, Some(received));
        };
        if let Some(shared) = &mut self.ports.shared
            && received.refusal.is_none()
        {
            match shared.route(socket, &received.request, now) {
                Ok(origin) => client.origin = origin,
                Err(failure) => received.refusal = Some(failure),
            }
            self.ports.note_dialled(client.origin);
        }
        Incoming::Client(ClientEvent {
            socket,
            origin: client.origin,
            received: Some(received),
        })
    }

    fn on_end(&mut self, socket: SocketId) -> Incoming {
        if let Some(shared) = &mut self.ports.shared {
            shared.on_close(socket);
        }
        let Some(client) = self.clients.get_mut(socket) else {
            return Incoming::NonClient(socket, None);
        };
        client.has_ended = true;
        Incoming::Client(ClientEvent {
            socket,
            origin: client.origin,
            received: None,
        })
    }

    /// Closes a client's socket, after the replies that have been sent to it.
    pub fn close(&mut self, socket: SocketId) {
        self.clients.close(socket);
    }

    /// Opens a vehicle's port, which `peer` is about to dial. A port that is open stays.
    pub fn open_vehicle_port(
        &mut self,
        vehicle: VehicleKey,
        name: &str,
        peer: Peer,
        now: Instant,
    ) -> Result<u16, Failure> {
        self.ports.open(vehicle, name, peer, now)
    }

    /// Opens a vehicle's port in order to list it, unless clients have to ask for their ports.
    pub fn offer_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        self.ports.offer(vehicle, name)
    }

    /// Stops listening on a vehicle's port. The sockets that are open there stay open.
    pub fn stop_listening(&mut self, vehicle: VehicleKey) {
        self.ports.close(vehicle);
    }

    /// The world as the replies so far have shown it.
    pub fn overview(&self) -> Overview {
        self.overview.clone()
    }

    /// Reports that a request which a rule injects has failed.
    pub fn count_failed_injection(&self, cause: impl std::fmt::Display) {
        let message = format!("a rule's inject has failed: {cause}");
        self.notices.count(Notice::new(NoticeKind::Rule, message));
    }

    /// Drops all clients and ports, and puts the rules, the journal and the notices back as they
    /// started.
    pub fn reset(&mut self, now: Instant) {
        self.clients.reset();
        self.ports.close_all();
        self.rules.lock().reset(now);
        self.notices.reset();
        self.overview = Overview::default();
        self.last_socket_before_reset = self.last_socket;
    }

    /// Closes all sockets and ends the server, as the game does after a `Quit`.
    pub fn quit(&mut self) {
        self.clients.close_all();
        self.exit(None);
    }

    /// Whether an [`Output::Exit`] has been given, after which nothing more is served.
    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    fn exit(&mut self, status: Option<u8>) {
        if !self.has_exited {
            self.has_exited = true;
            self.clients.outputs.push_back(Output::Exit(status));
        }
    }
}
