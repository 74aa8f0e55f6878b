//! The game's capture player, without the game.

mod live;
mod simulated;

use std::time::Duration;

use tcom_capture::{Capture, CaptureError, Event, Form, Message, Progress, Record, Records, Sink};
use tcom_protocol::{error_text, printable, table};

pub use live::against_host;
pub use simulated::{Stage, against_backend};

use crate::ToolError;

/// When requests are sent.
#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    /// The least time from one request to the next, in place of the recorded times.
    pub gap_s: Option<f64>,
    /// The recording's seconds per wall second. Infinity never waits.
    pub speed: f64,
}

impl Schedule {
    /// By the recorded times, without waiting for them.
    pub const AT_ONCE: Self = Self {
        gap_s: None,
        speed: f64::INFINITY,
    };

    /// How long that span of the recording takes to play.
    fn wall_time(self, span_s: f64) -> Duration {
        const LONGEST_S: f64 = 1e9;
        Duration::try_from_secs_f64(span_s.min(LONGEST_S) / self.speed).unwrap_or_default()
    }
}

/// The requests of some captures, which all start together, by time.
pub struct Script {
    sources: Vec<std::iter::Peekable<Records>>,
}

impl Script {
    /// With `polls_charts`, each row of a chart is followed by a poll, so that the replies show the
    /// drive.
    pub fn new(
        captures: &[Capture],
        polls_charts: bool,
        progress: &Progress,
    ) -> Result<Self, CaptureError> {
        let open = |(capture, index): (&Capture, u64)| {
            if !capture.header.has_requests {
                return Err(CaptureError::in_file(
                    capture.path(),
                    "it holds only replies; give the request capture, or `replay` this one",
                ));
            }
            let (is_alone, adds_polls) = (
                captures.len() == 1,
                polls_charts && capture.form == Form::Chart,
            );
            let own = move |record: Record| {
                let sensors = || table! { "state" => table! { "type" => "State" }, "electrics" => table! { "type" => "Electrics" } };
                let record = Record {
                    connection: record.connection ^ (index << 48),
                    frame: record.frame.filter(|_| is_alone),
                    ..record
                };
                let poll = || {
                    Message::request(
                        table! { "type" => "SensorRequest", "sensors" => sensors(), "_id" => 0 },
                    )
                };
                let poll = adds_polls.then(|| record.beside(Event::Request(poll())));
                let is_sent = matches!(record.event, Event::Request(_) | Event::Closed);
                is_sent
                    .then_some(record)
                    .into_iter()
                    .chain(poll)
                    .map(Ok)
                    .collect()
            };
            let records = capture
                .records(progress)?
                .flat_map(move |record| record.map_or_else(|error| vec![Err(error)], own));
            Ok((Box::new(records) as Records).peekable())
        };
        captures
            .iter()
            .zip(0..)
            .map(open)
            .collect::<Result<_, _>>()
            .map(|sources| Self { sources })
    }
}

impl Iterator for Script {
    type Item = Result<Record, CaptureError>;

    fn next(&mut self) -> Option<Self::Item> {
        let due = self.sources.iter_mut().filter_map(|source| {
            let time_s = source
                .peek()?
                .as_ref()
                .map_or(f64::MIN, |record| record.time_s);
            Some((time_s, source))
        });
        due.min_by(|(one_s, _), (other_s, _)| one_s.total_cmp(other_s))?
            .1
            .next()
    }
}

/// Counts what is played, and passes it on.
#[derive(Default)]
pub struct Transcript {
    /// Where the requests and their replies go.
    pub sinks: Vec<Box<dyn Sink>>,
    /// Counts the requests too.
    pub progress: Progress,
    /// How many requests were sent.
    pub requests: u64,
    /// How many replies came.
    pub replies: u64,
    /// How many of them were errors.
    pub errors: u64,
    /// The recorded time of the request at which the simulation stopped.
    pub last_s: f64,
    /// The first error, with the place of its request.
    pub first_error: Option<String>,
}

impl Transcript {
    fn add(&mut self, record: &Record) -> Result<(), ToolError> {
        match &record.event {
            Event::Request(_) => {
                self.requests += 1;
                self.progress.advance(1);
            }
            Event::Reply(reply) => {
                self.replies += 1;
                if let Some(error) = error_text(reply.table()) {
                    self.errors += 1;
                    self.first_error
                        .get_or_insert_with(|| format!("{}: {}", record.place, printable(error)));
                }
            }
            _ => {}
        }
        Ok(self
            .sinks
            .iter_mut()
            .try_for_each(|sink| sink.write(record))?)
    }

    /// Ends the files.
    pub fn finish(&mut self) -> std::io::Result<()> {
        self.sinks.iter_mut().try_for_each(|sink| sink.finish())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_divides_the_recorded_time() {
        assert_eq!(
            Schedule {
                gap_s: None,
                speed: 10.0
            }
            .wall_time(8.0),
            Duration::from_millis(800)
        );
        assert_eq!(Schedule::AT_ONCE.wall_time(8.0), Duration::ZERO);
    }
}
