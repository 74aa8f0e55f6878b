//! The commands of the server's owner.

use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};

use server_core::{BackendSwitch, ClockMode, Command, CommandError, Completion, Done, Event};
use tcom_protocol::{Request, table};

use crate::fake_backend::FakeBackend;
use crate::rig::{NOTHING, Rig, step};

struct ResultSender<T>(Sender<Result<T, CommandError>>);

impl<T: Send> Completion<T> for ResultSender<T> {
    fn complete(self: Box<Self>, result: Result<T, CommandError>) {
        self.0.send(result).unwrap();
    }

    fn is_abandoned(&self) -> bool {
        false
    }
}

fn command<T: Send + 'static>(
    rig: &mut Rig,
    make: impl FnOnce(Done<T>) -> Command,
) -> Receiver<Result<T, CommandError>> {
    let (sender, receiver) = mpsc::channel();
    rig.event(Event::Command(make(Box::new(ResultSender(sender)))));
    receiver
}

#[test]
fn a_change_waits_for_a_step_and_an_inspection_does_not() {
    let mut rig = Rig::new(ClockMode::Paced, FakeBackend::paused());
    let client = rig.connect(None);
    rig.send(client, "Step", step(10, true));

    let (sender, calls) = mpsc::channel();
    for (name, make) in [
        ("modify", Command::Modify as fn(_) -> _),
        ("inspect", Command::Inspect),
    ] {
        let sender = sender.clone();
        rig.event(Event::Command(make(Box::new(move |_| {
            sender.send(name).unwrap();
            Vec::new()
        }))));
    }
    rig.run(100);
    assert_eq!(calls.try_iter().collect::<Vec<_>>(), ["inspect"]);
    rig.run(101);
    assert_eq!(calls.try_iter().collect::<Vec<_>>(), ["modify"]);
}

#[test]
fn a_reset_drops_clients_steps_and_waiting_commands() {
    let mut rig = Rig::new(ClockMode::Paced, FakeBackend::paused());
    let client = rig.connect(None);
    rig.send(client, "Step", step(10, true));
    rig.run(100);
    let waiting = command(&mut rig, |done| Command::Request(Request::default(), done));

    let reset = command(&mut rig, |done| Command::Reset(BackendSwitch::Keep, done));
    assert_eq!(reset.try_recv(), Ok(Ok(())));
    assert_eq!(waiting.try_recv(), Err(TryRecvError::Disconnected));
    assert_eq!(rig.run(1000), ["abort"]);
    assert_eq!(rig.ask(client, "Look", table! {}), NOTHING);
    let next = rig.connect(None);
    assert_eq!(rig.ask(next, "Look", table! {}), ["2 Look@0"]);
}

#[test]
fn a_reset_can_bring_another_backend_and_then_the_first_again() {
    let mut rig = Rig::new(ClockMode::Real, FakeBackend::paused());
    let running = BackendSwitch::Replace(Box::<FakeBackend>::default());
    let cases = [
        (running, "1 Look@5"),
        (BackendSwitch::Keep, "2 Look@5"),
        (BackendSwitch::Restore, "3 Look@0"),
    ];
    for (switch, expected) in cases {
        let _done = command(&mut rig, |done| Command::Reset(switch, done));
        rig.run(110);
        let client = rig.connect(None);
        assert_eq!(rig.ask(client, "Look", table! {}), [expected]);
    }
}

#[test]
fn a_backend_without_a_world_takes_no_request_of_the_owner() {
    let mut rig = Rig::new(ClockMode::Stepped, FakeBackend::default());
    let result = command(&mut rig, |done| Command::Request(Request::default(), done));
    rig.run(0);
    let unsupported = CommandError::Unsupported("a replay has no world to change");
    assert_eq!(result.try_recv(), Ok(Err(unsupported)));
}
