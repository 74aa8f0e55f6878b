//! The clients' side of the server, whoever answers them: accepts sockets, and tells whose port each request is on.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use tcom_protocol::{Dialect, Frame, FrameCodec, Framing, Origin, Reply, Value, msgpack};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio_util::task::TaskTracker;

use crate::clients::{Client, Clients};
use crate::listener::Listener;
use crate::queue::Job;
use crate::shared_port::SharedPort;
use crate::socket::{Event, Events, Received, Socket, SocketId};
use crate::vehicle_ports::{Asker, VehiclePorts};
use crate::{BindError, Options};

/// How long the ack of the last `Quit` may take to leave.
const LAST_REPLY_WAIT: Duration = Duration::from_millis(500);

/// A frame, or the end of a socket.
pub enum Arrival {
    Client(Job),
    /// On a socket that is no client's: one that was dialled, or has been closed.
    Other(SocketId, Option<Received>),
}

/// Replies, and how to send them.
pub struct Answer {
    pub socket: SocketId,
    pub id: Option<Value>,
    pub dialect: Dialect,
    pub framing: Framing,
    pub due_at: Option<Instant>,
    pub replies: Vec<Reply>,
}

pub struct Network {
    pub clients: Clients,
    pub ports: VehiclePorts,
    listeners: Vec<Listener>,
    events: Events,
    inbox: UnboundedReceiver<Event>,
    socket_tasks: TaskTracker,
    sockets_so_far: u64,
}

impl Network {
    pub fn bind(options: &Options) -> Result<Self, BindError> {
        let (events, inbox) = mpsc::unbounded_channel();
        let open = |port: &u16| Listener::open((options.host, *port).into(), Origin::Ge, events.clone());
        Ok(Self {
            clients: Clients::new(options.protocol),
            ports: VehiclePorts::new(options, events.clone()),
            listeners: options.ports.iter().map(open).collect::<Result<_, _>>()?,
            socket_tasks: TaskTracker::new(),
            sockets_so_far: 0,
            events,
            inbox,
        })
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.listeners.iter().map(Listener::address).collect()
    }

    pub async fn finish(mut self) {
        self.listeners.clear();
        self.socket_tasks.close();
        let _ = tokio::time::timeout(LAST_REPLY_WAIT, self.socket_tasks.wait()).await;
    }

    pub async fn next(&mut self) -> Arrival {
        loop {
            if let Some(arrival) = self.inbox.recv().await.and_then(|event| self.admit(event)) {
                return arrival;
            }
        }
    }

    /// All that has arrived is to be taken before any of it is answered.
    pub fn try_next(&mut self) -> Option<Arrival> {
        while let Ok(event) = self.inbox.try_recv() {
            if let Some(arrival) = self.admit(event) {
                return Some(arrival);
            }
        }
        self.ports.shared.iter_mut().for_each(SharedPort::settle);
        None
    }

    pub fn spawn_socket(
        &mut self,
        stream: impl Future<Output = Result<TcpStream, String>> + Send + 'static,
        codec: FrameCodec,
    ) -> (SocketId, Socket) {
        self.sockets_so_far += 1;
        let id = SocketId(self.sockets_so_far);
        (id, Socket::spawn(id, stream, codec, self.events.clone(), &self.socket_tasks))
    }

    /// Takes up a request. Gives its sender and an answer without replies, unless its socket has been closed.
    pub fn hear(&mut self, socket: SocketId, origin: Origin, received: &Received) -> Option<(Asker, Answer)> {
        let &Client { peer, port, .. } = self.clients.get(socket)?;
        let dialect = self.clients.hear(socket, origin, self.ports.name(origin), received);
        let (id, framing) = (received.request.id().cloned(), received.frame.framing);
        Some((Asker { socket, peer, port }, Answer { socket, id, dialect, framing, due_at: None, replies: Vec::new() }))
    }

    pub fn send(&mut self, Answer { socket, id, dialect, framing, replies, .. }: Answer) {
        for message in replies.into_iter().map(|reply| reply.with_id(id.as_ref())) {
            self.clients.send(socket, Frame { framing, payload: msgpack::encode(&message, &dialect).into() }, &message);
        }
    }

    fn admit(&mut self, event: Event) -> Option<Arrival> {
        let (socket, mut received) = match event {
            // The port may have closed since.
            Event::Accepted { origin: Origin::Vehicle(vehicle), port, .. }
                if self.ports.listed(vehicle) != Some(port) =>
            {
                return None;
            }
            Event::Accepted { stream, peer, port, origin } => {
                let (id, socket) = self.spawn_socket(std::future::ready(Ok(stream)), FrameCodec::default());
                tracing::debug!("socket {}: from {peer} to port {port}", id.0);
                self.clients.insert(id, Client::new(socket, peer, port, origin));
                self.ports.shared.iter_mut().for_each(|shared| shared.opened(id, peer));
                self.ports.note_dialled(origin);
                return None;
            }
            Event::Received(socket, received) => (socket, Some(received)),
            Event::Ended(socket) => {
                self.ports.shared.iter_mut().for_each(|shared| shared.closed(socket));
                (socket, None)
            }
        };
        let Some(client) = self.clients.get_mut(socket) else { return Some(Arrival::Other(socket, received)) };
        client.has_ended |= received.is_none();
        if let (Some(shared), Some(Received { request, refusal: refusal @ None, .. })) =
            (&mut self.ports.shared, &mut received)
        {
            match shared.route(socket, request, Instant::now()) {
                Ok(origin) => client.origin = origin,
                Err(failure) => *refusal = Some(failure),
            }
            self.ports.note_dialled(client.origin);
        }
        Some(Arrival::Client(Job { socket, origin: client.origin, received }))
    }
}
