//! `--on-miss sim`.

use backend_api::{Backend, Call, Effect, Host, Matching, Notice, NoticeKind, Pace};
use tcom_protocol::messages::{GetGravity, Pause, SetGravity, StepWithAck};
use tcom_protocol::{Failure, Reply, table};

use crate::exchanges::{Exchange, get_gravity, pause, poll, quit, set_gravity, step};
use crate::rig::{Case, Setup, check_cases};

/// A simulation of nothing but gravity, which grows by 1 m/s² in each frame. A `Pause` raises a
/// notice.
#[derive(Default)]
struct GravityWorld {
    gravity_mps2: f64,
}

impl Backend for GravityWorld {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Effect> {
        let request = call.request;
        let message_type = request.message_type().unwrap();
        let mut effects = Vec::new();
        let mut fields = table! {};
        match message_type {
            GetGravity::TYPE => fields.push("gravity", self.gravity_mps2),
            SetGravity::TYPE => self.gravity_mps2 = request.field("gravity").unwrap(),
            StepWithAck::TYPE => effects.push(Effect::RunFrames(request.field("count").unwrap())),
            Pause::TYPE => host
                .notice(Notice::new(NoticeKind::Message, "no pausing"))
                .unwrap(),
            _ => return vec![Failure::error("Only gravity is simulated.").into()],
        }
        effects.push(Effect::Reply(Reply::of(message_type, fields)));
        effects
    }

    fn pace(&self) -> Pace {
        Pace {
            running: false,
            frames_per_s: 60.0,
        }
    }

    fn run_frame(&mut self) -> Vec<Effect> {
        self.gravity_mps2 += 1.0;
        Vec::new()
    }

    fn restart(&mut self) {
        *self = Self::default();
    }
}

fn with_fallback(recorded: &[Exchange]) -> Setup {
    Setup {
        fallback: Some(Box::new(GravityWorld::default())),
        ..Setup::new(Matching::Sequence, recorded)
    }
}

#[test]
fn the_simulation_hears_every_request_and_answers_the_misses() {
    let recorded = [set_gravity(-5.0), step(2), poll(1)];
    let cases = &[
        Case {
            name: "a sequence may leave records unused",
            live: &[set_gravity(-5.0)],
            complaints: &[],
        },
        Case {
            name: "a missed query",
            live: &[set_gravity(-5.0), step(2), get_gravity(-3.0), poll(1)],
            complaints: &["harmless: GetGravity on GE is answered by the simulation"],
        },
        Case {
            name: "a Quit restarts the simulation",
            live: &[set_gravity(-5.0), quit(), get_gravity(0.0)],
            complaints: &["harmless: GetGravity on GE is answered by the simulation"],
        },
        Case {
            name: "a recorded poll after a missed setter",
            live: &[set_gravity(-5.0), step(2), set_gravity(-1.0), poll(1)],
            complaints: &[
                "harmless: SetGravity on GE is answered by the simulation",
                "SensorRequest on vehicle 'ego' is answered from the recording, which \
                     lacks a setter that the client has sent",
            ],
        },
    ];
    check_cases(|| with_fallback(&recorded), cases);
}

#[test]
fn the_simulations_notices_count_only_once_it_answers() {
    let mut replay = with_fallback(&[pause()]).start();
    replay.expect(&[pause()]);
    assert!(replay.notices().is_empty());

    replay.expect(&[get_gravity(0.0)]);
    assert_eq!(
        replay.notices(),
        [
            "harmless: GetGravity on GE is answered by the simulation",
            "no pausing"
        ]
    );
    assert_eq!(replay.monitor.summary(true).miss_count, 1);
}
