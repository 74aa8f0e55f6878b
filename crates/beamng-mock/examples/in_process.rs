//! Tests a Rust client against a server in its own process: `cargo run --example in_process`.

use std::error::Error;
use std::io::{Read, Write};
use std::net::TcpStream;

use beamng_mock::protocol::{Dialect, Table, msgpack, table};
use beamng_mock::{MockServer, Settings, rules};

/// Sends one request and reads its reply. This function stands in for the client under test.
fn exchange(socket: &mut TcpStream, request: Table) -> Result<Table, Box<dyn Error>> {
    let payload = msgpack::encode(&request, &Dialect::plain());
    let length = u32::try_from(payload.len())?.to_be_bytes();
    socket.write_all(&[&length[..], &payload].concat())?;

    let mut prefix = [0; 4];
    socket.read_exact(&mut prefix)?;
    let mut reply = vec![0; u32::from_be_bytes(prefix) as usize];
    socket.read_exact(&mut reply)?;
    Ok(msgpack::decode(&reply)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut settings = Settings::default();
    settings.port = vec![0];
    // The server stops when it is dropped.
    let server = MockServer::start(&settings)?;

    let rule = br#"{"when": {"type": "GetGravity", "nth": 2}, "then": {"error": "boom"}}"#;
    server.steering().add_rules(vec![rules::read_json(rule)?])?;

    let mut socket = TcpStream::connect(server.address())?;
    assert_eq!(
        exchange(&mut socket, table! { "type" => "GetGravity" })?["gravity"].as_number(),
        Some(-9.807)
    );
    assert_eq!(
        exchange(&mut socket, table! { "type" => "GetGravity" })?["bngError"].as_text(),
        Some("boom")
    );

    let expectation = rules::read_json(br#"{"when": {"type": "GetGravity"}, "times": 2}"#)?;
    let verdict = server.steering().journal().verify(&expectation)?;
    assert!(verdict.passed, "{}", verdict.message);
    println!("{}", verdict.message);
    Ok(())
}

#[test]
fn the_example_passes() {
    main().unwrap();
}
