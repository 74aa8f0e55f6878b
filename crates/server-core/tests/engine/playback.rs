//! A capture that plays in the background of a running server.

use std::io;
use std::sync::mpsc::{self, Receiver, Sender};

use backend_api::{Effect, Playback, PlaybackEnd};
use server_core::ClockMode;
use tcom_capture::{Event, Message, Player, Record, Sink, Transcript};
use tcom_protocol::{Table, table};

use crate::fake_backend::FakeBackend;
use crate::rig::{Rig, describe_reply, step};

/// Sends each reply as text, with the time at which it was played.
struct ReplyLog(Sender<String>);

impl Sink for ReplyLog {
    fn write(&mut self, record: &Record) -> io::Result<()> {
        if let Event::Reply(reply) = &record.event {
            let line = format!("{:.2} {}", record.time_s, describe_reply(reply.table()));
            self.0.send(line).unwrap();
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts a server that plays requests at the given times. The receiver gets the replies, and then
/// the way in which the playback has ended.
fn play(
    clock: ClockMode,
    mut backend: FakeBackend,
    gap_s: Option<f64>,
    script: Vec<(f64, &'static str, Table)>,
) -> (Rig, Receiver<String>) {
    let records = script.into_iter().map(|(time_s, name, mut fields)| {
        fields.push("type", name);
        Ok(Record::new(
            time_s,
            0,
            None,
            Event::Request(Message::request(fields)),
        ))
    });
    let (sender, log) = mpsc::channel();
    let transcript = Transcript {
        sinks: vec![Box::new(ReplyLog(sender.clone()))],
        ..Transcript::default()
    };
    let on_end = move |_, end| {
        sender.send(format!("{end:?}")).unwrap();
        if end == PlaybackEnd::ReachedQuit {
            vec![Effect::Quit]
        } else {
            Vec::new()
        }
    };
    backend.playback = Some(Playback {
        player: Player::new(Box::new(records), gap_s, None, transcript),
        on_end: Box::new(on_end),
        position: Default::default(),
    });
    (Rig::new(clock, backend), log)
}

#[test]
fn requests_are_played_at_their_times_or_at_a_fixed_gap() {
    let cases = [
        (
            None,
            ["0.02 Look@1", "0.10 Look@5", "0.12 Look@6", "Finished"],
        ),
        (
            Some(0.2),
            ["0.02 Look@1", "0.22 Look@11", "0.42 Look@21", "Finished"],
        ),
    ];
    for (gap_s, expected) in cases {
        let script = [0.0, 0.1, 0.11].map(|time_s| (time_s, "Look", table! {}));
        let (mut rig, log) = play(
            ClockMode::Real,
            FakeBackend::default(),
            gap_s,
            script.into(),
        );
        rig.run(1000);
        assert_eq!(log.try_iter().collect::<Vec<_>>(), expected);
    }
}

#[test]
fn in_a_pause_only_the_captures_steps_move_the_world() {
    let script = vec![
        (0.1, "Step", step(3, true)),
        (0.1, "Look", table! {}),
        (0.5, "Look", table! {}),
    ];
    let (mut rig, log) = play(ClockMode::Real, FakeBackend::paused(), None, script);
    rig.run(1000);
    assert_eq!(
        log.try_iter().collect::<Vec<_>>(),
        ["0.10 Step@0", "0.16 Look@3", "0.50 Look@3", "Finished"]
    );
    assert!(rig.is_idle());
}

#[test]
fn a_quit_of_the_capture_or_of_a_client_ends_the_playback() {
    let script = || vec![(0.1, "Quit", table! {}), (0.2, "Look", table! {})];

    let (mut rig, log) = play(ClockMode::Real, FakeBackend::default(), None, script());
    rig.connect(None);
    assert_eq!(rig.run(1000), ["close 1"]);
    assert_eq!(log.try_iter().collect::<Vec<_>>(), ["ReachedQuit"]);

    let (mut rig, log) = play(ClockMode::Real, FakeBackend::default(), None, script());
    let client = rig.connect(None);
    rig.ask(client, "Quit", table! {});
    rig.run(1000);
    assert_eq!(log.try_iter().collect::<Vec<_>>(), ["Interrupted"]);
}

#[test]
fn a_quit_of_the_capture_ends_a_step_at_its_own_frame() {
    // The quit is due in the fifth frame.
    for (frames, outputs) in [(1000, &["close 1"][..]), (5, &["1 Step@0", "close 1"])] {
        let script = vec![(0.1, "Quit", table! {})];
        let (mut rig, _log) = play(ClockMode::Stepped, FakeBackend::paused(), None, script);
        let client = rig.connect(None);
        rig.send(client, "Step", step(frames, true));
        assert_eq!(rig.ask(client, "Look", table! {}), outputs);
    }
}
