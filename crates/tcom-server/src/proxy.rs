//! Passes frames between clients and a game as they are. Only the announced vehicle ports change.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use tcom_protocol::ports::{self, Announcement};
use tcom_protocol::{Failure, Frame, FrameCodec, Origin, Table, VehicleKey, msgpack};
use tokio::net::TcpStream;

use crate::OnQuit;
use crate::network::{Answer, Arrival, Network};
use crate::queue::Job;
use crate::socket::{Received, Socket, SocketId};
use crate::vehicle_ports::Asker;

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

/// One socket to the game, for one client's.
struct Link {
    socket: Socket,
    asker: Asker,
    /// How to answer the latest request.
    answer: Answer,
}

pub struct Proxy<'a> {
    upstream: Upstream,
    network: &'a mut Network,
    links: BTreeMap<SocketId, Link>,
    /// On a shared port one client's socket can turn out to be for another port than its `Hello` went to.
    link_ids: BTreeMap<(SocketId, Origin), SocketId>,
    /// Each vehicle's key here, and its port at the game.
    vehicles: BTreeMap<String, (VehicleKey, u16)>,
    vehicles_so_far: u32,
}

impl<'a> Proxy<'a> {
    pub fn new(upstream: Upstream, network: &'a mut Network) -> Self {
        let (links, link_ids, vehicles) = Default::default();
        Self { upstream, network, links, link_ids, vehicles, vehicles_so_far: 0 }
    }

    pub async fn run(mut self, on_quit: OnQuit) {
        loop {
            let mut arrivals = vec![self.network.next().await];
            arrivals.extend(std::iter::from_fn(|| self.network.try_next()));
            for arrival in arrivals {
                match arrival {
                    Arrival::Client(Job { socket, origin, received: Some(request) }) => {
                        self.pass_on(socket, origin, request)
                    }
                    Arrival::Client(Job { socket, .. }) => self.close(socket),
                    Arrival::Other(link, Some(reply)) => {
                        let has_quit = reply.request.kind() == Some("Quit");
                        self.pass_back(link, reply);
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

    fn pass_on(&mut self, socket: SocketId, origin: Origin, received: Received) {
        let Some((asker, answer)) = self.network.hear(socket, origin, &received) else { return };
        // What is not MessagePack is for the game to judge.
        let is_for_game = received.request.0.is_empty() && !received.frame.payload.is_empty();
        if let Some(failure) = received.refusal.filter(|_| !is_for_game) {
            return self.network.send(Answer { replies: vec![failure.into()], ..answer });
        }
        let link = match self.link_ids.get(&(socket, origin)).and_then(|id| self.links.get_mut(id)) {
            Some(link) => {
                link.answer = answer;
                link
            }
            None => {
                let Some(stream) = self.dial(origin) else { return self.close(socket) };
                let (id, to_game) = self.network.spawn_socket(stream, FrameCodec::for_replies());
                self.link_ids.insert((socket, origin), id);
                self.links.entry(id).or_insert(Link { socket: to_game, asker, answer })
            }
        };
        if link.socket.send(received.frame).is_err() {
            self.close(socket);
        }
        // A replacement may fail, so only a despawn frees the port here.
        if let Some(name) =
            ports::removed_vehicle(&received.request.0).filter(|_| received.request.kind() == Some("DespawnVehicle"))
        {
            self.vehicles.remove(name).into_iter().for_each(|(key, _)| self.network.ports.close(key));
        }
    }

    fn dial(&self, origin: Origin) -> Option<impl Future<Output = Result<TcpStream, String>> + use<>> {
        let Upstream { host, port, launcher } = self.upstream.clone();
        let (port, launcher) = match origin {
            Origin::Ge => (port, launcher),
            Origin::Vehicle(wanted) => (self.vehicles.values().find(|(key, _)| *key == wanted)?.1, None),
        };
        Some(async move {
            if let Some(launcher) = launcher {
                tokio::task::spawn_blocking(move || launcher.ensure_running())
                    .await
                    .map_err(|error| error.to_string())??;
            }
            let stream = TcpStream::connect((host.as_str(), port)).await;
            stream.map_err(|error| format!("The proxy cannot reach the game at {host}:{port}: {error}."))
        })
    }

    fn pass_back(&mut self, link: SocketId, Received { mut frame, request, refusal, .. }: Received) {
        let Some(Link { asker, answer, .. }) = self.links.get(&link) else { return };
        let (asker, mut answer) = (*asker, Answer { id: answer.id.clone(), replies: Vec::new(), ..*answer });
        if let Some(failure) = refusal.filter(|_| frame.payload.is_empty()) {
            tracing::warn!("{failure}");
            self.network.send(Answer { replies: vec![failure.into()], ..answer });
            return self.close(asker.socket);
        }
        let mut reply = request.0;
        match self.announce_own_ports(&mut reply, asker) {
            Ok(true) => frame = Frame { payload: msgpack::encode(&reply, &answer.dialect).into(), ..frame },
            Ok(false) => {}
            Err(failure) => {
                answer.id = reply.get("_id").cloned();
                return self.network.send(Answer { replies: vec![failure.into()], ..answer });
            }
        }
        self.network.clients.send(asker.socket, frame, &reply);
        if ports::ends_all_vehicles(&reply) {
            std::mem::take(&mut self.vehicles).into_values().for_each(|(key, _)| self.network.ports.close(key));
        }
        if reply["type"].as_text() == Some("Quit") {
            self.upstream.launcher.iter().for_each(|launcher| launcher.note_quit());
        }
    }

    /// Whether the reply has changed.
    fn announce_own_ports(&mut self, reply: &mut Table, asker: Asker) -> Result<bool, Failure> {
        let mut failure = None;
        let has_changed = ports::replace_ports(reply, |name, port, announcement| {
            // The game says -1 for a port that is not open.
            let Some(games_port) = u16::try_from(port as i64).ok().filter(|port| *port > 0) else { return Some(port) };
            self.vehicles_so_far += u32::from(!self.vehicles.contains_key(name));
            let (key, at_game) = self.vehicles.entry(name.to_owned()).or_insert((VehicleKey(self.vehicles_so_far), 0));
            *at_game = games_port;
            let own = match announcement {
                Announcement::Asked => {
                    self.network.ports.open(*key, name, asker).map_err(|why| failure = Some(why)).ok()
                }
                Announcement::Listed => self.network.ports.offer(*key, name),
            };
            own.map(f64::from)
        });
        failure.map_or(Ok(has_changed), Err)
    }

    fn close(&mut self, client: SocketId) {
        self.network.clients.close(client);
        self.link_ids.extract_if(.., |(own, _), _| *own == client).for_each(|(_, link)| drop(self.links.remove(&link)));
    }
}
