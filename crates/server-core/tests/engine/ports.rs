//! Vehicles' ports, and what a `Quit` does to the sockets.

use server_core::{ClockMode, Notices, OnQuit, Options, VehiclePortMode};
use tcom_protocol::table;

use crate::fake_backend::FakeBackend;
use crate::rig::{FIRST_FREE_PORT, NOTHING, Rig, TAKEN_PORT, step};

fn rig_with(options: Options) -> Rig {
    Rig::with(options, FakeBackend::default(), Notices::default())
}

#[test]
fn a_vehicle_keeps_its_port_until_it_is_removed() {
    let mut rig = Rig::new(ClockMode::Stepped, FakeBackend::default());
    let ge = rig.connect(None);
    let announced = [format!("1 StartVehicleConnection@0 port {FIRST_FREE_PORT}")];
    for _ in 0..2 {
        assert_eq!(
            rig.ask(ge, "StartVehicleConnection", table! { "vid" => "a" }),
            announced
        );
    }
    let car = rig.connect(Some("a"));
    assert_eq!(
        rig.ask(ge, "DespawnVehicle", table! { "vid" => "a" }),
        ["1 DespawnVehicle@0", "close 2"]
    );
    assert_eq!(rig.ask(car, "Look", table! {}), NOTHING);
}

#[test]
fn the_ports_of_a_range_are_used_in_rotation() {
    let vehicle_ports = VehiclePortMode::Range(TAKEN_PORT - 1..=TAKEN_PORT + 2);
    let mut rig = rig_with(Options {
        vehicle_ports,
        ..Options::stepped()
    });
    let ge = rig.connect(None);
    let full = "error: No port for vehicle 'e': all ports of --vehicle-ports 30000-30003 are in use; \
        widen the range, or use shared.";
    let script = [
        ("StartVehicleConnection", "a", "port 30000"),
        ("StartVehicleConnection", "b", "port 30002"),
        ("DespawnVehicle", "a", "DespawnVehicle@0"),
        ("StartVehicleConnection", "c", "port 30003"),
        ("StartVehicleConnection", "d", "port 30000"),
        ("StartVehicleConnection", "e", full),
    ];
    for (name, vehicle, expected) in script {
        let outputs = rig.ask(ge, name, table! { "vid" => vehicle });
        assert!(outputs[0].ends_with(expected), "{outputs:?}");
    }
}

#[test]
fn quit_resets_or_ends_the_server_or_is_ignored() {
    let cases: [(_, &[&str], &[&str]); 3] = [
        (
            OnQuit::Reset,
            &["1 Quit@5", "close 1", "close 2"],
            &["3 Look@0"],
        ),
        (
            OnQuit::Exit,
            &["1 Quit@5", "close 1", "close 2", "exit None"],
            &[],
        ),
        (OnQuit::Ignore, &["1 Quit"], &["3 Look@5"]),
    ];
    for (on_quit, at_quit, afterwards) in cases {
        let mut rig = rig_with(Options {
            on_quit,
            ..Options::stepped()
        });
        let ge = rig.connect(None);
        rig.connect(Some("a"));
        rig.ask(ge, "Step", step(5, true));
        assert_eq!(rig.ask(ge, "Quit", table! {}), at_quit, "{on_quit:?}");

        let next = rig.connect(None);
        rig.send(next, "Look", table! {});
        assert_eq!(rig.turn(), afterwards, "{on_quit:?}");
    }
}

#[test]
fn a_quit_that_cuts_off_another_client_raises_a_notice_but_a_silent_probe_does_not_count() {
    for (has_spoken, notice_count) in [(false, 0), (true, 1)] {
        let mut rig = rig_with(Options::stepped());
        let [quitter, other] = [rig.connect(None), rig.connect(None)];
        if has_spoken {
            rig.ask(other, "Look", table! {});
        }
        rig.ask(quitter, "Quit", table! {});
        assert_eq!(rig.notice_texts().len(), notice_count);
    }
}
