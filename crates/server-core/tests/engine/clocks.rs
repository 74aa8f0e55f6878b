//! When frames run under each clock, and when delayed replies leave.

use std::time::Duration;

use server_core::ClockMode::{Paced, Real, Stepped};
use server_core::{Event, Notices, Options, RefusalPolicy};
use tcom_protocol::table;

use crate::fake_backend::FakeBackend;
use crate::rig::{NOTHING, Rig, step};

#[test]
fn frames_follow_the_wall_clock_unless_it_is_stepped_or_paused() {
    let cases = [
        (Real, 1.0, false, "1 Look@25"),
        (Real, 4.0, false, "1 Look@101"),
        (Paced, 1.0, false, "1 Look@25"),
        (Stepped, 1.0, false, "1 Look@0"),
        (Real, 1.0, true, "1 Look@0"),
    ];
    for (clock, speed, is_paused, expected) in cases {
        let backend = if is_paused {
            FakeBackend::paused()
        } else {
            FakeBackend::default()
        };
        let mut rig = Rig::with(
            Options {
                clock,
                speed,
                ..Options::stepped()
            },
            backend,
            Notices::default(),
        );
        let client = rig.connect(None);
        rig.run(507);
        assert_eq!(
            rig.ask(client, "Look", table! {}),
            [expected],
            "{clock:?} at {speed}"
        );
    }
}

#[test]
fn a_paused_engine_needs_no_timer() {
    let mut rig = Rig::new(Real, FakeBackend::default());
    let client = rig.connect(None);
    assert!(!rig.is_idle());
    rig.ask(client, "Pause", table! {});
    assert!(rig.is_idle());
}

#[test]
fn only_a_paced_step_takes_wall_time() {
    for (clock, ack_ms) in [(Real, 0), (Stepped, 0), (Paced, 200)] {
        let mut rig = Rig::new(clock, FakeBackend::paused());
        let client = rig.connect(None);
        rig.send(client, "Step", step(10, true));
        if ack_ms > 0 {
            assert_eq!(rig.run(ack_ms - 1), NOTHING);
        }
        assert_eq!(rig.run(2), ["1 Step@0"], "{clock:?}");
        assert_eq!(rig.ask(client, "Look", table! {}), ["1 Look@10"]);
    }
}

#[test]
fn a_long_step_is_cut_into_turns_and_ends_when_its_client_leaves() {
    let mut rig = Rig::new(Real, FakeBackend::paused());
    rig.work_time = Duration::from_millis(1);
    let [leaving, next] = [rig.connect(None), rig.connect(None)];
    rig.send(leaving, "Step", step(1_000_000, true));
    rig.send(next, "Look", table! {});
    assert_eq!(rig.turn(), NOTHING);

    rig.event(Event::Ended(leaving));
    let cut_short =
        "1 error: The step was cut short, because its client closed its end of the socket.";
    // Each of the two turns has run three frames.
    assert_eq!(rig.run(0), [cut_short, "2 Look@6", "close 1"]);
}

#[test]
fn unawaited_paced_frames_end_with_their_client() {
    let mut rig = Rig::new(Paced, FakeBackend::paused());
    let [leaving, next] = [rig.connect(None), rig.connect(None)];
    rig.send(leaving, "Step", step(100, false));
    rig.run(70);
    rig.event(Event::Ended(leaving));
    assert_eq!(rig.run(1000), ["close 1"]);
    assert_eq!(rig.ask(next, "Look", table! {}), ["2 Look@3"]);
}

#[test]
fn a_delayed_reply_holds_up_its_own_socket_only() {
    let mut rig = Rig::new(Stepped, FakeBackend::default());
    let [slow, other] = [rig.connect(None), rig.connect(None)];
    rig.send(slow, "Slow", table! { "ms" => 300 });
    rig.send(slow, "Look", table! {});
    rig.send(other, "Look", table! {});
    assert_eq!(rig.run(299), ["2 Look@0"]);
    assert_eq!(rig.run(2), ["1 Slow@0", "1 Look@0"]);
}

#[test]
fn a_panic_in_a_frame_fails_its_step_and_stops_the_wall_clock() {
    let mut backend = FakeBackend::default();
    backend.crash_frame = Some(3);
    let mut rig = Rig::new(Real, backend);
    let client = rig.connect(None);
    let bug = "a bug in beamng-mock ended a frame; please report it with the log";
    assert_eq!(
        rig.ask(client, "Step", step(10, true)),
        [format!("1 error: {bug}")]
    );
    assert_eq!(rig.notice_texts(), [bug]);
    rig.run(1000);
    assert_eq!(rig.ask(client, "Look", table! {}), ["1 Look@3"]);
}

#[test]
fn a_refused_notice_of_a_frame_fails_the_step_or_else_the_run() {
    for is_awaited in [true, false] {
        let mut backend = FakeBackend::default();
        backend.notice_frame = Some(2);
        let notices = Notices::new(RefusalPolicy::UnlessHarmless, &[]);
        let mut rig = Rig::with(Options::stepped(), backend, notices);
        let client = rig.connect(None);
        let outputs = rig.ask(client, "Step", step(5, is_awaited));
        if is_awaited {
            assert!(outputs[0].starts_with("1 error: Refused by beamng-mock: the car is stuck"));
            assert_eq!(rig.notice_texts(), ["the car is stuck"]);
        } else {
            assert_eq!(outputs, NOTHING);
            assert_eq!(
                rig.notice_texts(),
                [
                    "the car is stuck",
                    "no client can know that the car is stuck"
                ]
            );
        }
    }
}
