//! A server with clients of several protocol versions on real sockets. The clients tell exactly
//! which replies each request has got.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use beamng_mock::{ClockMode, MockServer, Settings};
use tcom_protocol::{Dialect, Framing, Request, Table, msgpack, table};

/// The protocol version that each client gives in its `Hello`. A client is an index into this list.
pub const CLIENT_VERSIONS: [&str; 4] = ["v1.27", "v1.27", "v1.23", "v1.21"];
/// The `_id` of the request that marks the end of another request's replies.
const BARRIER_ID: i32 = -1;
/// A server that sends nothing for this long has hung.
const READ_TIMEOUT: Duration = Duration::from_secs(120);

/// A running server, and the connections that clients have opened to it.
pub struct Session {
    pub server: MockServer,
    /// The connections by client and vehicle. The vehicle `None` is the game engine.
    connections: BTreeMap<(usize, Option<String>), Connection>,
}

/// Everything that came back for one request.
#[derive(Debug, PartialEq)]
pub struct Response {
    pub replies: Vec<Table>,
    /// The dialect that the connection had for the request.
    pub dialect: Dialect,
    /// Whether the server has closed the connection.
    pub has_closed: bool,
}

struct Connection {
    stream: TcpStream,
    dialect: Dialect,
}

impl Connection {
    /// Connects, and sends the `Hello` of `client`.
    fn open(address: SocketAddr, client: usize) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(READ_TIMEOUT)).unwrap();
        let mut connection = Self {
            stream,
            dialect: Dialect::default(),
        };
        let hello = table! { "type" => "Hello", "protocolVersion" => CLIENT_VERSIONS[client] };
        connection.request(&Request::new(hello));
        connection
    }

    fn is_open(&mut self) -> bool {
        !self
            .request(&Request::new(table! { "type" => "Hello" }))
            .has_closed
    }

    /// Sends `request`, and collects its replies. A second request follows it as a barrier, whose
    /// reply shows where the replies to the first end, even if there are none.
    fn request(&mut self, request: &Request) -> Response {
        self.dialect = self.dialect.after(request, Framing::Binary, None);
        self.send(request.table());
        self.send(&table! { "type" => "Hello", "_id" => BARRIER_ID });

        let mut replies = Vec::new();
        let has_closed = loop {
            match self.receive() {
                None => break true,
                Some(reply) if reply["_id"] == BARRIER_ID.into() => break false,
                Some(reply) => replies.push(reply),
            }
        };
        Response {
            replies,
            dialect: self.dialect,
            has_closed,
        }
    }

    fn send(&mut self, message: &Table) {
        let payload = msgpack::encode(message, &Dialect::plain());
        let length = (payload.len() as u32).to_be_bytes();
        // A closed connection shows when the reply is read.
        let _ = self.stream.write_all(&[&length[..], &payload].concat());
    }

    /// Reads one message. Returns `None` if the connection is closed.
    fn receive(&mut self) -> Option<Table> {
        let mut prefix = [0; 4];
        if let Err(error) = self.stream.read_exact(&mut prefix) {
            assert_ne!(error.kind(), ErrorKind::WouldBlock, "the server hangs");
            return None;
        }
        let mut payload = vec![0; u32::from_be_bytes(prefix) as usize];
        self.stream.read_exact(&mut payload).unwrap();
        Some(msgpack::decode(&payload).unwrap())
    }
}

impl Session {
    /// Starts a server in the scenario `two_cars`. The stepped clock and the fixed paths make two
    /// such servers give the same replies.
    pub fn start() -> Self {
        let mut settings = Settings::default();
        settings.port = vec![0];
        settings.clock = ClockMode::Stepped;
        settings.simulation.start = Some("two_cars".into());
        settings.simulation.advertise_user_path = Some("/user".into());
        settings.home = Some("/home".into());
        Self {
            server: MockServer::start(&settings).unwrap(),
            connections: BTreeMap::new(),
        }
    }

    /// Sends `request` from `client` to a vehicle or to the game engine, and connects first where
    /// needed. Returns `None` if there is no such vehicle.
    pub fn request(
        &mut self,
        client: usize,
        vehicle: Option<&str>,
        request: &Request,
    ) -> Option<Response> {
        let key = (client, vehicle.map(str::to_owned));
        if !self
            .connections
            .get_mut(&key)
            .is_some_and(Connection::is_open)
        {
            let mut address = self.server.address();
            if let Some(name) = vehicle {
                address.set_port(self.vehicle_port(client, name)?);
            }
            self.connections
                .insert(key.clone(), Connection::open(address, client));
        }
        Some(self.connections.get_mut(&key)?.request(request))
    }

    fn vehicle_port(&mut self, client: usize, name: &str) -> Option<u16> {
        let request = table! { "type" => "StartVehicleConnection", "vid" => name.to_owned() };
        let response = self.request(client, None, &Request::new(request))?;
        Some(response.replies[0]["result"].as_number()? as u16)
    }

    /// Calls a route of the HTTP API, such as `GET /state`, and returns the JSON of its response.
    pub fn http(&self, method_and_route: &str, body: &[u8]) -> Table {
        let mut stream = TcpStream::connect(self.server.admin_address().unwrap()).unwrap();
        let head = format!(
            "{method_and_route} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();

        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.0 20"), "{response}");
        let (_, json) = response.split_once("\r\n\r\n").unwrap();
        tcom_protocol::literal::read(json.as_bytes()).unwrap()
    }
}
