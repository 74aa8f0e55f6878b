//! The server task's loop in front of a real game. Frames pass between the clients and the game
//! unchanged, except that the vehicle ports in replies are replaced by ports of the proxy.
//!
//! [`Proxy::forward_request`] takes a client's request past the rules and the journal, as a backend
//! loop does. Unless a rule answers the request, its frame goes to the game over a [`Link`], which
//! is opened for each client socket on first use. The link keeps the request's response until the
//! game replies. [`Proxy::forward_reply`] then takes that response from the link, replaces the
//! ports, and sends the reply to the client.
//!
//! Requests that come from a rule's `inject` or from the server's owner use no link. Each gets a
//! socket of its own from [`Upstream::request`].

mod link;
mod upstream;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use backend_api::{Origin, VehicleKey};
use tcom_protocol::messages::{DespawnVehicle, Quit};
use tcom_protocol::ports::Announcement;
use tcom_protocol::{Failure, Request, Table, msgpack, ports};

use self::link::{Link, WaitFor};
pub use self::upstream::{Launcher, Upstream};
use crate::inbox::InboxEvent;
use crate::network::Network;
use server_core::{
    BackendSwitch, Command, CommandError, Event, Frontend, Incoming, OnQuit, Outgoing, Peer,
    ReceivedFrame, Response, SocketId,
};

/// How long the game may take to answer a request that a rule injects. The limit is short because
/// all clients wait meanwhile.
const INJECTION_TIMEOUT: Duration = Duration::from_secs(5);
/// How long the game may take to answer a request from a `ServerHandle`.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(60);

/// A vehicle whose port the game has announced.
struct ProxiedVehicle {
    /// The key that the proxy has made up for the vehicle.
    key: VehicleKey,
    /// The vehicle's port on the game's host.
    game_port: u16,
}

/// Serves the clients of a [`Network`] from a real game.
pub struct Proxy<'a> {
    upstream: Upstream,
    frontend: Frontend,
    network: &'a mut Network,
    /// The links, by the id of their socket to the game.
    links: BTreeMap<SocketId, Link>,
    /// The id of the link for each client socket and port. The port is part of the key because a
    /// socket on a shared port can turn out to be for another port than its `Hello` went to.
    link_ids: BTreeMap<(SocketId, Origin), SocketId>,
    /// The known vehicles, by name.
    vehicles: BTreeMap<String, ProxiedVehicle>,
    last_vehicle_key: u32,
}

impl<'a> Proxy<'a> {
    pub fn new(upstream: Upstream, frontend: Frontend, network: &'a mut Network) -> Self {
        Self {
            upstream,
            frontend,
            network,
            links: BTreeMap::new(),
            link_ids: BTreeMap::new(),
            vehicles: BTreeMap::new(),
            last_vehicle_key: 0,
        }
    }

    /// Runs until a rule ends the server or, under [`OnQuit::Exit`], until the game acknowledges a
    /// `Quit`.
    pub async fn run(mut self, on_quit: OnQuit) {
        while !self.network.has_exited {
            let deadline = self.frontend.poll_timeout(Instant::now());
            let mut next = self.network.wait(deadline).await;

            // The inbox has to be empty before any request is answered.
            let mut batch = Vec::new();
            while let Some(inbox_event) = next.take().or_else(|| self.network.try_next()) {
                if let Some(event) = self.network.convert(inbox_event, &self.frontend) {
                    batch.extend(self.frontend.handle_event(event, Instant::now()));
                }
            }
            self.frontend.finish_events();
            self.carry_out();

            for incoming in batch {
                if self.frontend.has_exited() {
                    break;
                }
                self.handle(incoming, on_quit).await;
                self.carry_out();
            }
        }
    }

    fn carry_out(&mut self) {
        while let Some(output) = self.frontend.poll_output() {
            for event in self.network.carry_out(output) {
                self.frontend.handle_event(event, Instant::now());
            }
        }
    }

    async fn handle(&mut self, incoming: Incoming, on_quit: OnQuit) {
        match incoming {
            Incoming::Command(command) => self.execute(command),
            Incoming::Client(event) => match event.received {
                Some(request) => {
                    self.forward_request(event.socket, event.origin, request)
                        .await
                }
                None => self.close_client(event.socket),
            },
            Incoming::NonClient(link_id, Some(reply)) => {
                // A frame from a client that has been closed arrives here too.
                let is_from_game = self.links.contains_key(&link_id);
                let is_quit_ack = is_from_game && Quit::TYPE.is_reply(reply.request.table());
                self.forward_reply(link_id, reply);
                self.send_ready_responses(link_id);
                if is_quit_ack && on_quit == OnQuit::Exit {
                    self.frontend.quit();
                }
            }
            Incoming::NonClient(link_id, None) => {
                if let Some(link) = self.links.get(&link_id) {
                    self.close_client(link.peer.socket);
                }
            }
            // A proxy starts no jobs.
            Incoming::JobDone(_) => {}
        }
    }

    fn execute(&mut self, command: Command) {
        match command {
            Command::Reset(BackendSwitch::Replace(_), done) => {
                done.complete(Err(CommandError::Unsupported("a proxy cannot replay")));
            }
            Command::Reset(_, done) => {
                self.frontend.reset(Instant::now());
                self.links.clear();
                self.link_ids.clear();
                self.vehicles.clear();
                done.complete(Ok(()));
            }
            Command::Overview(done) => done.complete(Ok(self.frontend.overview())),
            Command::Request(request, done) => {
                // Another task waits for the game, so that the clients are served meanwhile. The
                // reply comes back through the inbox, where it can update the overview.
                let upstream = self.upstream.clone();
                let inbox = self.network.handle.inbox.clone();
                tokio::spawn(async move {
                    match upstream.request(request, COMMAND_TIMEOUT).await {
                        Ok(reply) => {
                            let _ = inbox.send(InboxEvent::Core(Event::UpstreamReply(reply, done)));
                        }
                        Err(cause) => done.complete(Err(CommandError::Unreachable(cause))),
                    }
                });
            }
            Command::Modify(function) | Command::Inspect(function) => {
                // A proxy has no simulation. The function reports that to its caller.
                function(None);
            }
        }
    }

    /// Sends the game a request that a rule injects. A failure becomes a notice.
    async fn inject(&mut self, request: Request) {
        match self
            .upstream
            .clone()
            .request(request, INJECTION_TIMEOUT)
            .await
        {
            Ok(reply) => {
                if let Some(error) = reply.error_text() {
                    self.frontend.count_failed_injection(error);
                }
            }
            Err(cause) => self.frontend.count_failed_injection(cause),
        }
    }

    /// Passes a client's request to the game, unless the proxy answers the request itself.
    async fn forward_request(&mut self, socket: SocketId, origin: Origin, received: ReceivedFrame) {
        let Some(admitted) = self
            .frontend
            .admit(socket, origin, &received, Instant::now())
        else {
            return;
        };
        for request in admitted.injected {
            // The replies so far must not wait for the game.
            self.carry_out();
            self.inject(request).await;
        }

        let request = &received.request;
        let mut response = admitted.response;
        if let Some(replies) = admitted.stub {
            response.replies = replies;
            self.send_in_order(origin, response);
            return;
        }
        // A frame that is not MessagePack is for the game to judge, so the proxy does not refuse
        // it.
        let is_undecodable = request.table().is_empty() && !received.frame.payload.is_empty();
        if !is_undecodable && let Some(failure) = received.refusal {
            response.replies = vec![failure.into()];
            self.send_in_order(origin, response);
            return;
        }

        let Some(link_id) = self.find_or_open_link(admitted.peer, origin) else {
            self.close_client(socket);
            return;
        };
        let waits_for = match request.declaration() {
            Some(entry) if entry.reply_kinds(&response.dialect).next().is_none() => {
                WaitFor::EarlierResponses
            }
            Some(entry) if entry.may_go_unanswered => WaitFor::OptionalReply,
            _ => WaitFor::Reply,
        };
        let mut has_overflowed = false;
        if let Some(link) = self.links.get_mut(&link_id) {
            has_overflowed = link.socket.send(Outgoing::Frame(received.frame)).is_err();
            link.push(response, waits_for);
        }
        self.send_ready_responses(link_id);
        if has_overflowed {
            self.close_client(socket);
        }

        // Replacing a vehicle also removes one, but may fail. So only a despawn frees the port
        // here.
        if request.is(DespawnVehicle::TYPE)
            && let Some(name) = ports::removed_vehicle(request)
            && let Some(vehicle) = self.vehicles.remove(name)
        {
            self.frontend.stop_listening(vehicle.key);
        }
    }

    /// Sends a response that the proxy has made itself, after the game's replies to the client's
    /// earlier requests.
    fn send_in_order(&mut self, origin: Origin, response: Response) {
        if let Some(&link_id) = self.link_ids.get(&(response.socket, origin))
            && let Some(link) = self.links.get_mut(&link_id)
        {
            link.push(response, WaitFor::EarlierResponses);
            self.send_ready_responses(link_id);
        } else {
            self.frontend.send(response);
        }
    }

    /// Sends the responses of a link that have nothing left to wait for.
    fn send_ready_responses(&mut self, link_id: SocketId) {
        let Some(link) = self.links.get_mut(&link_id) else {
            return;
        };
        while let Some(response) = link.pop_ready() {
            self.frontend.send(response);
        }
    }

    /// Returns the id of a client's link to a port of the game, and opens the link if needed.
    /// Returns `None` if the port belongs to a vehicle that is gone.
    fn find_or_open_link(&mut self, peer: Peer, origin: Origin) -> Option<SocketId> {
        if let Some(&link_id) = self.link_ids.get(&(peer.socket, origin)) {
            return Some(link_id);
        }
        let upstream = match origin {
            Origin::Ge => self.upstream.clone(),
            Origin::Vehicle(key) => {
                let vehicle = self.vehicles.values().find(|vehicle| vehicle.key == key)?;
                self.upstream.for_vehicle_port(vehicle.game_port)
            }
        };
        let (link_id, socket) = self.network.spawn_upstream_socket(upstream.connect());
        self.link_ids.insert((peer.socket, origin), link_id);
        self.links.insert(link_id, Link::new(socket, peer));
        Some(link_id)
    }

    /// Passes a frame from the game to the client of its link.
    fn forward_reply(&mut self, link_id: SocketId, received: ReceivedFrame) {
        let Some(link) = self.links.get_mut(&link_id) else {
            return;
        };
        let peer = link.peer;
        let mut frame = received.frame;
        let mut message = received.request.into_table();
        let mut response = link.take_response_for(&message);

        // An error without a payload means that the link itself has failed.
        if frame.payload.is_empty()
            && let Some(failure) = received.refusal
        {
            tracing::warn!("{failure}");
            response.replies = vec![failure.into()];
            self.frontend.send(response);
            self.close_client(peer.socket);
            return;
        }

        match self.replace_vehicle_ports(&mut message, peer) {
            Ok(has_changed) => {
                if has_changed {
                    message.keep_empty_maps();
                    frame.payload = msgpack::encode(&message, &response.dialect).into();
                }
            }
            Err(failure) => {
                response.request_id = message.get("_id").cloned();
                response.replies = vec![failure.into()];
                self.frontend.send(response);
                return;
            }
        }

        if ports::ends_all_vehicles(&message) {
            for vehicle in self.vehicles.values() {
                self.frontend.stop_listening(vehicle.key);
            }
            self.vehicles.clear();
        }
        if Quit::TYPE.is_reply(&message)
            && let Some(launcher) = &self.upstream.launcher
        {
            launcher.on_quit();
        }
        self.frontend.send_encoded(response, vec![(frame, message)]);
    }

    /// Replaces each of the game's vehicle ports in a reply by a port of the proxy. Returns whether
    /// the reply has changed, and fails if a port that the client has asked for cannot be opened.
    fn replace_vehicle_ports(&mut self, reply: &mut Table, peer: Peer) -> Result<bool, Failure> {
        let mut failure = None;
        let has_changed = ports::replace_ports(reply, |name, announced_port, announcement| {
            // The game says -1 for a port that is not open (vehicle/extensions/tech/techCore.lua).
            let Ok(game_port @ 1..) = u16::try_from(announced_port as i64) else {
                return Some(announced_port);
            };
            let key = self.register_vehicle(name, game_port);
            let proxy_port = match announcement {
                Announcement::Asked => {
                    match self
                        .frontend
                        .open_vehicle_port(key, name, peer, Instant::now())
                    {
                        Ok(port) => Some(port),
                        Err(cause) => {
                            failure = Some(cause);
                            None
                        }
                    }
                }
                Announcement::Listed => self.frontend.offer_vehicle_port(key, name),
            };
            proxy_port.map(f64::from)
        });
        match failure {
            Some(failure) => Err(failure),
            None => Ok(has_changed),
        }
    }

    /// Records a vehicle's port at the game, and returns the vehicle's key.
    fn register_vehicle(&mut self, name: &str, game_port: u16) -> VehicleKey {
        if let Some(vehicle) = self.vehicles.get_mut(name) {
            vehicle.game_port = game_port;
            return vehicle.key;
        }
        self.last_vehicle_key += 1;
        let key = VehicleKey(self.last_vehicle_key);
        self.vehicles
            .insert(name.to_owned(), ProxiedVehicle { key, game_port });
        key
    }

    /// Closes a client's socket and all its links.
    fn close_client(&mut self, client: SocketId) {
        self.frontend.close(client);
        for (_, link_id) in self
            .link_ids
            .extract_if(.., |(socket, _), _| *socket == client)
        {
            self.links.remove(&link_id);
        }
    }
}
