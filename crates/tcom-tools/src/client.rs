//! One connection to a simulator.

use std::fmt;
use std::io;
use std::str::FromStr;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tcom_capture::Message;
use tcom_protocol::{FrameCodec, ProtocolVersion, Table, error_text, printable, table};
use tokio::net::TcpStream;
use tokio_util::codec::Framed;

/// The game takes a minute to load a large level, and answers nobody meanwhile.
const PATIENCE: Duration = Duration::from_secs(300);

/// `HOST:PORT`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// A name or an IP address.
    pub host: String,
    /// The game-engine port.
    pub port: u16,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (host, port) = text
            .trim()
            .rsplit_once(':')
            .filter(|(host, _)| !host.is_empty() && !host.contains('/'))
            .unwrap_or_default();
        let port = port
            .parse()
            .ok()
            .filter(|port| *port > 0)
            .ok_or("give HOST:PORT, such as localhost:25252")?;
        Ok(Self {
            host: host.trim_matches(['[', ']']).to_owned(),
            port,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

pub struct Client {
    frames: Framed<TcpStream, FrameCodec>,
    address: Address,
    next_id: u32,
}

impl Client {
    pub async fn connect(address: Address) -> io::Result<Self> {
        let stream = TcpStream::connect((address.host.as_str(), address.port)).await;
        let remedy = format!(
            "start a mock there, or the game with -tcom -tport {}",
            address.port
        );
        let stream = stream.map_err(|error| {
            io::Error::other(format!("cannot reach {address}: {error}; {remedy}"))
        })?;
        stream.set_nodelay(true)?;
        Ok(Self {
            frames: Framed::new(stream, FrameCodec::for_replies()),
            address,
            next_id: 0,
        })
    }

    /// Connects and says `Hello`. Any version of the game will do.
    pub async fn open(address: Address) -> io::Result<Self> {
        let mut client = Self::connect(address).await?;
        client.ask(table! { "type" => "Hello", "protocolVersion" => ProtocolVersion::NEWEST.to_string() }).await?;
        Ok(client)
    }

    pub async fn send(&mut self, message: &Message) -> io::Result<()> {
        self.frames
            .send(message.frame().clone())
            .await
            .map_err(|error| self.lost(error))
    }

    pub async fn receive(&mut self) -> io::Result<Message> {
        match tokio::time::timeout(PATIENCE, self.frames.next()).await {
            Ok(Some(frame)) => frame.map(Message::raw).map_err(|error| self.lost(error)),
            Ok(None) => Err(self.lost("it has closed the connection")),
            Err(_) => Err(self.lost(format_args!("no reply in {} s", PATIENCE.as_secs()))),
        }
    }

    /// Sends a request of our own.
    pub async fn begin(&mut self, mut request: Table) -> io::Result<()> {
        request.push("_id", self.next_id);
        self.next_id += 1;
        self.send(&Message::request(request)).await
    }

    /// The reply, which may be an error.
    pub async fn ask(&mut self, request: Table) -> io::Result<Table> {
        self.begin(request).await?;
        self.receive().await.map(Message::into_table)
    }

    /// The address of a vehicle's port, or the reason why it has none.
    pub async fn vehicle_address(&mut self, name: &str) -> io::Result<Result<Address, String>> {
        let reply = self
            .ask(table! { "type" => "StartVehicleConnection", "vid" => name.to_owned() })
            .await?;
        let address = reply["result"].as_number().map(|port| Address {
            port: port as u16,
            ..self.address.clone()
        });
        Ok(address
            .ok_or_else(|| printable(error_text(&reply).unwrap_or("The vehicle has no port."))))
    }

    fn lost(&self, cause: impl fmt::Display) -> io::Error {
        io::Error::other(format!("lost {}: {cause}", self.address))
    }
}
