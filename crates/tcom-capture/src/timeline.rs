//! What a recording tells of its vehicles, on simulated time.

use std::sync::Arc;

use tcom_protocol::{Pace, Table, Value};

use crate::{Event, Exchange, Record};

/// One vehicle's part in one record.
pub(crate) struct Observation<'a> {
    pub time_s: f64,
    pub vehicle: Arc<str>,
    /// The fields of a `Control`.
    pub inputs: Option<&'a Table>,
    pub state: Option<&'a Table>,
    pub electrics: Option<&'a Table>,
}

/// Wall time says nothing of a stepped run, so simulated time is rebuilt from the frames, steps and
/// pauses.
#[derive(Default)]
pub struct Timeline {
    time_s: f64,
    /// The time of the first observation, which becomes zero.
    origin_s: Option<f64>,
    /// The wall time and the frame of the last request.
    last: Option<(f64, Option<u64>)>,
    stepped_s: f64,
    is_paused: bool,
    is_loading: bool,
    frames_per_s: Option<f64>,
    speed_factor: f64,
}

impl Timeline {
    pub(crate) fn observe<'a>(&mut self, record: &'a Record) -> Option<Observation<'a>> {
        let (inputs, readings) = match &record.event {
            Event::Request(request) => {
                self.advance(record.time_s, record.frame, request.table());
                (
                    Some(request.table()).filter(|_| request.kind() == "Control"),
                    &[][..],
                )
            }
            Event::Reply(reply) if reply.kind() == "SensorData" => {
                (None, reply.table()["data"].entries())
            }
            _ => return None,
        };
        let reading = |key| {
            readings
                .iter()
                .find_map(|(_, reading): &'a (Value, Value)| reading[key].as_table())
        };
        let (vehicle, state, electrics) =
            (record.vehicle.clone()?, reading("state"), reading("values"));
        inputs.or(state).or(electrics)?;
        let time_s = match self.last {
            Some(_) => self.time_s - *self.origin_s.get_or_insert(self.time_s),
            // Without requests, the vehicles' own clock is all there is.
            None => state
                .and_then(|state| state["time"].as_number())
                .unwrap_or(record.time_s),
        };
        Some(Observation {
            time_s,
            vehicle,
            inputs,
            state,
            electrics,
        })
    }

    /// The time at which the request of the next exchange came.
    pub fn time_of(&mut self, exchange: &Exchange) -> f64 {
        exchange
            .request
            .iter()
            .for_each(|request| self.advance(exchange.time_s, exchange.frame, request.table()));
        self.time_s
    }

    pub(crate) fn pass_over(&mut self, record: &Record) {
        if let Event::Request(request) = &record.event {
            self.advance(record.time_s, record.frame, request.table());
        }
    }

    fn advance(&mut self, wall_s: f64, frame: Option<u64>, request: &Table) {
        let limit_s = 1.0 / self.frames_per_s.unwrap_or(Pace::DEFAULT_FRAMES_PER_S);
        let frame_s = if self.speed_factor > 0.0 {
            self.speed_factor * Pace::SPEED_FACTOR_FRAME_S
        } else {
            limit_s
        };
        let stepped_s = std::mem::take(&mut self.stepped_s);
        self.time_s += match (self.last.replace((wall_s, frame)), frame) {
            (Some((_, Some(before))), Some(now)) => now.saturating_sub(before) as f64 * frame_s,
            (Some((before_s, _)), _) if !self.is_paused && !self.is_loading => {
                stepped_s.max((wall_s - before_s) * frame_s / limit_s)
            }
            _ => stepped_s,
        };
        let number = |key| {
            request[key]
                .as_number()
                .filter(|number| number.is_finite() && *number > 0.0)
        };
        match request["type"].as_text().unwrap_or_default() {
            "Step" => self.stepped_s = number("count").unwrap_or_default() * frame_s,
            kind @ ("Pause" | "Resume") => self.is_paused = kind == "Pause",
            kind @ ("LoadScenario" | "StartScenario") => self.is_loading = kind == "LoadScenario",
            "FPSLimit" | "RemoveFPSLimit" => self.frames_per_s = number("fps"),
            "SetPhysicsDeterministic" | "SetPhysicsNonDeterministic" => {
                self.speed_factor = number("speedFactor").unwrap_or_default()
            }
            "Quit" => {
                *self = Self {
                    time_s: self.time_s,
                    origin_s: self.origin_s,
                    last: self.last,
                    ..Self::default()
                }
            }
            _ => {}
        }
    }
}
