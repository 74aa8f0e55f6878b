//! Turns a found exchange into the live client's replies, and a miss into an error.

use std::sync::Arc;
use std::time::Instant;

use tcom_capture::{Exchange, port_name};
use tcom_protocol::catalogue::{self, Purpose, ReplyKind};
use tcom_protocol::ports::{self, Announcement};
use tcom_protocol::sensors::{Sensor, sensor_of};
use tcom_protocol::{
    Backend, Call, Failure, Host, Notice, NoticeKind, Origin, Pace, Reply, Request, Table, Value,
    VehicleKey, error_text, printable, table,
};

use crate::fallback::Fallback;
use crate::matching::{Found, Miss, Position, Search};
use crate::recording::Run;
use crate::restore::{LiveSensors, open_segments, take_missing_attachments};
use crate::streams::StreamPlayer;
use crate::summary::State;
use crate::{Ledger, Matching, Recording, Summary, opening};

/// A [`Backend`] that answers from a [`Recording`].
pub struct ReplayBackend {
    ledger: Ledger,
    keeps_timing: bool,
    fallback: Option<Fallback>,
    position: Position,
    /// A vehicle's key is its index here.
    vehicles: Vec<Arc<str>>,
    sensors: LiveSensors,
    stream_player: StreamPlayer,
    /// The notices that have come up between requests.
    late_notices: Vec<Notice>,
}

enum Refusal {
    Miss(Miss),
    Failure(Failure),
}

impl From<Miss> for Refusal {
    fn from(miss: Miss) -> Self {
        Self::Miss(miss)
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl ReplayBackend {
    /// With `keeps_timing`, replies take as long as they did. A `fallback` answers the misses.
    pub fn new(
        recording: Recording,
        keeps_timing: bool,
        fallback: Option<Box<dyn Backend>>,
    ) -> Self {
        let (position, vehicles, sensors, stream_player, late_notices) = Default::default();
        Self {
            ledger: Ledger::new(recording, fallback.is_some()),
            keeps_timing,
            fallback: fallback.map(Fallback::new),
            position,
            vehicles,
            sensors,
            stream_player,
            late_notices,
        }
    }

    /// Where its misses can be looked at.
    pub fn ledger(&self) -> Ledger {
        self.ledger.clone()
    }

    fn answer(&mut self, call: Call, host: &mut dyn Host) -> Result<Vec<Reply>, Failure> {
        let Call {
            request,
            origin,
            dialect,
            ..
        } = call;
        let kind = request
            .kind()
            .ok_or_else(|| Failure::error("Got message without message type."))?;
        match kind {
            "Hello" => {
                if origin == Origin::Ge {
                    self.greet(host);
                }
                return Ok(vec![Reply::new(
                    "Hello",
                    table! { "protocolVersion" => dialect.version.to_string() },
                )]);
            }
            "Quit" => {
                host.quit()?;
                self.ledger.lock().note_visit(true);
                return Ok(vec![Reply::new("Quit", table! {})]);
            }
            _ => {}
        }
        let vehicle = if let Origin::Vehicle(VehicleKey(index)) = origin {
            self.vehicles.get(index as usize).cloned()
        } else {
            None
        };
        let simulated = self
            .fallback
            .as_mut()
            .map(|fallback| fallback.feed(vehicle.as_deref(), call, host));
        let mut replies = match self.replay(vehicle.as_ref(), call, host) {
            Ok(replies) => replies,
            Err(Refusal::Failure(failure)) => return Err(failure),
            Err(Refusal::Miss(Miss(cause))) => {
                let port = port_name(vehicle.as_deref());
                let miss = format!("Replay miss of {} on {port}: {cause}.", printable(kind));
                self.ledger.lock().count_miss(&miss);
                let (Some(fallback), Some(mut replies)) = (&mut self.fallback, simulated) else {
                    return Err(Failure::error(miss));
                };
                // `--on-miss sim` has asked for this.
                host.notice(Notice::harmless(
                    NoticeKind::Replay,
                    format!("{kind} on {port} is answered by the simulation"),
                ))?;
                fallback.own_up(host)?;
                self.position.has_left_recording |= catalogue::purpose(request) != Purpose::Query
                    && sensor_of(&request.0).is_none();
                if let Some(Reply(reply)) = replies
                    .first_mut()
                    .filter(|reply| reply.error_text().is_none())
                {
                    self.sensors.follow(&request.0, open_segments(&request.0)?);
                    self.sensors
                        .restore(&request.0, reply, &[], dialect)
                        .map_err(Failure::error)?;
                    if self.sensors.streams(&request.0) {
                        let message = format!(
                            "{kind} opens a stream, which the simulation does not fill in a replay"
                        );
                        host.notice(Notice::new(NoticeKind::Replay, message))?;
                    }
                }
                replies
            }
        };
        if let Some(Reply(reply)) = replies
            .first_mut()
            .filter(|reply| reply.error_text().is_none())
        {
            let (removed, ends_all) = (
                ports::removed_vehicle(&request.0),
                ports::ends_all_vehicles(reply),
            );
            self.close_ports(host, |name| ends_all || removed == Some(name));
            self.open_ports(reply, call, host)?;
        }
        Ok(replies)
    }

    fn replay(
        &mut self,
        vehicle: Option<&Arc<str>>,
        call: Call,
        host: &mut dyn Host,
    ) -> Result<Vec<Reply>, Refusal> {
        let Call {
            request, dialect, ..
        } = call;
        let kind = request.kind().unwrap_or_default();
        let opened = open_segments(&request.0)?;
        let Found {
            exchange,
            mut doubts,
            is_new,
        } = self.find(vehicle, call, host)?;
        let is_reading = kind == "SensorRequest" || kind.starts_with("Poll");
        if is_reading && self.position.has_left_recording {
            doubts.push(
                "is answered from the recording, which lacks a setter that the client has sent"
                    .to_owned(),
            );
        }
        for doubt in doubts {
            let port = port_name(vehicle.map(|name| &**name));
            // A new sensor changes no recorded reply, and `--on-miss sim` has asked for its polls
            // to be simulated.
            let is_harmless = self.fallback.is_some() && is_new && sensor_of(&request.0).is_some();
            host.notice(Notice {
                is_harmless,
                ..Notice::new(NoticeKind::Replay, format!("{kind} on {port} {doubt}"))
            })?;
        }
        let (streamed, is_games_capture) = {
            let State {
                recording: Recording { runs, store, .. },
                run,
                ..
            } = &mut *self.ledger.lock();
            let streamed = self
                .stream_player
                .reach(&exchange, &runs[*run].streams, store)
                .map_err(Miss::from)?;
            (streamed, runs[*run].is_games_capture)
        };
        let Exchange {
            request: asked,
            reply,
            delay,
            memory,
            place,
            ..
        } = exchange;
        let row = catalogue::lookup(request);
        let mut reply = match (reply, row) {
            (Some(reply), _) => reply.into_table(),
            (None, Some(row))
                if asked.is_none() || row.reply == ReplyKind::Silent || row.may_go_unanswered() =>
            {
                row.replies(table! {}, dialect)
                    .pop()
                    .map(|reply| reply.0)
                    .unwrap_or_default()
            }
            (None, _) => {
                return Err(Miss(format!(
                    "the request at {place} has no reply in the recording"
                ))
                .into());
            }
        };
        reply.set("_id", Value::Nil);
        if error_text(&reply).is_none() {
            self.sensors.follow(&request.0, opened);
            self.sensors.write_all(&streamed).map_err(Miss)?;
            // Filler for what the game's format never holds is harmless. A file that has gone
            // missing is not.
            let is_harmless = !take_missing_attachments(&mut reply) && is_games_capture;
            let mut own_up = |what| {
                host.notice(Notice {
                    is_harmless,
                    ..Notice::new(NoticeKind::Replay, what)
                })
            };
            for lacking in self
                .sensors
                .restore(&request.0, &mut reply, &memory, dialect)
                .map_err(Miss)?
            {
                own_up(format!(
                    "the recording lacks {lacking}; filler or an empty reading stands in"
                ))?;
            }
            if let Some(sensor) = self.unrecorded_stream(request) {
                own_up(format!(
                    "the recording lacks what {sensor} streams; its memory stays empty"
                ))?;
            }
        } else {
            self.sensors.write_all(&streamed).map_err(Miss)?;
        }
        delay
            .filter(|_| self.keeps_timing)
            .into_iter()
            .for_each(|delay| host.delay(delay));

        // How many replies the live client waits for does not depend on how many the recorded one
        // did.
        let awaited = row
            .filter(|_| error_text(&reply).is_none())
            .map(|row| row.replies(table! {}, dialect));
        let mut replies = awaited.unwrap_or_else(|| vec![Reply(table! {})]);
        replies
            .iter_mut()
            .take(1)
            .for_each(|first| first.0 = std::mem::take(&mut reply));
        Ok(replies)
    }

    fn find(
        &mut self,
        vehicle: Option<&Arc<str>>,
        Call {
            request, socket, ..
        }: Call,
        host: &mut dyn Host,
    ) -> Result<Found, Refusal> {
        let mut state = self.ledger.lock();
        let with_reply = |reply| {
            Exchange {
                reply: Some(tcom_capture::Message::reply(reply)),
                ..Exchange::default()
            }
            .into()
        };
        if let Some(reply) = state.recording.opening.recorded(request) {
            return Ok(with_reply(reply.clone()));
        }
        if let Some(reply) = opening::invented(request) {
            let kind = request.kind().unwrap_or_default();
            // The game's captures begin after these requests.
            host.notice(Notice::harmless(
                NoticeKind::Replay,
                format!("the recording lacks {kind}; a neutral reply stands in"),
            ))?;
            return Ok(with_reply(reply));
        }
        state.note_use();
        let State {
            recording:
                Recording {
                    store,
                    runs,
                    matching,
                    comparison,
                    ..
                },
            run,
            ..
        } = &mut *state;
        let run = &mut runs[*run];
        // The recorded client may have found the port in a list.
        let vid = request.0["vid"].as_text().filter(|vid| {
            request.kind() == Some("StartVehicleConnection") && run.vehicles.contains(*vid)
        });
        let position = &mut self.position;
        let found = Search {
            store,
            run,
            comparison,
            position,
            vehicle,
            socket,
            request,
            taken: None,
        }
        .find(*matching);
        let connected = |vid: &str| {
            with_reply(
                Reply::new(
                    "StartVehicleConnection",
                    table! { "vid" => vid.to_owned(), "result" => 0 },
                )
                .0,
            )
        };
        Ok(found.or_else(|miss| vid.map(connected).ok_or(miss))?)
    }

    fn unrecorded_stream(&self, request: &Request) -> Option<String> {
        let name = sensor_of(&request.0).filter(|_| request.0["isStreaming"].is_truthy())?;
        let has_segments = Sensor {
            opened_by: request.0.clone(),
        }
        .segments()
        .next()
        .is_some();
        Some(name).filter(|_| has_segments && !self.ledger.lock().recording.has_memory)
    }

    /// A client that the run does not have, after one that left without `Quit`, starts the next
    /// run.
    fn greet(&mut self, host: &mut dyn Host) {
        let is_newcomer = {
            let State {
                recording: Recording { runs, matching, .. },
                run,
                ..
            } = &*self.ledger.lock();
            let Run { groups, hellos, .. } = &runs[*run];
            let is_used_up = *matching == Matching::Sequence
                && groups.values().all(|lane| lane.next == lane.entries.len());
            self.position.hellos >= (*hellos).max(1)
                && (host.is_only_client() || is_used_up && !groups.is_empty())
        };
        if is_newcomer {
            tracing::info!(
                "a new client has come without a Quit, and starts the next run of the replay"
            );
            self.close_ports(host, |_| true);
            self.restart();
        }
        self.position.hellos += 1;
        self.ledger.lock().note_visit(false);
    }

    fn begin_run(&mut self, run: usize) {
        self.ledger.lock().switch_to_run(run);
        (
            self.position,
            self.vehicles,
            self.sensors,
            self.stream_player,
        ) = Default::default();
        if let Some(Fallback {
            direct, backend, ..
        }) = &mut self.fallback
        {
            direct.restart(&mut **backend);
        }
    }

    fn play_streams(&mut self, now: Instant) -> Result<Option<Instant>, String> {
        let State {
            recording: Recording { runs, store, .. },
            run,
            ..
        } = &mut *self.ledger.lock();
        let played = self
            .stream_player
            .follow_wall_clock(now, &runs[*run].streams, store);
        let (due, next_at) = played.map_err(|error| error.to_string())?;
        self.sensors.write_all(&due).map(|()| next_at)
    }

    fn open_ports(
        &mut self,
        reply: &mut Table,
        call: Call,
        host: &mut dyn Host,
    ) -> Result<(), Failure> {
        let mut failure = None;
        let is_about_to_dial = call.request.kind() == Some("StartVehicleConnection");
        ports::replace_ports(reply, |name, _, announcement| {
            let known = self.vehicles.iter().position(|known| **known == *name);
            let key = VehicleKey(known.unwrap_or(self.vehicles.len()) as u32);
            self.vehicles.extend(known.is_none().then(|| name.into()));
            let port = match announcement {
                Announcement::Asked if is_about_to_dial => host
                    .open_vehicle_port(key, name)
                    .map_err(|why| failure = Some(why))
                    .ok(),
                Announcement::Asked => host.offer_vehicle_port(key, name).or(Some(0)),
                Announcement::Listed => host.offer_vehicle_port(key, name),
            };
            port.map(f64::from)
        });
        let lacks_vehicles = reply["type"].as_text() == Some("GetCurrentVehicles")
            && reply["result"].entries().is_empty();
        if let Some(result) = reply
            .get_mut("result")
            .filter(|_| lacks_vehicles && call.dialect.needs_empty_maps)
        {
            *result = Value::EmptyMap;
        }
        failure.map_or(Ok(()), Err)
    }

    fn close_ports(&self, host: &mut dyn Host, is_gone: impl Fn(&str) -> bool) {
        let gone = self
            .vehicles
            .iter()
            .zip(0..)
            .filter(|(name, _)| is_gone(name));
        gone.for_each(|(_, index)| host.close_vehicle_port(VehicleKey(index)));
    }
}

impl Backend for ReplayBackend {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        self.answer(call, host)
            .unwrap_or_else(|failure| vec![failure.into()])
    }

    fn pace(&self) -> Pace {
        self.fallback.as_ref().map_or(
            Pace {
                running: false,
                frames_per_s: 60.0,
            },
            |fallback| fallback.backend.pace(),
        )
    }

    fn run_frame(&mut self) {
        self.fallback
            .iter_mut()
            .for_each(|fallback| fallback.backend.run_frame());
    }

    fn follow_wall_clock(&mut self, now: Instant) -> Option<Instant> {
        if !self.sensors.has_shared_memory() {
            return None;
        }
        self.play_streams(now).unwrap_or_else(|cause| {
            self.late_notices.push(Notice::new(
                NoticeKind::Replay,
                format!("a stream cannot be played: {cause}"),
            ));
            Some(now)
        })
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.late_notices)
    }

    fn restart(&mut self) {
        let next_run = self.ledger.lock().run + 1;
        self.begin_run(next_run);
    }

    fn reset(&mut self) {
        self.begin_run(0);
        self.ledger.lock().since_reset = Summary::default();
    }
}
