//! A backend whose whole world is a count of frames.

use std::time::Duration;

use backend_api::{Backend, Call, Effect, Host, Notice, NoticeKind, Pace, Playback, VehicleKey};
use tcom_capture::Delay;
use tcom_protocol::{Failure, Reply, Table, table};

/// A frame lasts 20 ms.
pub const FRAMES_PER_S: f64 = 50.0;

/// Answers every request with its `type` and the frames so far. A few types do more.
#[derive(Default)]
pub struct FakeBackend {
    frames: u32,
    is_paused: bool,
    /// The frame that panics, if any.
    pub crash_frame: Option<u32>,
    /// The frame that raises a notice, if any.
    pub notice_frame: Option<u32>,
    /// A capture that is played from the start.
    pub playback: Option<Playback>,
}

impl FakeBackend {
    pub fn paused() -> Self {
        Self {
            is_paused: true,
            ..Self::default()
        }
    }

    fn serve(&mut self, call: Call, host: &mut dyn Host) -> Result<Vec<Effect>, Failure> {
        let request = call.request;
        let number = |key: &str| request[key].as_number().unwrap_or_default() as u32;
        let name = request.kind().unwrap_or_default();
        let mut reply: Table = table! { "type" => name.to_owned(), "frames" => self.frames };
        let mut effects = Vec::new();
        match name {
            "Pause" => self.is_paused = true,
            "Resume" => self.is_paused = false,
            "Step" => effects.push(Effect::RunFrames(number("count"))),
            "StartVehicleConnection" => {
                let vehicle = request["vid"].as_text().unwrap_or_default();
                reply.push("result", host.open_vehicle_port(key_of(vehicle), vehicle)?);
            }
            "DespawnVehicle" => {
                let vehicle = request["vid"].as_text().unwrap_or_default();
                effects.push(Effect::CloseVehiclePort(key_of(vehicle)));
            }
            "Quit" => {
                host.allow_quit()?;
                effects.push(Effect::Quit);
            }
            "Slow" => {
                let delay = Duration::from_millis(number("ms").into());
                effects.push(Effect::DelayReplies(Delay::AfterRequest(delay)));
            }
            "Render" => {
                return Ok(vec![Effect::RunJob(Box::new(|| {
                    vec![Effect::Reply(Reply(reply))]
                }))]);
            }
            "Crash" => panic!("a bug in a handler"),
            _ => {}
        }
        if !request.is_unawaited() {
            effects.push(Effect::Reply(Reply(reply)));
        }
        Ok(effects)
    }
}

/// Vehicles have names of one letter, which is their key.
pub fn key_of(name: &str) -> VehicleKey {
    VehicleKey(name.bytes().next().unwrap_or_default().into())
}

impl Backend for FakeBackend {
    fn start(&mut self) -> Vec<Effect> {
        let playback = self.playback.take().map(Box::new);
        playback.map(Effect::PlayCapture).into_iter().collect()
    }

    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect> {
        self.serve(call, host)
            .unwrap_or_else(|failure| vec![failure.into()])
    }

    fn pace(&self) -> Pace {
        Pace {
            running: !self.is_paused,
            frames_per_s: FRAMES_PER_S,
        }
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        self.frames += 1;
        assert_ne!(Some(self.frames), self.crash_frame, "a bug in a frame");
        if Some(self.frames) == self.notice_frame {
            return vec![Effect::Notice(Notice::new(
                NoticeKind::Ai,
                "the car is stuck",
            ))];
        }
        Vec::new()
    }

    fn restart(&mut self) {
        self.frames = 0;
    }
}
