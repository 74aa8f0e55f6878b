//! A capture that plays in the background, a few requests in each frame.

use std::error::Error;
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{Capture, Event, Message, Outputs, Progress, Record, Records, Sink};
use tcom_protocol::requests::NameOrId;
use tcom_protocol::{Call, Dialect, Failure, Framing, Host, Origin, VehicleKey, ports};

use crate::Installation;
use crate::game::Game;
use crate::handlers::{self, Context};

/// So that a capture without pauses does not hold up the clients.
const MAX_REQUESTS_PER_FRAME: usize = 32;

pub struct Playback {
    records: Peekable<Records>,
    /// Its files appear when the playback ends.
    output: Option<(game::Writer, Outputs)>,
    /// The time from one request to the next, in place of the recorded times.
    gap_s: Option<f64>,
    quits: bool,
    dialect: Dialect,
    now_s: f64,
    last_sent_s: f64,
    /// Those of its own `Step` that are yet to run.
    awaited_frames: u64,
}

impl Playback {
    /// `output` is a prefix, and whether its files are merged.
    pub fn open(
        path: &Path,
        output: Option<(PathBuf, bool)>,
        gap_s: Option<f64>,
        quits: bool,
    ) -> Result<Self, String> {
        let open = || -> Result<_, Box<dyn Error>> {
            let capture = Capture::open(&[path.to_owned()])?.without_response_capture();
            capture
                .header
                .has_requests
                .then_some(())
                .ok_or("a response capture cannot be played")?;
            let outputs = Outputs::new(&capture.files, true);
            let writer = output.map(|(prefix, is_merged)| {
                game::Writer::new(&prefix, CaptureKind::Responses, is_merged, &outputs)
            });
            let (records, output) = (
                capture.records(&Progress::default())?.peekable(),
                writer.transpose()?.zip(Some(outputs)),
            );
            let dialect = Dialect::default();
            Ok(Self {
                records,
                output,
                gap_s,
                quits,
                dialect,
                now_s: 0.0,
                last_sent_s: f64::MIN,
                awaited_frames: 0,
            })
        };
        open().map_err(|error| error.to_string())
    }

    /// Makes the requests that are due after one more frame. False once all are done.
    pub fn advance(
        &mut self,
        game: &mut Game,
        installation: &mut Installation,
        host: &mut dyn Host,
    ) -> Result<bool, Box<dyn Error>> {
        self.now_s += game.pace().frames_per_s.recip();
        self.awaited_frames = self.awaited_frames.saturating_sub(1);
        for _ in 0..MAX_REQUESTS_PER_FRAME {
            let due_s = match self.records.peek() {
                _ if self.awaited_frames > 0 => break,
                None => return Ok(false),
                Some(Ok(record)) => self
                    .gap_s
                    .map_or(record.time_s, |gap_s| self.last_sent_s + gap_s),
                Some(Err(_)) => self.now_s,
            };
            let Some(record) = self
                .records
                .next_if(|_| due_s <= self.now_s + 1e-6)
                .transpose()?
            else {
                break;
            };
            self.last_sent_s = self.now_s;
            if record_kind(&record) == "Quit" {
                self.quits = true;
                return Ok(false);
            }
            let owed_before = installation.captures.owed_frames;
            self.send(
                Record {
                    time_s: self.now_s,
                    ..record
                },
                game,
                installation,
                host,
            )?;
            self.awaited_frames = installation.captures.owed_frames - owed_before;
        }
        Ok(true)
    }

    fn send(
        &mut self,
        record: Record,
        game: &mut Game,
        installation: &mut Installation,
        host: &mut dyn Host,
    ) -> std::io::Result<()> {
        let Event::Request(message) = &record.event else {
            return Ok(());
        };
        let request = message.as_request();
        self.dialect = self.dialect.after(request, Framing::Binary, None);
        let found = |name: &str| {
            game.find_vehicle(NameOrId::Name(name))
                .map(|id| Origin::Vehicle(VehicleKey(id.0)))
        };
        let replies = match record.vehicle.as_deref().map_or(Some(Origin::Ge), found) {
            Some(origin) => {
                let call = Call {
                    request,
                    origin,
                    socket: 0,
                    dialect: &self.dialect,
                };
                handlers::dispatch(Context::new(game, installation, call, host))
            }
            None => vec![
                Failure::error(format!(
                    "There is no vehicle '{}'.",
                    record.vehicle.as_deref().unwrap_or_default()
                ))
                .into(),
            ],
        };
        let Some((writer, _)) = &mut self.output else {
            return Ok(());
        };
        writer.write(&record)?;
        replies.into_iter().try_for_each(|reply| {
            let mut reply = reply.with_id(request.id());
            ports::replace_ports(&mut reply, |_, _, _| Some(-1.0));
            writer.write(&record.with_event(Event::Reply(Message::reply(reply))))
        })
    }

    /// Completes its output, and tells whether the game is to quit.
    pub fn finish(self) -> (std::io::Result<()>, bool) {
        let finish = |(mut writer, outputs): (game::Writer, Outputs)| {
            writer.finish().and_then(|()| outputs.commit().map(drop))
        };
        (self.output.map_or(Ok(()), finish), self.quits)
    }
}

fn record_kind(record: &Record) -> &str {
    if let Event::Request(message) = &record.event {
        message.kind()
    } else {
        ""
    }
}
