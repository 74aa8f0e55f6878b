//! The one task that owns the backend. It takes turns at running frames and at serving requests.

mod orders;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use tcom_protocol::{
    Aftermath, Backend, Call, Failure, Notice, NoticeKind, Origin, Outcome, Reply, catalogue,
    printable,
};

use crate::clock::Clock;
use crate::control::Order;
use crate::delays::Delays;
use crate::effects::{Deferred, Effects};
use crate::exchange::{Answer, Heard};
use crate::network::{Arrival, Network};
use crate::queue::{Job, Queue};
use crate::socket::SocketId;
use crate::vehicle_ports::Asker;
use crate::workshop::{Done, Workshop};
use crate::{ClockMode, Notices, OnQuit, Options};

/// How long frames, and then requests, may keep the sockets waiting.
const SLICE: Duration = Duration::from_millis(2);

pub struct Engine<'a> {
    options: &'a Options,
    network: &'a mut Network,
    backend: Box<dyn Backend>,
    /// That of the start, while another one answers.
    first_backend: Option<Box<dyn Backend>>,
    notices: Notices,
    queue: Queue,
    /// Each waits for the requests that came before it, as the queue marks them.
    orders: VecDeque<(u64, Order)>,
    clock: Clock,
    delays: Delays,
    workshop: Workshop,
    /// The answer to a `Step` whose frames are running. The game-engine ports wait for it.
    blocking: Option<(Answer, u32)>,
    /// Who sent the last `Step`.
    stepper: Option<SocketId>,
    /// Set when a frame has panicked, so that the wall clock does not repeat it without end.
    is_stalled: bool,
    is_over: bool,
}

impl<'a> Engine<'a> {
    pub fn new(
        options: &'a Options,
        network: &'a mut Network,
        mut backend: Box<dyn Backend>,
    ) -> Self {
        network.is_simulated = backend.simulation().is_some();
        network.clients.world_frame = network.is_simulated.then_some(0);
        Self {
            queue: Queue::new(options.clock == ClockMode::Stepped),
            clock: Clock::new(options.clock, options.speed, Instant::now()),
            delays: Delays::default(),
            workshop: Workshop::default(),
            blocking: None,
            stepper: None,
            is_stalled: false,
            is_over: false,
            first_backend: None,
            orders: VecDeque::new(),
            notices: network.notices.clone(),
            options,
            network,
            backend,
        }
    }

    pub async fn run(mut self) {
        while !self.is_over && self.network.exit_status.is_none() {
            let mut next = self.wait().await;
            self.queue.next_turn();
            while let Some(arrival) = next.take().or_else(|| self.network.try_next()) {
                match arrival {
                    Arrival::Client(job) => self.queue.push(job),
                    Arrival::Order(order) => self.take_order(order),
                    Arrival::Other(..) | Arrival::Exit => {}
                }
            }
            while let Some(done) = self.workshop.take_done() {
                self.deliver(done);
            }
            let until = self.run_frames() + SLICE;
            while self.network.exit_status.is_none()
                && self.serve_next()
                && self.observe_clock() <= until
            {}
            while let Some(answer) = self.delays.pop_due() {
                self.network.send(answer);
            }
            let Aftermath {
                removed_vehicles,
                quits,
            } = self.backend.take_aftermath();
            removed_vehicles
                .iter()
                .for_each(|vehicle| self.network.ports.close(*vehicle));
            self.carry_out(Deferred {
                closed_vehicles: removed_vehicles,
                quits,
                ..Deferred::default()
            });
        }
    }

    /// Lets the other tasks run, and returns when there is something to do.
    async fn wait(&mut self) -> Option<Arrival> {
        let now = self.observe_clock();
        let timers = [
            self.clock.next_frame_at(),
            self.delays.next_at(),
            self.backend.follow_wall_clock(now),
        ];
        let due_at = timers.into_iter().flatten().min();
        let has_job =
            (!self.holds_all() && self.queue.has_work(self.holds_ge())) || self.is_order_due();
        if due_at.is_some_and(|at| at <= now) || has_job {
            tokio::task::yield_now().await;
            return None;
        }
        let timer = async {
            match due_at {
                Some(at) => tokio::time::sleep_until(at.into()).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            arrival = self.network.next() => Some(arrival),
            () = self.workshop.wait() => None,
            () = timer => None,
        }
    }

    fn observe_clock(&mut self) -> Instant {
        let (mut pace, now) = (self.backend.pace(), Instant::now());
        pace.running &= !self.is_stalled;
        self.clock.observe(pace, now);
        now
    }

    /// Runs a slice of the frames that are due, and answers the `Step` that they complete. Tells
    /// when it ended.
    fn run_frames(&mut self) -> Instant {
        let mut now = self.observe_clock();
        let until = now + SLICE;
        while self.clock.take_frame() {
            if let Err(failure) = guard(&self.notices, "a frame", || self.backend.run_frame()) {
                self.blocking
                    .iter_mut()
                    .for_each(|(answer, _)| answer.replies = vec![failure.clone().into()]);
                self.clock.forgive(u64::MAX);
                self.is_stalled = true;
            }
            self.network
                .clients
                .world_frame
                .iter_mut()
                .for_each(|frames| *frames += 1);
            now = self.observe_clock();
            if now > until {
                break;
            }
        }
        for notice in self.backend.take_notices() {
            raise_late(
                &self.notices,
                notice,
                self.blocking.as_mut().map(|(answer, _)| answer),
            );
        }
        let has_left = |answer: &Answer| match &answer.outsider {
            Some(outsider) => outsider.is_closed(),
            None => self
                .network
                .clients
                .get(answer.socket)
                .is_none_or(|client| client.has_ended),
        };
        match self
            .blocking
            .take_if(|(answer, _)| !self.clock.is_stepping() || has_left(answer))
        {
            // An interrupted script must not keep the next one waiting.
            Some((mut answer, frames)) if self.clock.is_stepping() => {
                self.clock.forgive(frames.into());
                let failure = Failure::error(
                    "The step was cut short, because its client closed its end of the socket.",
                );
                answer.replies = vec![failure.into()];
                self.send(answer);
            }
            Some((answer, _)) => match self.backend.take_work() {
                None if self.workshop.is_idle() => self.send(answer),
                work => self
                    .workshop
                    .add(work.unwrap_or(Box::new(Outcome::default)), Some(answer)),
            },
            // Streams are rendered once for a whole step, and no faster than that can be done.
            None if !self.clock.is_stepping() && self.workshop.is_idle() => {
                self.backend
                    .take_work()
                    .into_iter()
                    .for_each(|work| self.workshop.add(work, None));
            }
            None => {}
        }
        now
    }

    fn deliver(
        &mut self,
        Done {
            outcome,
            mut answer,
        }: Done,
    ) {
        let Outcome {
            mut replies,
            notices,
        } = outcome.unwrap_or_else(|| Outcome {
            replies: vec![bug(&self.notices, "a rendering").into()],
            notices: Vec::new(),
        });
        answer
            .iter_mut()
            .for_each(|answer| answer.replies.append(&mut replies));
        notices
            .into_iter()
            .for_each(|notice| raise_late(&self.notices, notice, answer.as_mut()));
        answer.into_iter().for_each(|answer| self.send(answer));
    }

    /// Under a stepped clock no request overtakes a `Step`, or the rendering that it has caused.
    fn holds_all(&self) -> bool {
        self.options.clock == ClockMode::Stepped
            && (self.clock.is_stepping() || !self.workshop.is_idle())
    }

    fn holds_ge(&self) -> bool {
        self.blocking.is_some() || self.workshop.holds_answer()
    }

    /// False if nothing can be served now.
    fn serve_next(&mut self) -> bool {
        if self.is_order_due() {
            self.orders
                .pop_front()
                .into_iter()
                .for_each(|(_, order)| self.obey(order));
            return true;
        }
        let job = if self.holds_all() {
            None
        } else {
            self.queue.pop(self.holds_ge())
        };
        job.map(|job| self.serve(job)).is_some()
    }

    fn serve(
        &mut self,
        Job {
            socket,
            origin,
            received,
        }: Job,
    ) {
        let Some(mut received) = received else {
            return self.close(socket);
        };
        if let Some(simulation) = self.backend.simulation() {
            self.network.overview.time = simulation.time_s();
        }
        let Some(Heard {
            asker,
            answer,
            stub,
            injected,
        }) = self.network.hear(socket, origin, &received)
        else {
            return;
        };
        injected.iter().for_each(|request| self.inject(request));
        let (request, dialect) = (&received.request, answer.dialect);
        let refusal = received.refusal.take().or_else(|| dialect.refusal());
        let (mut replies, deferred) = match stub.or(refusal.map(|failure| vec![failure.into()])) {
            Some(replies) => (replies, Deferred::default()),
            None => self.call_backend(
                Call {
                    request,
                    origin,
                    socket: socket.0,
                    dialect: &dialect,
                },
                asker,
            ),
        };
        let outcome = || {
            replies
                .iter()
                .find_map(Reply::error_text)
                .map_or("ok".to_owned(), printable)
        };
        tracing::debug!(
            "socket {}: {}: {}",
            socket.0,
            printable(request.kind().unwrap_or("no type")),
            outcome()
        );

        if catalogue::is_unawaited(request) {
            self.notices.count_unseen(request, &replies);
            // Such a client would take the error for the reply to its next request.
            replies.retain(|_| !dialect.pairs_by_order);
        }
        self.answer(answer, replies, deferred);
    }

    fn answer(&mut self, mut answer: Answer, replies: Vec<Reply>, mut deferred: Deferred) {
        if deferred.frames > 0 {
            self.stepper = Some(answer.socket);
        }
        answer.replies = replies;
        answer.due_at = deferred
            .delay
            .map(|delay| self.delays.due_at(delay, Instant::now()));
        if deferred.frames > 0 && !answer.replies.is_empty() {
            self.blocking = Some((answer, deferred.frames));
        } else if let Some(work) = deferred.work.take() {
            self.workshop.add(work, Some(answer));
        } else {
            self.send(answer);
        }
        self.carry_out(deferred);
    }

    fn close(&mut self, socket: SocketId) {
        self.network.clients.close(socket);
        self.delays.forget(socket);
        // Paced frames that were not awaited would run on into the next client's scenario.
        if self.options.clock == ClockMode::Paced && self.stepper == Some(socket) {
            self.clock.forgive(u64::MAX);
        }
    }

    fn call_backend(&mut self, call: Call, asker: Asker) -> (Vec<Reply>, Deferred) {
        let Self {
            backend,
            notices,
            network: Network { clients, ports, .. },
            ..
        } = self;
        let mut effects = Effects {
            asker,
            notices,
            clients,
            ports,
            deferred: Deferred::default(),
        };
        let replies = guard(notices, call.request.kind().unwrap_or_default(), || {
            backend.handle(call, &mut effects)
        });
        (
            replies.unwrap_or_else(|failure| vec![failure.into()]),
            effects.deferred,
        )
    }

    fn send(&mut self, answer: Answer) {
        if let Some(answer) = self.delays.hold(answer) {
            self.network.send(answer);
        }
    }

    fn carry_out(
        &mut self,
        Deferred {
            closed_vehicles,
            frames,
            quits,
            ..
        }: Deferred,
    ) {
        closed_vehicles
            .into_iter()
            .for_each(|vehicle| self.network.clients.close_port(Origin::Vehicle(vehicle)));
        if frames > 0 {
            self.is_stalled = false;
            self.observe_clock();
            self.clock.owe(frames);
            self.run_frames();
        }
        if quits {
            self.network.clients.close_all();
            self.network.ports.close_all();
            self.backend.restart();
            self.clock = Clock::new(self.options.clock, self.options.speed, Instant::now());
            self.is_stalled = false;
            self.is_over = self.options.on_quit == OnQuit::Exit;
        }
    }
}

/// Turns a panic into an error and a notice, so that a bug costs one request and not the server.
fn guard<T>(notices: &Notices, what: &str, work: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| bug(notices, what))
}

fn bug(notices: &Notices, what: &str) -> Failure {
    let notice = Notice::new(
        NoticeKind::Internal,
        format!("a bug in beamng-mock ended {what}; please report it with the log"),
    );
    let failure = Failure::error(&notice.message);
    notices.count(notice);
    failure
}

/// For what comes up after a request was served. A refusal fails the answer that is awaited, or
/// else the run.
fn raise_late(notices: &Notices, notice: Notice, awaited: Option<&mut Answer>) {
    let unseen = Notice::new(
        NoticeKind::Unseen,
        format!("no client can know that {}", notice.message),
    );
    match (notices.raise(notice), awaited) {
        (Err(failure), Some(answer)) => answer.replies = vec![failure.into()],
        (Err(_), None) => notices.count(unseen),
        (Ok(()), _) => {}
    }
}
