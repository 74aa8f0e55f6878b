//! Drives an [`Engine`] as the tokio layer does, but with a clock that the test moves.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use backend_api::{Job, Origin, VehicleKey};
use server_core::{
    ClockMode, Engine, Event, Frontend, ListenError, Listeners, Notices, Options, Outgoing, Output,
    ReceivedFrame, RulesHandle, SocketId,
};
use tcom_protocol::{Dialect, Frame, Framing, Request, Table, error_text, msgpack, table};

use crate::fake_backend::{FakeBackend, key_of};

/// The first port that the fake system hands out by itself.
pub const FIRST_FREE_PORT: u16 = 40_000;
/// A port that another program holds.
pub const TAKEN_PORT: u16 = 30_001;

#[derive(Default)]
struct FakeListeners(BTreeMap<VehicleKey, u16>);

impl Listeners for FakeListeners {
    fn listen(&mut self, vehicle: VehicleKey, port: u16) -> Result<u16, ListenError> {
        let port = if port == 0 {
            FIRST_FREE_PORT + self.0.len() as u16
        } else {
            port
        };
        if port == TAKEN_PORT || self.0.values().any(|open| *open == port) {
            return Err(ListenError {
                is_in_use: true,
                text: "in use".to_owned(),
            });
        }
        self.0.insert(vehicle, port);
        Ok(port)
    }

    fn close(&mut self, vehicle: VehicleKey) {
        self.0.remove(&vehicle);
    }
}

pub struct Rig {
    engine: Engine<'static>,
    now: Instant,
    socket_count: u64,
    /// The time that each frame or request takes to compute.
    pub work_time: Duration,
    /// The job that the engine has handed out, which runs only in [`Self::finish_job`].
    job: Option<Job>,
    /// The engine's outputs as text, such as `1 Step@0` for a reply on socket 1 at frame 0.
    log: Vec<String>,
    pub notices: Notices,
    pub rules: RulesHandle,
}

impl Rig {
    pub fn new(clock: ClockMode, backend: FakeBackend) -> Self {
        Self::with(
            Options {
                clock,
                ..Options::stepped()
            },
            backend,
            Notices::default(),
        )
    }

    pub fn with(options: Options, backend: FakeBackend, notices: Notices) -> Self {
        let rules = RulesHandle::default();
        let listeners = Box::<FakeListeners>::default();
        let frontend = Frontend::new(&options, rules.clone(), notices.clone(), listeners);
        let now = Instant::now();
        let mut engine = Engine::new(options, frontend, Box::new(backend), now);
        engine.start();
        Self {
            engine,
            now,
            socket_count: 0,
            work_time: Duration::ZERO,
            job: None,
            log: Vec::new(),
            notices,
            rules,
        }
    }

    pub fn event(&mut self, event: Event) {
        self.engine.handle_event(event, self.now);
        self.take_outputs();
    }

    /// Connects to the game engine, or to the port of the named vehicle.
    pub fn connect(&mut self, vehicle: Option<&str>) -> SocketId {
        self.socket_count += 1;
        let socket = SocketId(self.socket_count);
        let origin = vehicle.map_or(Origin::Ge, |name| Origin::Vehicle(key_of(name)));
        self.event(Event::Connected {
            socket,
            ip: Ipv4Addr::LOCALHOST.into(),
            port: 1,
            origin,
        });
        socket
    }

    /// Lets a request arrive. The engine serves it in [`Self::run`].
    pub fn send(&mut self, socket: SocketId, name: &'static str, fields: Table) {
        let mut message = table! { "type" => name };
        message.append(fields);
        let frame = Frame {
            framing: Framing::Binary,
            payload: msgpack::encode(&message, &Dialect::plain()).into(),
        };
        let received = ReceivedFrame {
            frame,
            request: Request::new(message),
            refusal: None,
            permits: None,
        };
        self.event(Event::Received(socket, received));
    }

    /// Sends a request, and returns the outputs that come without waiting.
    pub fn ask(&mut self, socket: SocketId, name: &'static str, fields: Table) -> Vec<String> {
        self.send(socket, name, fields);
        self.run(0)
    }

    /// Runs one turn of the engine, and returns the outputs.
    pub fn turn(&mut self) -> Vec<String> {
        self.run_turn();
        std::mem::take(&mut self.log)
    }

    /// Lets time pass, wakes the engine whenever it has asked for that, and returns the outputs.
    pub fn run(&mut self, span_ms: u64) -> Vec<String> {
        let end = self.now + Duration::from_millis(span_ms);
        self.run_turn();
        while let Some(deadline) = self.engine.poll_timeout(self.now)
            && deadline <= end.max(self.now)
        {
            if deadline > self.now {
                // A real timer fires a little late too, so that a rounded deadline has passed.
                self.now = deadline + Duration::from_nanos(10);
            }
            self.run_turn();
        }
        self.now = self.now.max(end);
        std::mem::take(&mut self.log)
    }

    /// Whether the engine would sleep until the next event.
    pub fn is_idle(&mut self) -> bool {
        self.engine.poll_timeout(self.now).is_none()
    }

    pub fn finish_job(&mut self) {
        let job = self.job.take().expect("a job has been started");
        self.event(Event::JobDone(Some(job())));
    }

    /// The messages of the notices so far.
    pub fn notice_texts(&self) -> Vec<String> {
        let counts = self.notices.report_since_reset().counts;
        counts
            .into_iter()
            .map(|(notice, _)| notice.message)
            .collect()
    }

    fn run_turn(&mut self) {
        while self.engine.work(self.now) {
            self.now += self.work_time;
            self.take_outputs();
        }
        self.take_outputs();
    }

    fn take_outputs(&mut self) {
        while let Some(output) = self.engine.poll_output() {
            self.log.push(match output {
                Output::Send(socket, Outgoing::Frame(frame)) => {
                    format!("{} {}", socket.0, describe(&frame.payload))
                }
                Output::Send(socket, Outgoing::Faulty(delivery)) => {
                    let reply = delivery.bytes.get(4..).map(describe).unwrap_or_default();
                    format!("{} by rule after {:?}: {reply}", socket.0, delivery.delay)
                }
                Output::Close(socket) => format!("close {}", socket.0),
                Output::AbortAll => "abort".to_owned(),
                Output::StartJob(job) => {
                    assert!(self.job.replace(job).is_none(), "two jobs run at once");
                    "job".to_owned()
                }
                Output::Exit(status) => format!("exit {status:?}"),
            });
        }
    }
}

fn describe(payload: &[u8]) -> String {
    describe_reply(&msgpack::decode(payload).unwrap())
}

/// Writes a reply as its error, or as its type, its frame and any port.
pub fn describe_reply(reply: &Table) -> String {
    if let Some(error) = error_text(reply) {
        return format!("error: {error}");
    }
    let name = reply["type"].as_text().unwrap();
    let frames = reply["frames"]
        .as_number()
        .map(|frames| format!("@{frames}"))
        .unwrap_or_default();
    let port = reply["result"]
        .as_number()
        .map(|port| format!(" port {port}"))
        .unwrap_or_default();
    format!("{name}{frames}{port}")
}

/// The fields of a `Step`.
pub fn step(count: u32, is_awaited: bool) -> Table {
    table! { "count" => count, "ack" => is_awaited }
}

/// The outputs of an engine that has done nothing.
pub const NOTHING: [&str; 0] = [];
