//! A minimal client of the game's protocol, for the tools that talk to a live host.

use std::str::FromStr;
use std::time::Duration;
use std::{fmt, io};

use futures_util::{SinkExt, StreamExt};
use tcom_capture::Message;
use tcom_protocol::messages::{Hello, StartVehicleConnection};
use tcom_protocol::{FrameCodec, ProtocolVersion, Request, Table, error_text, printable, table};
use tokio::net::TcpStream;
use tokio_util::codec::Framed;

/// The timeout is long because the game takes a minute to load a large level, and answers nobody
/// meanwhile.
const REPLY_TIMEOUT: Duration = Duration::from_secs(300);

/// The address of a simulator, written as `HOST:PORT`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// A host name or an IP address.
    pub host: String,
    /// The game-engine port.
    pub port: u16,
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const HINT: &str = "give HOST:PORT, such as localhost:25252";
        let (host, port) = text.trim().rsplit_once(':').ok_or(HINT)?;
        if host.is_empty() || host.contains('/') {
            return Err(HINT);
        }
        let Ok(port @ 1..) = port.parse::<u16>() else {
            return Err(HINT);
        };
        Ok(Self {
            // An IPv6 address comes in brackets.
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

/// One connection to the game engine or to a vehicle. Its errors name the address.
pub struct Client {
    frames: Framed<TcpStream, FrameCodec>,
    address: Address,
    /// The `_id` of the next request that this client composes itself.
    next_id: u32,
}

impl Client {
    /// Connects without sending anything.
    pub async fn connect(address: Address) -> io::Result<Self> {
        let stream = TcpStream::connect((address.host.as_str(), address.port))
            .await
            .map_err(|error| {
                io::Error::other(format!(
                    "cannot reach {address}: {error}; \
                     start a mock there, or the game with -tcom -tport {}",
                    address.port
                ))
            })?;
        stream.set_nodelay(true)?;
        Ok(Self {
            frames: Framed::new(stream, FrameCodec::for_replies()),
            address,
            next_id: 0,
        })
    }

    /// Connects and exchanges `Hello`. The reply is not checked, so any version of the game will
    /// do.
    pub async fn connect_with_hello(address: Address) -> io::Result<Self> {
        let mut client = Self::connect(address).await?;
        let version = ProtocolVersion::NEWEST.to_string();
        let hello = Request::of(Hello::TYPE, table! { "protocolVersion" => version });
        client.request(hello).await?;
        Ok(client)
    }

    /// Sends a message as it is, with its own `_id`.
    pub async fn send(&mut self, message: &Message) -> io::Result<()> {
        self.frames
            .send(message.frame().clone())
            .await
            .map_err(|error| self.connection_lost(error))
    }

    /// Waits for the next message, for at most [`REPLY_TIMEOUT`].
    pub async fn receive(&mut self) -> io::Result<Message> {
        match tokio::time::timeout(REPLY_TIMEOUT, self.frames.next()).await {
            Ok(Some(Ok(frame))) => Ok(Message::from_frame(frame)),
            Ok(Some(Err(error))) => Err(self.connection_lost(error)),
            Ok(None) => Err(self.connection_lost("it has closed the connection")),
            Err(_) => {
                let timeout_s = REPLY_TIMEOUT.as_secs();
                Err(self.connection_lost(format_args!("no reply in {timeout_s} s")))
            }
        }
    }

    /// Gives `request` the next `_id` and sends it, without waiting for the reply.
    pub async fn send_request(&mut self, request: Request) -> io::Result<()> {
        let mut request = request.into_table();
        request.push("_id", self.next_id);
        self.next_id += 1;
        self.send(&Message::request(request)).await
    }

    /// Sends `request`, and returns its reply, which may be an error reply.
    pub async fn request(&mut self, request: Request) -> io::Result<Table> {
        self.send_request(request).await?;
        self.receive().await.map(Message::into_table)
    }

    /// Asks the game engine to open the port of the vehicle `name`. The inner error is the game's
    /// reason why the vehicle has no port.
    pub async fn vehicle_address(&mut self, name: &str) -> io::Result<Result<Address, String>> {
        let request = Request::of(
            StartVehicleConnection::TYPE,
            table! { "vid" => name.to_owned() },
        );
        let reply = self.request(request).await?;
        let Some(port) = reply["result"].as_number() else {
            let cause = error_text(&reply).unwrap_or("The vehicle has no port.");
            return Ok(Err(printable(cause)));
        };
        Ok(Ok(Address {
            host: self.address.host.clone(),
            port: port as u16,
        }))
    }

    fn connection_lost(&self, cause: impl fmt::Display) -> io::Error {
        io::Error::other(format!("lost {}: {cause}", self.address))
    }
}
