//! The order in which requests on several sockets are served.

use server_core::ClockMode::{Paced, Real, Stepped};
use server_core::Event;
use tcom_protocol::table;

use crate::fake_backend::FakeBackend;
use crate::rig::{NOTHING, Rig, step};

#[test]
fn requests_are_served_in_the_order_of_their_arrival() {
    for clock in [Real, Paced, Stepped] {
        let mut rig = Rig::new(clock, FakeBackend::paused());
        let [ge, car] = [rig.connect(None), rig.connect(Some("a"))];
        for (socket, name) in [
            (car, "First"),
            (ge, "Second"),
            (car, "Third"),
            (ge, "Fourth"),
        ] {
            rig.send(socket, name, table! {});
        }
        rig.event(Event::Ended(ge));
        let expected = [
            "2 First@0",
            "1 Second@0",
            "2 Third@0",
            "1 Fourth@0",
            "close 1",
        ];
        assert_eq!(rig.run(0), expected, "{clock:?}");
    }
}

#[test]
fn a_vehicle_answers_during_a_paced_step_and_the_game_engine_waits() {
    let mut rig = Rig::new(Paced, FakeBackend::paused());
    let [stepper, other, car] = [rig.connect(None), rig.connect(None), rig.connect(Some("a"))];
    rig.send(stepper, "Step", step(10, true));
    assert_eq!(rig.run(50), NOTHING);
    rig.send(other, "Look", table! {});
    assert_eq!(rig.ask(car, "Look", table! {}), ["3 Look@2"]);
    assert_eq!(rig.run(200), ["1 Step@0", "2 Look@10"]);
}

/// A client that sends a `Step` without an ack and then polls a vehicle uses two sockets, which are
/// read in no fixed order.
#[test]
fn under_a_stepped_clock_a_poll_waits_for_an_unawaited_step_that_is_read_later() {
    let cases = [
        (Stepped, 0, "2 Look@10"),
        (Stepped, 1, "2 Look@10"),
        (Stepped, 2, "2 Look@10"),
        // By then, everything that was sent before the poll has been read.
        (Stepped, 3, "2 Look@0"),
        (Real, 0, "2 Look@0"),
    ];
    for (clock, turns_between, expected) in cases {
        let mut rig = Rig::new(clock, FakeBackend::paused());
        let [ge, car] = [rig.connect(None), rig.connect(Some("a"))];
        rig.send(car, "Look", table! {});
        let mut outputs = Vec::new();
        for _ in 0..turns_between {
            outputs.extend(rig.turn());
        }
        outputs.extend(rig.ask(ge, "Step", step(10, false)));
        assert_eq!(outputs, [expected], "{clock:?} after {turns_between} turns");
    }
}

#[test]
fn a_job_holds_up_the_game_engine_and_under_a_stepped_clock_the_vehicles_too() {
    let cases: [(_, &[&str], &[&str]); 2] = [
        (Real, &["job", "2 Look@0"], &["1 Render@0", "1 Look@0"]),
        (Stepped, &["job"], &["1 Render@0", "1 Look@0", "2 Look@0"]),
    ];
    for (clock, during, after) in cases {
        let mut rig = Rig::new(clock, FakeBackend::paused());
        let [ge, car] = [rig.connect(None), rig.connect(Some("a"))];
        rig.send(ge, "Render", table! {});
        rig.send(ge, "Look", table! {});
        assert_eq!(rig.ask(car, "Look", table! {}), during, "{clock:?}");
        rig.finish_job();
        assert_eq!(rig.run(0), after, "{clock:?}");
    }
}

#[test]
fn jobs_run_one_at_a_time() {
    let mut rig = Rig::new(Real, FakeBackend::paused());
    let [first, second] = [rig.connect(Some("a")), rig.connect(Some("b"))];
    rig.send(first, "Render", table! {});
    assert_eq!(rig.ask(second, "Render", table! {}), ["job"]);
    rig.finish_job();
    assert_eq!(rig.run(0), ["1 Render@0", "job"]);
    rig.finish_job();
    assert_eq!(rig.run(0), ["2 Render@0"]);
}

#[test]
fn a_panic_in_a_handler_costs_one_request() {
    let mut rig = Rig::new(Stepped, FakeBackend::default());
    let client = rig.connect(None);
    rig.send(client, "Crash", table! {});
    let bug = "1 error: a bug in beamng-mock ended Crash; please report it with the log";
    assert_eq!(rig.ask(client, "Look", table! {}), [bug, "1 Look@0"]);
}
