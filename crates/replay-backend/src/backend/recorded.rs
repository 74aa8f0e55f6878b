//! Finds the recorded exchange for a request, and turns it into the live client's replies.

use std::sync::Arc;

use backend_api::{Call, Effect, Host, Notice, NoticeKind, Sender};
use tcom_capture::{Exchange, SegmentPart, port_name};
use tcom_protocol::messages::{ReplyKind, SensorRequest, SensorVerb, StartVehicleConnection};
use tcom_protocol::sensors::{Sensor, sensor_of};
use tcom_protocol::{Failure, Reply, Request, Table, Value, error_text, table};

use super::ReplayBackend;
use crate::handshake;
use crate::live_sensors::{mark_missing_attachments_lost, open_segments};
use crate::matching::{Match, Miss, Search, exchange_with_reply};

/// Why a request gets no reply from the recording.
pub(super) enum ReplayError {
    /// The recording has no usable reply. The fallback may answer instead.
    Miss(Miss),
    /// The request is refused, whether or not there is a fallback.
    Failure(Failure),
}

impl From<Miss> for ReplayError {
    fn from(miss: Miss) -> Self {
        Self::Miss(miss)
    }
}

impl From<Failure> for ReplayError {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl ReplayBackend {
    /// Returns the recorded replies to a request, and fills the client's shared memory.
    pub(super) fn answer_from_recording(
        &mut self,
        vehicle: Option<&Arc<str>>,
        call: Call,
        host: &mut dyn Host,
        effects: &mut Vec<Effect>,
    ) -> Result<Vec<Reply>, ReplayError> {
        let request = call.request;
        let segments = open_segments(request)?;
        let mut found = self.find_match(vehicle, call, host)?;
        self.report_warnings(&mut found, vehicle, request, host)?;
        let mut exchange = found.exchange;

        let stream_updates = self.advance_streams(&exchange)?;
        let mut reply = take_reply(&mut exchange, call)?;
        // The server adds the `_id` of the live request.
        reply.set("_id", Value::Nil);

        if error_text(&reply).is_none() {
            self.sensors.on_success(request, segments);
            self.sensors.write_all(&stream_updates).map_err(Miss)?;
            self.convert_sensor_data(&mut reply, &exchange.memory, call, host)?;
        } else {
            self.sensors.write_all(&stream_updates).map_err(Miss)?;
        }
        if self.keeps_timing
            && let Some(delay) = exchange.delay
        {
            effects.push(Effect::DelayReplies(delay));
        }

        // The live client's dialect decides how many replies it waits for, not the recorded one's.
        let mut replies = match request.declaration() {
            Some(declaration) if error_text(&reply).is_none() => {
                declaration.replies(table! {}, call.dialect).collect()
            }
            _ => vec![Reply(table! {})],
        };
        if let Some(first) = replies.first_mut() {
            first.0 = reply;
        }
        Ok(replies)
    }

    /// Finds the exchange that answers a request: among the handshake replies, or else in the
    /// current run.
    fn find_match(
        &mut self,
        vehicle: Option<&Arc<str>>,
        call: Call,
        host: &mut dyn Host,
    ) -> Result<Match, ReplayError> {
        let request = call.request;
        let state = &mut *self.shared.lock();
        if let Some(reply) = state.recording.handshake.reply_to(request) {
            return Ok(exchange_with_reply(reply.clone()).into());
        }
        if let Some(reply) = handshake::neutral_reply(request) {
            let kind = request.kind().unwrap_or_default();
            // The notice is harmless, because the game's captures begin after these requests.
            host.notice(Notice::harmless(
                NoticeKind::Replay,
                format!("the recording lacks {kind}; a neutral reply stands in"),
            ))?;
            return Ok(exchange_with_reply(reply).into());
        }

        state.mark_used();
        let recording = &mut state.recording;
        let run = &mut recording.runs[state.run_index];
        let mut search = Search {
            store: &mut recording.store,
            run,
            comparison: &recording.comparison,
            cursor: &mut self.cursor,
            vehicle,
            socket: match call.sender {
                Sender::Socket(number) => number,
                Sender::Local | Sender::Game => 0,
            },
            request,
            taken: None,
        };
        let miss = match search.find(recording.matching) {
            Ok(found) => return Ok(found),
            Err(miss) => miss,
        };

        // The recorded client may have found the vehicle's port in a list, without asking for it.
        if request.is(StartVehicleConnection::TYPE)
            && let Some(vid) = request["vid"].as_text()
            && run.vehicles.contains(vid)
        {
            let fields = table! { "vid" => vid.to_owned(), "result" => 0 };
            let reply = Reply::of(StartVehicleConnection::TYPE, fields);
            return Ok(exchange_with_reply(reply.0).into());
        }
        Err(miss.into())
    }

    /// Raises a notice for each reason why the matched reply may not be what a game would send.
    fn report_warnings(
        &self,
        found: &mut Match,
        vehicle: Option<&Arc<str>>,
        request: &Request,
        host: &mut dyn Host,
    ) -> Result<(), Failure> {
        let kind = request.kind().unwrap_or_default();
        if self.cursor.has_diverged && is_poll(request) {
            found.warnings.push(
                "is answered from the recording, which lacks a setter that the client has sent"
                    .to_owned(),
            );
        }

        for warning in &found.warnings {
            let port = port_name(vehicle.map(|name| &**name));
            // A new sensor changes no recorded reply, and `--on-miss sim` has asked for its polls
            // to be simulated.
            let is_harmless =
                self.fallback.is_some() && found.is_new_setter && sensor_of(request).is_some();
            host.notice(Notice {
                is_harmless,
                ..Notice::new(NoticeKind::Replay, format!("{kind} on {port} {warning}"))
            })?;
        }
        Ok(())
    }

    /// Advances the sensor streams to the time of `exchange`. Returns the updates to shared memory.
    fn advance_streams(&mut self, exchange: &Exchange) -> Result<Vec<SegmentPart>, Miss> {
        let state = &mut *self.shared.lock();
        let streams = &state.recording.runs[state.run_index].streams;
        let store = &mut state.recording.store;
        Ok(self.stream_player.advance_to(exchange, streams, store)?)
    }

    /// Converts the images and point clouds of a successful reply for the live client, and raises a
    /// notice for each part that the recording lacks.
    fn convert_sensor_data(
        &mut self,
        reply: &mut Table,
        memory: &[SegmentPart],
        call: Call,
        host: &mut dyn Host,
    ) -> Result<(), ReplayError> {
        let has_missing_files = mark_missing_attachments_lost(reply);
        let lacking_parts = self
            .sensors
            .convert_reply(call.request, reply, memory, call.dialect)
            .map_err(Miss)?;

        let mut report = |message| {
            // Filler for what the game's format never holds is harmless. Filler for a file that has
            // gone missing is not.
            let is_harmless = !has_missing_files && self.is_run_in_game_format();
            host.notice(Notice {
                is_harmless,
                ..Notice::new(NoticeKind::Replay, message)
            })
        };
        for part in lacking_parts {
            report(format!(
                "the recording lacks {part}; filler or an empty reading stands in"
            ))?;
        }
        if let Some(sensor) = self.unrecorded_stream(call.request) {
            report(format!(
                "the recording lacks what {sensor} streams; its memory stays empty"
            ))?;
        }
        Ok(())
    }

    fn is_run_in_game_format(&self) -> bool {
        let state = self.shared.lock();
        state.recording.runs[state.run_index].is_game_format
    }

    /// Returns the sensor's name, if `request` opens a sensor that streams into shared memory and
    /// the recording holds no shared memory.
    fn unrecorded_stream(&self, request: &Request) -> Option<String> {
        let name = sensor_of(request)?;
        if !request["isStreaming"].is_truthy() {
            return None;
        }
        let sensor = Sensor {
            opened_by: request.table().clone(),
        };
        let has_segments = sensor.segments().next().is_some();
        let is_unrecorded = has_segments && !self.shared.lock().recording.has_shared_memory;
        is_unrecorded.then_some(name)
    }
}

/// Whether `request` polls a vehicle's sensors or an automated sensor.
fn is_poll(request: &Request) -> bool {
    match request.declaration() {
        Some(declaration) => {
            request.is(SensorRequest::TYPE)
                || matches!(declaration.sensor, Some((_, SensorVerb::Poll)))
        }
        // A recording of a newer game can hold sensors that only their names describe.
        None => request.kind().is_some_and(|kind| kind.starts_with("Poll")),
    }
}

/// Takes the recorded reply out of `exchange`. If there is none and a bare ack will do, makes that
/// ack from the request's declaration.
fn take_reply(exchange: &mut Exchange, call: Call) -> Result<Table, Miss> {
    if let Some(reply) = exchange.reply.take() {
        return Ok(reply.into_table());
    }
    if let Some(declaration) = call.request.declaration()
        && (exchange.request.is_none()
            || declaration.reply == ReplyKind::Silent
            || declaration.may_go_unanswered)
    {
        let ack = declaration.replies(table! {}, call.dialect).last();
        return Ok(ack.map(|reply| reply.0).unwrap_or_default());
    }
    let place = &exchange.location;
    Err(Miss(format!(
        "the request at {place} has no reply in the recording"
    )))
}
