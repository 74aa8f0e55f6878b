//! Loads captures into a store, and builds the index of each run.

use std::io;

use backend_api::Matching;
use tcom_capture::{
    Capture, CaptureError, Comparison, Exchange, ExchangeStore, Exchanges, Progress,
};
use tcom_protocol::Value;
use tcom_protocol::messages::{
    Control, DespawnVehicle, Hello, LoadScenario, MessageType, Pause, Purpose, Recover,
    RestartScenario, Resume, SpawnVehicle, StepWithAck, StepWithoutAck, StopScenario, Teleport,
};

use crate::handshake::HandshakeReplies;
use crate::index::{Checksum, GroupKey, IndexEntry, Run, is_step};

/// The setters after which a vehicle's sensors read differently, although no frame has run.
const VEHICLE_CHANGING_SETTERS: [MessageType; 7] = [
    LoadScenario::TYPE,
    RestartScenario::TYPE,
    StopScenario::TYPE,
    SpawnVehicle::TYPE,
    DespawnVehicle::TYPE,
    Teleport::TYPE,
    Recover::TYPE,
];
/// The setters that change no reply before the next frame.
const NEXT_FRAME_SETTERS: [MessageType; 3] = [Control::TYPE, Pause::TYPE, Resume::TYPE];

/// Captures, ready to be replayed one after the other.
pub struct Recording {
    /// The exchanges themselves. Those of a large recording are in a temporary file.
    pub(crate) store: ExchangeStore,
    /// The runs of all captures, in order.
    pub(crate) runs: Vec<Run>,
    pub(crate) handshake: HandshakeReplies,
    pub(crate) matching: Matching,
    /// Decides whether a live request equals a recorded one.
    pub(crate) comparison: Comparison,
    /// Whether any capture holds the contents of shared memory.
    pub(crate) has_shared_memory: bool,
}

impl Recording {
    /// Reads the captures through, so that an error in them shows at start-up.
    pub fn load(
        captures: &[Capture],
        matching: Matching,
        comparison: Comparison,
        progress: &Progress,
    ) -> Result<Self, CaptureError> {
        let mut recording = Self {
            store: ExchangeStore::default(),
            runs: Vec::new(),
            handshake: HandshakeReplies::default(),
            matching,
            comparison,
            has_shared_memory: false,
        };
        for capture in captures {
            check_replayable(capture, matching)?;
            recording.add_capture(capture, progress)?;
        }
        Ok(recording)
    }

    fn add_capture(&mut self, capture: &Capture, progress: &Progress) -> Result<(), CaptureError> {
        let has_requests = capture.header.has_requests;
        let is_game_format = capture.header.source == "game";
        let first_run_index = self.runs.len();
        for exchange in Exchanges::new(capture.records(progress)?, has_requests).with_streams() {
            let exchange = exchange?;
            let run_index = first_run_index + exchange.run;
            while self.runs.len() <= run_index {
                self.runs.push(Run {
                    has_requests,
                    is_game_format,
                    ..Run::default()
                });
            }
            self.add_exchange(run_index, &exchange)?;
        }

        if self.runs.len() == first_run_index {
            return Err(CaptureError::in_file(capture.path(), "it holds no record"));
        }
        Ok(())
    }

    fn add_exchange(&mut self, run_index: usize, exchange: &Exchange) -> io::Result<()> {
        let run = &mut self.runs[run_index];
        if exchange.is_stream_update() {
            self.has_shared_memory = true;
            run.streams.add_update(exchange, self.store.push(exchange)?);
            return Ok(());
        }

        if let Some(vehicle) = &exchange.vehicle {
            run.vehicles.insert(vehicle.clone());
        } else if exchange.message_type() == Some(Hello::TYPE) {
            run.hello_count += 1;
        }
        let is_unreadable = exchange
            .request
            .as_ref()
            .is_some_and(|request| request.table().is_empty());
        if is_unreadable || self.handshake.try_add(exchange) {
            return Ok(());
        }
        self.has_shared_memory |= !exchange.memory.is_empty();

        let (key, checksum) = group_key(exchange, self.matching, &self.comparison);
        let entry = IndexEntry::new(self.store.push(exchange)?, checksum, exchange.steps);
        let group = run.groups.entry(key).or_default();
        group.entries.push(entry);

        // In a sequence every request must come, so the streams wait for each. Otherwise a client
        // may leave queries out.
        let is_step_request = exchange
            .request
            .as_ref()
            .is_some_and(|request| is_step(request.as_request()));
        if self.matching == Matching::Sequence || is_step_request {
            run.streams.add_barrier(exchange);
        } else if let Some(setter) = setter_type(exchange) {
            group.holds_setters = true;
            run.streams.add_barrier(exchange);
            if self.matching == Matching::Time {
                if VEHICLE_CHANGING_SETTERS.contains(&setter) {
                    run.vehicle_changes.push(entry);
                }
                if !NEXT_FRAME_SETTERS.contains(&setter) {
                    run.world_changes.push(entry);
                }
            }
        }
        Ok(())
    }
}

/// Refuses a capture that lacks what `matching` needs, and warns of one without requests.
fn check_replayable(capture: &Capture, matching: Matching) -> Result<(), CaptureError> {
    if !capture.header.has_replies {
        return Err(CaptureError::in_file(
            capture.path(),
            "it holds only requests. Give its response capture too, or make one with \
             `beamng-mock play FILE --output NAME`, and replay NAME.log",
        ));
    }
    if capture.header.has_requests {
        return Ok(());
    }

    match matching {
        Matching::Request => {
            return Err(CaptureError::in_file(
                capture.path(),
                "--match request needs the requests; give the request capture too, or match by \
                 sequence or time",
            ));
        }
        Matching::Time => tracing::warn!(
            "without the requests, each awaited Step counts as one; keep their number and length"
        ),
        Matching::Sequence => {}
    }
    let file = capture.path().display();
    tracing::warn!(
        "{file} holds no requests, so a changed control cannot be noticed; give its request \
         capture too"
    );
    Ok(())
}

/// Returns the key of the group that a recorded exchange belongs in, and its request's checksum.
fn group_key(
    exchange: &Exchange,
    matching: Matching,
    comparison: &Comparison,
) -> (GroupKey, Checksum) {
    let vehicle = exchange.vehicle.as_ref();
    if matching == Matching::Sequence {
        let key = GroupKey::of_lane(vehicle, exchange.connection_slot);
        return (key, Checksum::default());
    }
    if let Some(request) = &exchange.request {
        return GroupKey::of_request(comparison, matching, vehicle, request.as_request());
    }
    let sensors = match &exchange.reply {
        Some(reply) => &reply.table()["data"],
        None => &Value::Nil,
    };
    let key = GroupKey::of_reply(vehicle, exchange.kind(), sensors);
    (key, Checksum::default())
}

/// Returns the message that an exchange belongs to, if that is a setter other than `Step`.
fn setter_type(exchange: &Exchange) -> Option<MessageType> {
    let message_type = exchange.message_type()?;
    let purpose = match &exchange.request {
        Some(request) => request.as_request().purpose(),
        None => message_type.declaration().purpose,
    };
    match message_type {
        StepWithAck::TYPE | StepWithoutAck::TYPE => None,
        _ => (purpose != Purpose::Query).then_some(message_type),
    }
}
