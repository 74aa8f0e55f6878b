//! Hands out the requests of a capture in order, and writes down what they are answered with.
//!
//! The player does not know who answers, and reads no clock. Its caller asks [`Player::peek`] when
//! the next request is due, lets that time come, and gets the request from [`Player::take`].

use std::collections::BTreeMap;
use std::iter::Peekable;

use tcom_protocol::messages::Quit;
use tcom_protocol::{
    Dialect, ProtocolVersion, Reply, Request, Table, error_text, ports, printable,
};

use crate::{CaptureError, Event, Message, Progress, Record, Records, ScenarioPaths, Sink};

/// Stands in for the name of the player's vehicle if there is no such vehicle. The error then reads
/// "There is no vehicle 'of the player'".
pub const MISSING_PLAYER_NAME: &str = "of the player";

/// The reason for which a capture cannot be played to its end.
#[derive(Debug, thiserror::Error)]
pub enum PlayError {
    /// The capture cannot be read.
    #[error(transparent)]
    Capture(#[from] CaptureError),
    /// The transcript cannot be written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// The requests of a capture that are still to be played.
pub struct Player {
    records: Peekable<Records>,
    /// The shortest time from one request to the next. If set, it replaces the recorded times.
    min_gap_s: Option<f64>,
    /// The one protocol version to answer in, in place of each client's own.
    forced_version: Option<ProtocolVersion>,
    last_sent_s: Option<f64>,
    /// The dialect of each open connection.
    dialects: BTreeMap<u64, Dialect>,
    /// The dialect that was used last, with which a new connection starts.
    last_dialect: Dialect,
    scenario_paths: ScenarioPaths,
    /// The requests and replies so far.
    pub transcript: Transcript,
}

/// The timing of a player's next request.
#[derive(Debug, Clone, Copy)]
pub struct NextRequest {
    /// The time at which the request is to be sent.
    pub due_s: f64,
    /// The time at which the request was recorded.
    pub recorded_s: f64,
    /// The frame at which the request was served, if the capture tells and its times apply.
    pub recorded_frame: Option<u64>,
    /// Whether the request is a `Quit`.
    pub is_quit: bool,
}

/// A request that a player has handed out.
pub struct DueRequest {
    /// The request's record, with the time and the frame at which it is played.
    record: Record,
    message: Message,
    /// The dialect of the request's client.
    pub dialect: Dialect,
}

impl DueRequest {
    /// The request.
    pub fn request(&self) -> &Request {
        self.message.as_request()
    }

    /// The vehicle that the request is for, or `None` for the game engine.
    pub fn vehicle(&self) -> Option<&str> {
        self.record.vehicle.as_deref()
    }

    /// Whether the request is for whichever vehicle the player drives, as a chart's may be.
    pub fn is_for_players_vehicle(&self) -> bool {
        self.vehicle() == Some("")
    }

    /// Addresses the request to the vehicle that a reply to `GetPlayerVehicleID` names.
    pub fn name_players_vehicle(&mut self, reply: Option<&Table>) {
        let name = reply.and_then(|reply| reply["vid"].as_text());
        self.record.vehicle = Some(name.unwrap_or(MISSING_PLAYER_NAME).into());
    }
}

impl Player {
    /// Creates a player for the requests among `records`.
    pub fn new(
        records: Records,
        min_gap_s: Option<f64>,
        forced_version: Option<ProtocolVersion>,
        transcript: Transcript,
    ) -> Self {
        Self {
            records: records.peekable(),
            min_gap_s,
            forced_version,
            last_sent_s: None,
            dialects: BTreeMap::new(),
            last_dialect: Dialect::default(),
            scenario_paths: ScenarioPaths::default(),
            transcript,
        }
    }

    /// Reads on to the next request, and tells when it is due. Returns `None` at the end.
    pub fn peek(&mut self, now_s: f64) -> Result<Option<NextRequest>, PlayError> {
        loop {
            if let Some(Ok(record)) = self.records.peek()
                && let Event::Request(message) = &record.event
            {
                let due_s = match (self.min_gap_s, self.last_sent_s) {
                    (None, _) => record.time_s,
                    (Some(gap_s), Some(last_sent_s)) => last_sent_s + gap_s,
                    (Some(_), None) => 0.0,
                };
                return Ok(Some(NextRequest {
                    due_s,
                    recorded_s: record.time_s,
                    recorded_frame: record.world_frame.filter(|_| self.min_gap_s.is_none()),
                    is_quit: message.as_request().is(Quit::TYPE),
                }));
            }

            let Some(record) = self.records.next().transpose()? else {
                return Ok(None);
            };
            if matches!(record.event, Event::Closed) {
                self.dialects.remove(&record.connection);
                self.transcript.add(&Record {
                    time_s: now_s,
                    ..record
                })?;
            }
        }
    }

    /// Hands out the request that [`Self::peek`] has found, as sent at the given time and frame.
    pub fn take(&mut self, now_s: f64, frame: Option<u64>) -> Option<DueRequest> {
        let record = self.records.next()?.ok()?;
        let Event::Request(message) = record.event.clone() else {
            return None;
        };
        let message = self.scenario_paths.redirect(message);
        self.last_sent_s = Some(now_s);

        let dialect = self
            .dialects
            .entry(record.connection)
            .or_insert(self.last_dialect);
        *dialect = dialect.after(
            message.as_request(),
            message.frame().framing,
            self.forced_version,
        );
        self.last_dialect = *dialect;
        Some(DueRequest {
            record: Record {
                time_s: now_s,
                world_frame: frame,
                event: Event::Request(message.clone()),
                ..record
            },
            message,
            dialect: *dialect,
        })
    }

    /// Adds a request to the transcript.
    pub fn write_request(&mut self, request: &DueRequest) -> std::io::Result<()> {
        self.transcript.add(&request.record)
    }

    /// Adds a request's replies to the transcript, as received at the given time and frame.
    pub fn write_replies(
        &mut self,
        request: &DueRequest,
        replies: Vec<Reply>,
        now_s: f64,
        frame: Option<u64>,
    ) -> std::io::Result<()> {
        for reply in replies {
            let mut reply = reply.with_id(request.request().id());
            self.scenario_paths.note_reply(&reply);
            // Under the game's player no server runs either, and a vehicle gives its port as -1
            // (`startConnection` in vehicle/extensions/tech/techCore.lua).
            ports::replace_ports(&mut reply, |_, _, _| Some(-1.0));
            let message =
                Message::encoded(reply, &request.dialect, request.message.frame().framing);
            let record = request.record.with_event(Event::Reply(message));
            self.transcript.add(&Record {
                time_s: now_s,
                world_frame: frame,
                ..record
            })?;
        }
        Ok(())
    }
}

/// Counts the requests and replies that are played, and writes them to its sinks.
#[derive(Default)]
pub struct Transcript {
    /// The writers that get every request and reply.
    pub sinks: Vec<Box<dyn Sink>>,
    /// Advances by one for each request. Cancelling it stops the playing.
    pub progress: Progress,
    /// The number of requests sent.
    pub requests: u64,
    /// The number of replies received.
    pub replies: u64,
    /// The number of replies that were errors.
    pub errors: u64,
    /// The recorded time of the last request that the playing has reached.
    pub last_request_s: f64,
    /// The first error reply, with the place of its request in the capture.
    pub first_error: Option<String>,
}

impl Transcript {
    /// Counts a record, and writes it to the sinks.
    pub fn add(&mut self, record: &Record) -> std::io::Result<()> {
        match &record.event {
            Event::Request(_) => {
                self.requests += 1;
                self.progress.advance(1);
            }
            Event::Reply(reply) => {
                self.replies += 1;
                if let Some(error) = error_text(reply.table()) {
                    self.errors += 1;
                    self.first_error.get_or_insert_with(|| {
                        format!("{}: {}", record.location, printable(error))
                    });
                }
            }
            _ => {}
        }
        for sink in &mut self.sinks {
            sink.write(record)?;
        }
        Ok(())
    }

    /// Completes the files of all sinks.
    pub fn finish(&mut self) -> std::io::Result<()> {
        for sink in &mut self.sinks {
            sink.finish()?;
        }
        Ok(())
    }
}
