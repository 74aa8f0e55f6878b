//! Passes frames between clients and a game as they are. Only the announced vehicle ports change.

mod link;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, SinkExt, StreamExt};
use tcom_protocol::ports::{self, Announcement};
use tcom_protocol::{
    Dialect, Failure, Frame, FrameCodec, Framing, Origin, Reply, Request, Table, VehicleKey,
    catalogue, msgpack,
};
use tokio::net::TcpStream;
use tokio_util::codec::Framed;

use self::link::{Link, Wait};
use crate::OnQuit;
use crate::control::{ControlError, Order, Switch};
use crate::exchange::Heard;
use crate::intake::Received;
use crate::network::{Arrival, Network};
use crate::outbox::Outgoing;
use crate::queue::Job;
use crate::socket::{Event, SocketId};
use crate::vehicle_ports::Asker;

/// All clients wait for a request that a rule injects.
const INJECTION_PATIENCE: Duration = Duration::from_secs(5);
const OUTSIDE_PATIENCE: Duration = Duration::from_secs(60);

/// Where the game is.
#[derive(Debug, Clone)]
pub struct Upstream {
    /// A name or an address.
    pub host: String,
    /// Its game-engine port.
    pub port: u16,
    /// Starts it again after a `Quit`, if the proxy owns it.
    pub launcher: Option<Arc<dyn Launcher>>,
}

/// Owns the game's process.
pub trait Launcher: Debug + Send + Sync {
    /// Blocks until the game's port is open.
    fn ensure_running(&self) -> Result<(), String>;

    /// The game has acknowledged a `Quit`, and is about to exit.
    fn note_quit(&self);
}

pub struct Proxy<'a> {
    upstream: Upstream,
    network: &'a mut Network,
    links: BTreeMap<SocketId, Link>,
    /// On a shared port one client's socket can turn out to be for another port than its `Hello`
    /// went to.
    link_ids: BTreeMap<(SocketId, Origin), SocketId>,
    /// Each vehicle's key here, and its port at the game.
    vehicles: BTreeMap<String, (VehicleKey, u16)>,
    vehicles_so_far: u32,
}

impl<'a> Proxy<'a> {
    pub fn new(upstream: Upstream, network: &'a mut Network) -> Self {
        let (links, link_ids, vehicles) = Default::default();
        Self {
            upstream,
            network,
            links,
            link_ids,
            vehicles,
            vehicles_so_far: 0,
        }
    }

    pub async fn run(mut self, on_quit: OnQuit) {
        while self.network.exit_status.is_none() {
            let mut arrivals = vec![self.network.next().await];
            arrivals.extend(std::iter::from_fn(|| self.network.try_next()));
            for arrival in arrivals {
                match arrival {
                    _ if self.network.exit_status.is_some() => {}
                    Arrival::Exit => {}
                    Arrival::Order(order) => self.obey(order),
                    Arrival::Client(Job {
                        socket,
                        origin,
                        received: Some(request),
                    }) => self.pass_on(socket, origin, request).await,
                    Arrival::Client(Job { socket, .. }) => self.close(socket),
                    Arrival::Other(link, Some(reply)) => {
                        let has_quit = reply.request.kind() == Some("Quit");
                        self.pass_back(link, reply);
                        let ready = self
                            .links
                            .get_mut(&link)
                            .into_iter()
                            .flat_map(Link::take_ready);
                        ready.for_each(|answer| self.network.send(answer));
                        if has_quit && on_quit == OnQuit::Exit {
                            return self.network.clients.close_all();
                        }
                    }
                    Arrival::Other(link, None) => {
                        self.links
                            .get(&link)
                            .map(|link| link.asker.socket)
                            .into_iter()
                            .for_each(|client| self.close(client));
                    }
                }
            }
        }
    }

    fn obey(&mut self, order: Order) {
        match order {
            Order::Reset(Switch::To(_), done) => {
                let _ = done.send(Err(ControlError::Unsupported("a proxy cannot replay")));
            }
            Order::Reset(_, done) => {
                self.network.reset();
                (self.links, self.link_ids, self.vehicles) = Default::default();
                let _ = done.send(Ok(()));
            }
            Order::Overview(done) => drop(done.send(Ok(self.network.overview.clone()))),
            Order::Network(order, done) => drop(done.send(self.network.obey(order))),
            Order::Ask(request, done) => {
                let (asking, events) = (
                    self.ask(request, OUTSIDE_PATIENCE),
                    self.network.control.events.clone(),
                );
                tokio::spawn(async move {
                    match asking.await {
                        Ok(reply) => drop(events.send(Event::Order(Order::Answered(reply, done)))),
                        Err(cause) => drop(done.send(Err(ControlError::Unreachable(cause)))),
                    }
                });
            }
            Order::Answered(reply, done) => {
                self.network.overview.learn(None, &reply.0);
                let _ = done.send(Ok(vec![reply]));
            }
            Order::Change(change) | Order::Look(change) => drop(change(None)),
        }
    }

    /// One request of our own, on a socket of its own.
    fn ask(
        &self,
        Request(mut request): Request,
        patience: Duration,
    ) -> impl Future<Output = Result<Reply, String>> + use<> {
        let stream = self.dial(Origin::Ge);
        request.set("_id", 0);
        let asking = async move {
            let mut frames = Framed::new(stream.ok_or("")?.await?, FrameCodec::for_replies());
            let payload = msgpack::encode(&request, &Dialect::plain()).into();
            frames
                .send(Frame {
                    framing: Framing::Binary,
                    payload,
                })
                .await
                .map_err(|error| error.to_string())?;
            if catalogue::is_unawaited(&Request(request)) {
                return Ok(Reply(Table::default()));
            }
            let frame = frames
                .next()
                .await
                .ok_or("The game has closed the connection.")?;
            msgpack::decode_reply(&frame.map_err(|error| error.to_string())?.payload)
                .map(Reply)
                .map_err(|why| why.to_string())
        };
        let silence = move |_| {
            Err(format!(
                "The game has not answered in {} s.",
                patience.as_secs()
            ))
        };
        tokio::time::timeout(patience, asking).map(move |outcome| outcome.unwrap_or_else(silence))
    }

    async fn inject(&mut self, request: Request) {
        let outcome = self.ask(request, INJECTION_PATIENCE).await;
        if let Some(cause) =
            outcome.map_or_else(Some, |reply| reply.error_text().map(str::to_owned))
        {
            self.network.count_failed_injection(cause);
        }
    }

    async fn pass_on(&mut self, socket: SocketId, origin: Origin, received: Received) {
        let Some(Heard {
            asker,
            mut answer,
            stub,
            injected,
        }) = self.network.hear(socket, origin, &received)
        else {
            return;
        };
        for request in injected {
            self.inject(request).await;
        }
        // What is not MessagePack is for the game to judge.
        let is_for_game = received.request.0.is_empty() && !received.frame.payload.is_empty();
        if let Some(replies) = stub.or(received
            .refusal
            .filter(|_| !is_for_game)
            .map(|failure| vec![failure.into()]))
        {
            answer.replies = replies;
            return match self
                .link_ids
                .get(&(socket, origin))
                .and_then(|id| self.links.get_mut(id))
            {
                Some(link) => link
                    .enqueue(answer, Wait::Turn)
                    .for_each(|ready| self.network.send(ready)),
                None => self.network.send(answer),
            };
        }
        let link = match self
            .link_ids
            .get(&(socket, origin))
            .and_then(|id| self.links.get_mut(id))
        {
            Some(link) => link,
            None => {
                let Some(stream) = self.dial(origin) else {
                    return self.close(socket);
                };
                let (id, to_game) = self.network.dial(stream);
                self.link_ids.insert((socket, origin), id);
                self.links.entry(id).or_insert(Link::new(to_game, asker))
            }
        };
        let has_overflowed = link.socket.send(Outgoing::Frame(received.frame)).is_err();
        let wait = match catalogue::lookup(&received.request) {
            Some(row) if row.reply_kinds(&answer.dialect).next().is_none() => Wait::Turn,
            Some(row) if row.may_go_unanswered() => Wait::Chance,
            _ => Wait::Reply,
        };
        link.enqueue(answer, wait)
            .for_each(|ready| self.network.send(ready));
        if has_overflowed {
            self.close(socket);
        }
        // A replacement may fail, so only a despawn frees the port here.
        if let Some(name) = ports::removed_vehicle(&received.request.0)
            .filter(|_| received.request.kind() == Some("DespawnVehicle"))
        {
            self.vehicles
                .remove(name)
                .into_iter()
                .for_each(|(key, _)| self.network.ports.close(key));
        }
    }

    fn dial(
        &self,
        origin: Origin,
    ) -> Option<impl Future<Output = Result<TcpStream, String>> + use<>> {
        let Upstream {
            host,
            port,
            launcher,
        } = self.upstream.clone();
        let (port, launcher) = match origin {
            Origin::Ge => (port, launcher),
            Origin::Vehicle(wanted) => (
                self.vehicles.values().find(|(key, _)| *key == wanted)?.1,
                None,
            ),
        };
        Some(async move {
            if let Some(launcher) = launcher {
                tokio::task::spawn_blocking(move || launcher.ensure_running())
                    .await
                    .map_err(|error| error.to_string())??;
            }
            let stream = TcpStream::connect((host.as_str(), port)).await;
            let remedy = "Start the game with -tcom, and give its -tport in --to.";
            stream.map_err(|error| {
                format!("The proxy cannot reach the game at {host}:{port}: {error}. {remedy}")
            })
        })
    }

    fn pass_back(
        &mut self,
        link: SocketId,
        Received {
            mut frame,
            request,
            refusal,
            ..
        }: Received,
    ) {
        let Some(link) = self.links.get_mut(&link) else {
            return;
        };
        let (asker, mut answer) = (link.asker, link.answer_for(&request.0));
        if let Some(failure) = refusal.filter(|_| frame.payload.is_empty()) {
            tracing::warn!("{failure}");
            answer.replies = vec![failure.into()];
            self.network.send(answer);
            return self.close(asker.socket);
        }
        let mut reply = request.0;
        match self.announce_own_ports(&mut reply, asker) {
            Ok(true) => {
                frame = Frame {
                    payload: msgpack::encode(&reply, &answer.dialect).into(),
                    ..frame
                }
            }
            Ok(false) => {}
            Err(failure) => {
                (answer.id, answer.replies) = (reply.get("_id").cloned(), vec![failure.into()]);
                return self.network.send(answer);
            }
        }
        if ports::ends_all_vehicles(&reply) {
            std::mem::take(&mut self.vehicles)
                .into_values()
                .for_each(|(key, _)| self.network.ports.close(key));
        }
        if reply["type"].as_text() == Some("Quit") {
            self.upstream
                .launcher
                .iter()
                .for_each(|launcher| launcher.note_quit());
        }
        self.network.send_encoded(answer, vec![(frame, reply)]);
    }

    /// Whether the reply has changed.
    fn announce_own_ports(&mut self, reply: &mut Table, asker: Asker) -> Result<bool, Failure> {
        let mut failure = None;
        let has_changed = ports::replace_ports(reply, |name, port, announcement| {
            // The game says -1 for a port that is not open.
            let Some(games_port) = u16::try_from(port as i64).ok().filter(|port| *port > 0) else {
                return Some(port);
            };
            self.vehicles_so_far += u32::from(!self.vehicles.contains_key(name));
            let (key, at_game) = self
                .vehicles
                .entry(name.to_owned())
                .or_insert((VehicleKey(self.vehicles_so_far), 0));
            *at_game = games_port;
            let own = match announcement {
                Announcement::Asked => self
                    .network
                    .ports
                    .open(*key, name, asker)
                    .map_err(|why| failure = Some(why))
                    .ok(),
                Announcement::Listed => self.network.ports.offer(*key, name),
            };
            own.map(f64::from)
        });
        failure.map_or(Ok(has_changed), Err)
    }

    fn close(&mut self, client: SocketId) {
        self.network.clients.close(client);
        self.link_ids
            .extract_if(.., |(own, _), _| *own == client)
            .for_each(|(_, link)| drop(self.links.remove(&link)));
    }
}
