//! Clients of several dialects on real sockets, which tell what each request was answered with.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use beamng_mock::{ClockMode, MockServer, Settings};
use tcom_protocol::{Dialect, Framing, Request, Table, msgpack, table};

/// What each client says in its `Hello`.
pub const VERSIONS: [&str; 4] = ["v1.27", "v1.27", "v1.23", "v1.21"];
const BARRIER_ID: i32 = -1;

pub struct Session {
    pub server: MockServer,
    /// By client and vehicle.
    sockets: BTreeMap<(usize, Option<String>), Socket>,
}

/// What came back for one request.
#[derive(Debug, PartialEq)]
pub struct Answer {
    pub replies: Vec<Table>,
    pub dialect: Dialect,
    pub has_closed: bool,
}

struct Socket(TcpStream, Dialect);

impl Socket {
    fn open(address: SocketAddr, client: usize) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream
            .set_nodelay(true)
            .and(stream.set_read_timeout(Some(Duration::from_secs(120))))
            .unwrap();
        let mut socket = Self(stream, Dialect::default());
        socket.ask(&Request(
            table! { "type" => "Hello", "protocolVersion" => VERSIONS[client] },
        ));
        socket
    }

    /// A second request shows where the replies to the first end, even if it has none.
    fn ask(&mut self, request: &Request) -> Answer {
        self.1 = self.1.after(request, Framing::Binary, None);
        for message in [
            &request.0,
            &table! { "type" => "Hello", "_id" => BARRIER_ID },
        ] {
            let payload = msgpack::encode(message, &Dialect::plain());
            let _ = self
                .0
                .write_all(&[&(payload.len() as u32).to_be_bytes()[..], &payload].concat());
        }
        let mut replies = Vec::new();
        loop {
            match self.receive() {
                Some(reply) if reply["_id"] != BARRIER_ID.into() => replies.push(reply),
                last => {
                    return Answer {
                        replies,
                        dialect: self.1,
                        has_closed: last.is_none(),
                    };
                }
            }
        }
    }

    fn receive(&mut self) -> Option<Table> {
        let mut prefix = [0; 4];
        if let Err(error) = self.0.read_exact(&mut prefix) {
            assert_ne!(
                error.kind(),
                std::io::ErrorKind::WouldBlock,
                "the server hangs"
            );
            return None;
        }
        let mut payload = vec![0; u32::from_be_bytes(prefix) as usize];
        self.0.read_exact(&mut payload).unwrap();
        Some(msgpack::decode(&payload).unwrap())
    }
}

impl Session {
    pub fn start() -> Self {
        let mut settings = Settings::default();
        (settings.port, settings.clock, settings.world.start) =
            (vec![0], ClockMode::Stepped, Some("two_cars".into()));
        (settings.world.advertise_user_path, settings.home) =
            (Some("/user".into()), Some("/home".into()));
        Self {
            server: MockServer::start(&settings).unwrap(),
            sockets: BTreeMap::new(),
        }
    }

    /// `None` if there is no such vehicle.
    pub fn ask(
        &mut self,
        client: usize,
        vehicle: Option<&str>,
        request: &Request,
    ) -> Option<Answer> {
        let key = (client, vehicle.map(str::to_owned));
        let is_open = |socket: &mut Socket| {
            !socket
                .ask(&Request(table! { "type" => "Hello" }))
                .has_closed
        };
        if !self.sockets.get_mut(&key).is_some_and(is_open) {
            let mut address = self.server.address();
            if let Some(name) = &key.1 {
                let asking = Request(table! { "type" => "StartVehicleConnection", "vid" => name });
                address.set_port(
                    self.ask(client, None, &asking)?.replies[0]["result"].as_number()? as u16,
                );
            }
            self.sockets
                .insert(key.clone(), Socket::open(address, client));
        }
        Some(self.sockets.get_mut(&key)?.ask(request))
    }

    /// The JSON that answers a request such as `GET /state`.
    pub fn http(&self, request: &str, body: &[u8]) -> Table {
        let (mut stream, mut answer) = (
            TcpStream::connect(self.server.admin_address().unwrap()).unwrap(),
            String::new(),
        );
        let head = format!(
            "{request} HTTP/1.0\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 20"), "{answer}");
        tcom_protocol::literal::read(answer.split_once("\r\n\r\n").unwrap().1.as_bytes()).unwrap()
    }
}
