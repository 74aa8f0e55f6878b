//! Plays the requests of captures, as the game's capture player does
//! (ge/extensions/tech/capturePlayer.lua).
//!
//! A [`RequestStream`] merges the requests of one or more captures by time. The caller hands it,
//! with a [`Schedule`] that says when each request is due, to one of two functions.
//! [`against_backend`] drives a backend in this process on simulated time, and [`against_host`]
//! talks to a running simulator on the wall clock. Either adds each request and each reply
//! to a [`Transcript`](tcom_capture::Transcript), which counts them and writes them to its sinks.

mod live;
mod simulated;

use std::iter::Peekable;
use std::time::Duration;

use tcom_capture::{
    Capture, CaptureError, CaptureFormat, Event, Message, Progress, Record, Records,
};
use tcom_protocol::messages::SensorRequest;
use tcom_protocol::{Request, table};

pub use live::against_host;
pub use simulated::{PlayTarget, against_backend};

/// The timing of the requests.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    /// The shortest time from one request to the next. If set, it replaces the recorded times.
    pub min_gap_s: Option<f64>,
    /// The recording's seconds per wall second. At infinity the player never waits.
    pub speed: f64,
}

impl Schedule {
    /// Follows the recorded times in the simulation, but never waits for the wall clock.
    pub const FULL_SPEED: Self = Self {
        min_gap_s: None,
        speed: f64::INFINITY,
    };

    /// Returns how long `span_s` of the recording takes to play.
    fn wall_time(self, span_s: f64) -> Duration {
        // The cap keeps the sum of an `Instant` and the result from overflowing.
        const MAX_SPAN_S: f64 = 1e9;
        Duration::try_from_secs_f64(span_s.min(MAX_SPAN_S) / self.speed).unwrap_or_default()
    }
}

/// The requests of one or more captures, merged by time. All captures start together. The stream
/// also holds the records that close a connection.
pub struct RequestStream {
    sources: Vec<Peekable<Records>>,
}

impl RequestStream {
    /// Opens `captures`, each of which must hold requests.
    ///
    /// With `polls_input_tables`, each row of an input table is followed by a poll of its vehicle,
    /// so that the replies show the drive.
    pub fn new(
        captures: &[Capture],
        polls_input_tables: bool,
        progress: &Progress,
    ) -> Result<Self, CaptureError> {
        // The recorded frame numbers do not hold once another capture steps the world too.
        let keeps_frames = captures.len() == 1;
        let mut sources = Vec::new();
        for (capture, index) in captures.iter().zip(0_u64..) {
            if !capture.header.has_requests {
                return Err(CaptureError::in_file(
                    capture.path(),
                    "it holds only replies; give the request capture, or `replay` this one",
                ));
            }
            let adds_polls = polls_input_tables && capture.format == CaptureFormat::InputTable;
            let records = capture.records(progress)?.flat_map(move |record| {
                let mut record = match record {
                    Ok(record) => record,
                    Err(error) => return vec![Err(error)],
                };
                // The capture's index in the high bits keeps the connections of two captures apart.
                record.connection ^= index << 48;
                if !keeps_frames {
                    record.world_frame = None;
                }

                let poll = adds_polls.then(|| record.with_event(Event::Request(poll_request())));
                let mut played = Vec::new();
                if matches!(record.event, Event::Request(_) | Event::Closed) {
                    played.push(Ok(record));
                }
                if let Some(poll) = poll {
                    played.push(Ok(poll));
                }
                played
            });
            sources.push((Box::new(records) as Records).peekable());
        }
        Ok(Self { sources })
    }
}

/// Builds the request that polls a vehicle's state and electrics.
fn poll_request() -> Message {
    let sensors = table! {
        "state" => table! { "type" => "State" },
        "electrics" => table! { "type" => "Electrics" },
    };
    let request = Request::of(
        SensorRequest::TYPE,
        table! { "sensors" => sensors, "_id" => 0 },
    );
    Message::request(request.into_table())
}

impl Iterator for RequestStream {
    type Item = Result<Record, CaptureError>;

    fn next(&mut self) -> Option<Self::Item> {
        let candidates = self.sources.iter_mut().filter_map(|source| {
            let time_s = match source.peek()? {
                Ok(record) => record.time_s,
                // An error comes before any record.
                Err(_) => f64::MIN,
            };
            Some((time_s, source))
        });
        let (_, earliest) =
            candidates.min_by(|(one_s, _), (other_s, _)| one_s.total_cmp(other_s))?;
        earliest.next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_divides_the_recorded_time() {
        let tenfold = Schedule {
            min_gap_s: None,
            speed: 10.0,
        };
        assert_eq!(tenfold.wall_time(8.0), Duration::from_millis(800));
        assert_eq!(Schedule::FULL_SPEED.wall_time(8.0), Duration::ZERO);
    }
}
