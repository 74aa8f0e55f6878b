//! Tests over a real socket that the server survives a backend that panics.

use std::net::Ipv4Addr;

use backend_api::{Backend, Call, Effect, Host, NoticeKind, Pace};
use futures_util::{SinkExt, StreamExt};
use server_core::{ClockMode, Notices, OnQuit, Options, RulesHandle, VehiclePortMode};
use tcom_protocol::{Dialect, Frame, FrameCodec, Framing, Reply, msgpack, table};
use tcom_server::{Responder, Server};
use tokio::net::TcpStream;
use tokio_util::codec::Framed;

/// A backend that panics on the request `Crash` and in every frame.
struct PanickingBackend;

impl Backend for PanickingBackend {
    fn handle(&mut self, call: Call, _: &mut dyn Host) -> Vec<Effect> {
        let done = Effect::Reply(Reply::new("Done", table! {}));
        match call.request.kind() {
            Some("Crash") => panic!("a bug in a handler"),
            Some("Step") => vec![Effect::RunFrames(1000), done],
            _ => vec![done],
        }
    }

    fn pace(&self) -> Pace {
        Pace {
            running: false,
            frames_per_s: 60.0,
        }
    }

    fn run_frame(&mut self) -> Vec<Effect> {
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
