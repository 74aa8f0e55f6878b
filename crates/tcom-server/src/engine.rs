//! The one task that owns the backend. It takes turns at running frames and at serving requests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use tcom_protocol::{
    Backend, Call, Dialect, Failure, Framing, Notice, NoticeKind, Origin, Reply, Value, catalogue, printable,
};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::task::TaskTracker;

use crate::clients::{Client, Clients};
use crate::clock::Clock;
use crate::effects::{Deferred, Effects};
use crate::queue::{Job, Queue};
use crate::shared_port::SharedPort;
use crate::socket::{Event, Events, Received, Socket, SocketId};
use crate::vehicle_ports::{Asker, VehiclePorts};
use crate::{ClockMode, Notices, OnQuit, Options};

/// How long frames, and then requests, may keep the sockets waiting.
const SLICE: Duration = Duration::from_millis(2);
/// How long the ack of the last `Quit` may take to leave.
const LAST_REPLY_WAIT: Duration = Duration::from_millis(500);

pub struct Engine {
    options: Options,
    backend: Box<dyn Backend>,
    notices: Notices,
    events: Events,
    inbox: UnboundedReceiver<Event>,
    socket_tasks: TaskTracker,
    sockets_so_far: u64,
    clients: Clients,
    ports: VehiclePorts,
    queue: Queue,
    clock: Clock,
    /// The answer to a `Step` whose frames are running. The game-engine ports wait for it.
    blocking: Option<(Answer, u32)>,
    /// Who sent the last `Step`.
    stepper: Option<SocketId>,
    /// Set when a frame has panicked, so that the wall clock does not repeat it without end.
    is_stalled: bool,
    is_over: bool,
}

/// Replies, and how to send them.
struct Answer {
    socket: SocketId,
    id: Option<Value>,
    dialect: Dialect,
    framing: Framing,
    replies: Vec<Reply>,
}

impl Engine {
    pub fn new(
        options: Options,
        backend: Box<dyn Backend>,
        notices: Notices,
        events: Events,
        inbox: UnboundedReceiver<Event>,
    ) -> Self {
        Self {
            socket_tasks: TaskTracker::new(),
            sockets_so_far: 0,
            clients: Clients::new(options.protocol),
            ports: VehiclePorts::new(&options, events.clone()),
            queue: Queue::new(options.clock == ClockMode::Stepped),
            clock: Clock::new(options.clock, options.speed, Instant::now()),
            blocking: None,
            stepper: None,
            is_stalled: false,
            is_over: false,
            options,
            backend,
            notices,
            events,
            inbox,
        }
    }

    pub async fn run(&mut self) {
        while !self.is_over {
            self.wait().await;
            self.queue.next_turn();
            while let Ok(event) = self.inbox.try_recv() {
                self.admit(event);
            }
            self.ports.shared.iter_mut().for_each(SharedPort::settle);
            self.run_frames();
            let until = Instant::now() + SLICE;
            while let Some(job) = self.next_job() {
                self.serve(job);
                if self.observe_clock() > until {
                    break;
                }
            }
        }
    }

    pub async fn finish(self) {
        self.socket_tasks.close();
        let _ = tokio::time::timeout(LAST_REPLY_WAIT, self.socket_tasks.wait()).await;
    }

    /// Lets the other tasks run, and returns when there is something to do.
    async fn wait(&mut self) {
        let now = self.observe_clock();
        let next_frame_at = self.clock.next_frame_at();
        if next_frame_at.is_some_and(|at| at <= now) || self.queue.has_work(self.blocking.is_some()) {
            return tokio::task::yield_now().await;
        }
        let event = match next_frame_at {
            Some(at) => tokio::time::timeout_at(at.into(), self.inbox.recv()).await.unwrap_or_default(),
            None => self.inbox.recv().await,
        };
        event.into_iter().for_each(|event| self.admit(event));
    }

    fn admit(&mut self, event: Event) {
        match event {
            // The port may have closed since.
            Event::Accepted { origin: Origin::Vehicle(vehicle), port, .. }
                if self.ports.listed(vehicle) != Some(port) => {}
            Event::Accepted { stream, peer, port, origin } => {
                self.sockets_so_far += 1;
                let id = SocketId(self.sockets_so_far);
                tracing::debug!("socket {}: from {peer} to port {port}", id.0);
                let socket = Socket::spawn(id, stream, self.events.clone(), &self.socket_tasks);
                self.clients.insert(id, Client::new(socket, peer, port, origin));
                self.ports.shared.iter_mut().for_each(|shared| shared.opened(id, peer));
                self.ports.note_dialled(origin);
            }
            Event::Received(socket, mut received) => {
                let Some(client) = self.clients.get_mut(socket) else { return };
                if let (Some(shared), None) = (&mut self.ports.shared, &received.refusal) {
                    match shared.route(socket, &received.request, Instant::now()) {
                        Ok(origin) => client.origin = origin,
                        Err(failure) => received.refusal = Some(failure),
                    }
                }
                self.ports.note_dialled(client.origin);
                self.queue.push(Job { socket, origin: client.origin, received: Some(received) });
            }
            Event::Ended(socket) => {
                self.ports.shared.iter_mut().for_each(|shared| shared.closed(socket));
                let Some(client) = self.clients.get_mut(socket) else { return };
                client.has_ended = true;
                self.queue.push(Job { socket, origin: client.origin, received: None });
            }
        }
    }

    fn observe_clock(&mut self) -> Instant {
        let (mut pace, now) = (self.backend.pace(), Instant::now());
        pace.running &= !self.is_stalled;
        self.clock.observe(pace, now);
        now
    }

    /// Runs a slice of the frames that are due, and answers the `Step` that they complete.
    fn run_frames(&mut self) {
        let until = self.observe_clock() + SLICE;
        while self.clock.take_frame() {
            if let Err(failure) = guard(&self.notices, "a frame", || self.backend.run_frame()) {
                self.blocking.iter_mut().for_each(|(answer, _)| answer.replies = vec![failure.clone().into()]);
                self.clock.forgive(u64::MAX);
                self.is_stalled = true;
            }
            if self.observe_clock() > until {
                break;
            }
        }
        let has_left = |socket| self.clients.get(socket).is_none_or(|client| client.has_ended);
        match self.blocking.take_if(|(answer, _)| !self.clock.is_stepping() || has_left(answer.socket)) {
            // An interrupted script must not keep the next one waiting.
            Some((answer, frames)) if self.clock.is_stepping() => {
                self.clock.forgive(frames.into());
                let failure =
                    Failure::error("The step was cut short, because its client closed its end of the socket.");
                self.send(Answer { replies: vec![failure.into()], ..answer });
            }
            Some((answer, _)) => self.send(answer),
            None => {}
        }
    }

    fn next_job(&mut self) -> Option<Job> {
        let holds_all = self.options.clock == ClockMode::Stepped && self.clock.is_stepping();
        if holds_all { None } else { self.queue.pop(self.blocking.is_some()) }
    }

    fn serve(&mut self, Job { socket, origin, received }: Job) {
        let Some(Received { framing, request, refusal, .. }) = received else { return self.close(socket) };
        let Some(&Client { peer, port, .. }) = self.clients.get(socket) else { return };
        let dialect = self.clients.hear(socket, origin, &request, framing);
        let (mut replies, deferred) = match refusal.or_else(|| dialect.refusal()) {
            Some(failure) => (vec![failure.into()], Deferred::default()),
            None => {
                self.call_backend(Call { request: &request, origin, dialect: &dialect }, Asker { socket, peer, port })
            }
        };
        let outcome = || replies.iter().find_map(Reply::error_text).map_or("ok".to_owned(), printable);
        tracing::debug!("socket {}: {}: {}", socket.0, printable(request.kind().unwrap_or("no type")), outcome());

        if catalogue::is_unawaited(&request) {
            self.notices.count_unseen(&request, &replies);
            // Such a client would take the error for the reply to its next request.
            replies.retain(|_| !dialect.pairs_by_order);
        }
        if deferred.frames > 0 {
            self.stepper = Some(socket);
        }
        let answer = Answer { socket, id: request.id().cloned(), dialect, framing, replies };
        if deferred.frames > 0 && !answer.replies.is_empty() {
            self.blocking = Some((answer, deferred.frames));
        } else {
            self.send(answer);
        }
        self.carry_out(deferred);
    }

    fn close(&mut self, socket: SocketId) {
        self.clients.close(socket);
        // Paced frames that were not awaited would run on into the next client's scenario.
        if self.options.clock == ClockMode::Paced && self.stepper == Some(socket) {
            self.clock.forgive(u64::MAX);
        }
    }

    fn call_backend(&mut self, call: Call, asker: Asker) -> (Vec<Reply>, Deferred) {
        let Self { backend, notices, clients, ports, .. } = self;
        let mut effects = Effects { asker, notices, clients, ports, deferred: Deferred::default() };
        let replies = guard(notices, call.request.kind().unwrap_or_default(), || backend.handle(call, &mut effects));
        (replies.unwrap_or_else(|failure| vec![failure.into()]), effects.deferred)
    }

    fn send(&mut self, Answer { socket, id, dialect, framing, replies }: Answer) {
        replies.into_iter().for_each(|reply| self.clients.send(socket, &reply.with_id(id.as_ref()), &dialect, framing));
    }

    fn carry_out(&mut self, Deferred { closed_vehicles, frames, quits }: Deferred) {
        closed_vehicles.into_iter().for_each(|vehicle| self.clients.close_port(Origin::Vehicle(vehicle)));
        if frames > 0 {
            self.is_stalled = false;
            self.observe_clock();
            self.clock.owe(frames);
            self.run_frames();
        }
        if quits {
            self.clients.close_all();
            self.ports.close_all();
            self.backend.restart();
            self.clock = Clock::new(self.options.clock, self.options.speed, Instant::now());
            self.is_stalled = false;
            self.is_over = self.options.on_quit == OnQuit::Exit;
        }
    }
}

/// Turns a panic into an error and a notice, so that a bug costs one request and not the server.
fn guard<T>(notices: &Notices, what: &str, work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        let notice = Notice::new(NoticeKind::Internal, format!("a bug in beamng-mock ended {what}; its log has more"));
        let failure = Failure::error(&notice.message);
        notices.count(notice);
        failure
    })
}
