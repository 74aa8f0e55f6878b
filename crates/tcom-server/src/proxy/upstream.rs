//! The game behind a proxy: where it is, and how to connect to it.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tcom_protocol::{Dialect, Frame, FrameCodec, Framing, Reply, Request, Table, msgpack};
use tokio::net::TcpStream;
use tokio_util::codec::Framed;

/// The address of the game that a proxy forwards to.
#[derive(Debug, Clone)]
pub struct Upstream {
    /// The game's host name or IP address.
    pub host: String,
    /// The game's game-engine port.
    pub port: u16,
    /// Starts the game again after a `Quit`, if the proxy owns the game's process.
    pub launcher: Option<Arc<dyn Launcher>>,
}

/// Owns the process of the game behind a proxy.
pub trait Launcher: Debug + Send + Sync {
    /// Starts the game unless it is running, and blocks until the game's port is open.
    fn ensure_running(&self) -> Result<(), String>;

    /// Called when the game has acknowledged a `Quit`, and is about to exit.
    fn on_quit(&self);
}

impl Upstream {
    /// Returns the address of a vehicle's port on the game's host. The result has no launcher,
    /// because a restarted game would not have that port.
    pub(super) fn for_vehicle_port(&self, port: u16) -> Self {
        Self {
            host: self.host.clone(),
            port,
            launcher: None,
        }
    }

    /// Connects to the game, after the launcher, if there is one, has made sure that it runs.
    pub(super) async fn connect(self) -> Result<TcpStream, String> {
        let Self {
            host,
            port,
            launcher,
        } = self;
        if let Some(launcher) = launcher {
            tokio::task::spawn_blocking(move || launcher.ensure_running())
                .await
                .map_err(|error| error.to_string())??;
        }
        let result = TcpStream::connect((host.as_str(), port)).await;
        result.map_err(|error| {
            let remedy = "Start the game with -tcom, and give its -tport in --to.";
            format!("The proxy cannot reach the game at {host}:{port}: {error}. {remedy}")
        })
    }

    /// Sends one request of the proxy's own on a new socket, and returns the first reply. The reply
    /// is empty for a request that the game does not answer.
    pub(super) async fn request(
        self,
        request: Request,
        timeout: Duration,
    ) -> Result<Reply, String> {
        match tokio::time::timeout(timeout, self.request_without_timeout(request)).await {
            Ok(result) => result,
            Err(_) => Err(format!(
                "The game has not answered in {} s.",
                timeout.as_secs()
            )),
        }
    }

    async fn request_without_timeout(self, request: Request) -> Result<Reply, String> {
        let mut frames = Framed::new(self.connect().await?, FrameCodec::for_replies());

        let is_unawaited = request.is_unawaited();
        let mut message = request.into_table();
        message.set("_id", 0);
        let frame = Frame {
            framing: Framing::Binary,
            payload: msgpack::encode(&message, &Dialect::plain()).into(),
        };
        frames
            .send(frame)
            .await
            .map_err(|error| error.to_string())?;
        if is_unawaited {
            return Ok(Reply(Table::default()));
        }

        let Some(result) = frames.next().await else {
            return Err("The game has closed the connection.".to_owned());
        };
        let frame = result.map_err(|error| error.to_string())?;
        let message = msgpack::decode_reply(&frame.payload).map_err(|error| error.to_string())?;
        Ok(Reply(message))
    }
}
