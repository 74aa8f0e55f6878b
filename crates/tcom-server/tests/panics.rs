//! Tests over a real socket that the server survives a backend that panics.

use std::net::Ipv4Addr;

use futures_util::{SinkExt, StreamExt};
use tcom_protocol::{
    Backend, Call, Dialect, Frame, FrameCodec, Framing, Host, NoticeKind, Pace, Reply, msgpack,
    table,
};
use tcom_server::{
    ClockMode, Notices, OnQuit, Options, Responder, RulesHandle, Server, VehiclePortMode,
};
use tokio::net::TcpStream;
use tokio_util::codec::Framed;

/// A backend that panics on the request `Crash` and in every frame.
struct PanickingBackend;

impl Backend for PanickingBackend {
    fn handle(&mut self, call: Call, host: &mut dyn Host) -> Vec<Reply> {
        match call.request.kind() {
            Some("Crash") => panic!("a bug in a handler"),
            Some("Step") => host.step(1000),
            _ => {}
        }
        vec![Reply::new("Done", table! {})]
    }

    fn pace(&self) -> Pace {
        Pace {
            running: false,
            frames_per_s: 60.0,
        }
    }

    fn run_frame(&mut self) {
        panic!("a bug in a frame");
    }

    fn restart(&mut self) {}
}

#[tokio::test]
async fn a_panic_costs_one_request() {
    let options = Options {
        host: Ipv4Addr::LOCALHOST.into(),
        ports: vec![0],
        vehicle_ports: VehiclePortMode::Any,
        advertised_port: None,
        on_quit: OnQuit::Reset,
        protocol: None,
        clock: ClockMode::Real,
        speed: 1.0,
    };
    let notices = Notices::default();
    let server = Server::bind(options, RulesHandle::default(), notices.clone()).unwrap();
    let stream = TcpStream::connect(server.addresses()[0]).await.unwrap();
    let mut client = Framed::new(stream, FrameCodec::default());
    tokio::spawn(server.run(Responder::Backend(Box::new(PanickingBackend))));

    for (kind, key, expected) in [
        ("Crash", "bngError", "Crash"),
        ("Step", "bngError", "a frame"),
        ("Other", "type", "Done"),
    ] {
        let payload = msgpack::encode(&table! { "type" => kind }, &Dialect::default()).into();
        let request = Frame {
            framing: Framing::Binary,
            payload,
        };
        client.send(request).await.unwrap();

        let frame = client.next().await.unwrap().unwrap();
        let reply = msgpack::decode(&frame.payload).unwrap();
        assert!(
            reply[key]
                .as_text()
                .is_some_and(|text| text.contains(expected)),
            "{reply:?}"
        );
    }

    let counts: Vec<_> = notices
        .report_since_reset()
        .counts
        .into_iter()
        .map(|(notice, count)| (notice.kind, count))
        .collect();
    assert_eq!(counts, [(NoticeKind::Internal, 1); 2]);
}
