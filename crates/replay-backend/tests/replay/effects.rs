//! The effects that a local server hides: vehicle ports and delays. Also the reset of a backend.

use std::time::Duration;

use backend_api::{Backend, Call, Effect, Host, Matching, Notice, Origin, Sender, VehicleKey};
use replay_backend::ReplayBackend;
use tcom_capture::Delay;
use tcom_protocol::{Dialect, Failure, Reply, Request, Table, table};
use tempfile::TempDir;

use crate::exchanges::{Exchange, connect, get_gravity, pause, poll, quit, step};
use crate::rig::{LATENCY_S, REQUEST_INTERVAL_S, Setup};

/// A host that gives each vehicle the port 100 plus its key.
struct NumberedPorts;

impl Host for NumberedPorts {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        panic!("unexpected notice: {}", notice.message);
    }

    fn open_vehicle_port(&mut self, vehicle: VehicleKey, _: &str) -> Result<u16, Failure> {
        Ok(100 + vehicle.0 as u16)
    }

    fn offer_vehicle_port(&mut self, vehicle: VehicleKey, name: &str) -> Option<u16> {
        self.open_vehicle_port(vehicle, name).ok()
    }

    fn listed_vehicle_port(&self, _: VehicleKey) -> Option<u16> {
        None
    }

    fn is_only_client(&self) -> bool {
        true
    }
}

/// The effects of one request, apart from its reply.
#[derive(Default)]
struct Outcome {
    closed_ports: Vec<VehicleKey>,
    delay: Option<Delay>,
}

fn load(setup: Setup) -> ReplayBackend {
    setup.load(&TempDir::new().unwrap()).unwrap()
}

/// Sends the request of `exchange` to the port `origin`, and checks the reply.
#[track_caller]
fn send(backend: &mut ReplayBackend, origin: Origin, exchange: Exchange) -> Outcome {
    let call = Call {
        request: &Request::new(exchange.request),
        origin,
        sender: Sender::Socket(1),
        dialect: &Dialect::default(),
    };
    let mut outcome = Outcome::default();
    let mut replies = Vec::new();
    for effect in backend.handle(call, &mut NumberedPorts) {
        match effect {
            Effect::Reply(Reply(reply)) => replies.push(reply),
            Effect::CloseVehiclePort(vehicle) => outcome.closed_ports.push(vehicle),
            Effect::DelayReplies(delay) => outcome.delay = Some(delay),
            _ => panic!("unexpected effect of {:?}", call.request),
        }
    }
    assert_eq!(replies, exchange.reply.as_slice());
    outcome
}

fn list_vehicles(ports: &[(&'static str, i32)]) -> Exchange {
    let vehicles: Table = ports
        .iter()
        .map(|&(name, port)| (name, table! { "port" => port }))
        .collect();
    Exchange::new(
        table! { "type" => "GetCurrentVehicles" },
        table! { "type" => "GetCurrentVehicles", "result" => vehicles },
    )
}

#[test]
fn recorded_ports_are_replaced_by_the_servers_own() {
    let recorded = [
        connect("other", 5000),
        list_vehicles(&[("ego", 5001), ("other", 5000)]),
        poll(1),
    ];
    let backend = &mut load(Setup::new(Matching::Sequence, &recorded));

    send(backend, Origin::Ge, connect("other", 100));
    send(
        backend,
        Origin::Ge,
        list_vehicles(&[("ego", 101), ("other", 100)]),
    );
    // The recorded client took this port from the list, without asking for it.
    send(backend, Origin::Ge, connect("ego", 101));
    send(backend, Origin::Vehicle(VehicleKey(1)), poll(1));
}

#[test]
fn a_port_closes_when_its_vehicle_is_gone() {
    let despawn = Exchange::new(
        table! { "type" => "DespawnVehicle", "vid" => "other" },
        table! { "type" => "VehicleDespawned" },
    );
    let load_scenario = Exchange::new(
        table! { "type" => "LoadScenario", "path" => "/levels/a.json" },
        table! { "type" => "MapLoaded" },
    );
    let cases: [(Exchange, &[VehicleKey]); 4] = [
        (despawn.clone(), &[VehicleKey(1)]),
        (despawn.fails("No."), &[]),
        (load_scenario, &[VehicleKey(0), VehicleKey(1)]),
        (pause(), &[]),
    ];
    for (exchange, closed_ports) in cases {
        let recorded = [
            connect("ego", 5000),
            connect("other", 5001),
            exchange.clone(),
        ];
        let backend = &mut load(Setup::new(Matching::Sequence, &recorded));
        send(backend, Origin::Ge, connect("ego", 100));
        send(backend, Origin::Ge, connect("other", 101));
        assert_eq!(
            send(backend, Origin::Ge, exchange).closed_ports,
            closed_ports
        );
    }
}

#[test]
fn recorded_timing_is_the_latency_or_else_the_gap_between_replies() {
    let latency = Delay::AfterRequest(Duration::from_secs_f64(LATENCY_S));
    let gap = Delay::AfterLastReply(Duration::from_secs_f64(REQUEST_INTERVAL_S));
    // Each row says whether timing is kept, whether requests were recorded, and the delay.
    let cases = [
        (false, true, None),
        (true, true, Some(latency)),
        (true, false, Some(gap)),
    ];
    for matching in [Matching::Sequence, Matching::Time] {
        for (keeps_timing, has_requests, delay) in cases {
            let setup = Setup::new(matching, &[pause(), step(10)]);
            let backend = &mut load(Setup {
                keeps_timing,
                has_requests,
                ..setup
            });
            send(backend, Origin::Ge, pause());
            assert_eq!(
                send(backend, Origin::Ge, step(10)).delay,
                delay,
                "{matching:?}"
            );
        }
    }
}

#[test]
fn a_reset_returns_to_the_first_run_and_starts_a_new_summary() {
    let recorded = [
        get_gravity(-1.0),
        quit(),
        get_gravity(-2.0),
        quit(),
        get_gravity(-3.0),
    ];
    let backend = &mut load(Setup::new(Matching::Request, &recorded));
    let miss = "Replay miss of Pause on GE: the recording has no Pause on this connection.";
    backend.restart();
    send(backend, Origin::Ge, get_gravity(-2.0));
    send(backend, Origin::Ge, pause().fails(miss));

    backend.reset();
    send(backend, Origin::Ge, get_gravity(-1.0));
    assert_eq!(backend.monitor().summary(true).miss_count, 1);
    assert_eq!(backend.monitor().summary(false).miss_count, 0);
}
