//! Writes one socket's replies in order: at once, or as badly as the rules want.

use std::sync::Arc;
use std::time::Duration;

use futures_util::SinkExt;
use tcom_protocol::{Frame, FrameCodec, FrameError};
use tcom_rules::{Delivery, Ending};
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::WriteHalf;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::codec::FramedWrite;

use crate::backlog::Backlog;

/// What a waiting message costs beyond its payload.
pub const OVERHEAD_BYTES: usize = 256;
/// A larger payload is written from where it lies: a second write costs less than a copy.
const COPIED_BYTES: usize = 128 << 10;
/// How long a reply waits to be overtaken. A client may send nothing more until it has that reply.
const OVERTAKING_WAIT: Duration = Duration::from_millis(100);
/// Without a pause the system joins the pieces again.
const PIECE_PAUSE: Duration = Duration::from_millis(1);
const MAX_PIECES: usize = 64;
const THROTTLED_WRITES_PER_S: u32 = 100;
/// A reset destroys what the client has not read yet.
const READING_TIME: Duration = Duration::from_millis(50);

pub enum Outgoing {
    Frame(Frame),
    Faulty(Delivery),
}

impl Outgoing {
    /// Its bytes, and the time that it is meant to take.
    pub fn cost(&self) -> (usize, Duration) {
        match self {
            Self::Frame(frame) => (frame.payload.len() + OVERHEAD_BYTES, Duration::ZERO),
            Self::Faulty(Delivery { bytes, delay, bytes_per_s, .. }) => {
                let throttled_ms = bytes_per_s.map_or(0, |rate| 1000 * bytes.len() as u64 / u64::from(rate));
                (bytes.len() + OVERHEAD_BYTES, *delay + Duration::from_millis(throttled_ms))
            }
        }
    }
}

pub struct Outbox {
    pub waiting: UnboundedReceiver<Outgoing>,
    pub backlog: Arc<Backlog>,
}

impl Outbox {
    /// Until the engine drops its end, or a rule ends the socket.
    pub async fn write(mut self, output: WriteHalf<'_>) -> Result<Ending, FrameError> {
        let mut output = FramedWrite::new(output, FrameCodec::default());
        while let Some(first) = self.waiting.recv().await {
            let overtaker = match &first {
                Outgoing::Faulty(delivery) if delivery.is_overtaken => {
                    output.flush().await?;
                    timeout(OVERTAKING_WAIT, self.waiting.recv()).await.ok().flatten()
                }
                _ => None,
            };
            for outgoing in overtaker.into_iter().chain([first]) {
                let cost = outgoing.cost();
                match outgoing {
                    Outgoing::Frame(frame) if frame.payload.len() > COPIED_BYTES => {
                        frame.put_prefix(output.write_buffer_mut())?;
                        output.flush().await?;
                        write_all(output.get_mut(), &frame.payload, &self.backlog).await?;
                    }
                    Outgoing::Frame(frame) => output.feed(frame).await?,
                    Outgoing::Faulty(delivery) => {
                        output.flush().await?;
                        deliver(output.get_mut(), &delivery, &self.backlog).await?;
                        if let Some(ending) = delivery.ending {
                            return Ok(ending);
                        }
                    }
                }
                self.backlog.advance(cost);
            }
            if self.waiting.is_empty() {
                output.flush().await?;
            }
        }
        output.flush().await.map(|()| Ending::Close)
    }
}

/// A client that reads a large reply does not count as stalled meanwhile.
async fn write_all(output: &mut WriteHalf<'_>, mut bytes: &[u8], backlog: &Backlog) -> std::io::Result<()> {
    while !bytes.is_empty() {
        if output.write_buf(&mut bytes).await? == 0 {
            return Err(std::io::ErrorKind::WriteZero.into());
        }
        backlog.advance((0, Duration::ZERO));
    }
    Ok(())
}

async fn deliver(output: &mut WriteHalf<'_>, delivery: &Delivery, backlog: &Backlog) -> std::io::Result<()> {
    let Delivery { bytes, delay, piece_bytes, bytes_per_s, ending, .. } = delivery;
    if !delay.is_zero() {
        sleep(*delay).await;
    }
    let (started, mut sent) = (Instant::now(), 0);
    let throttled_bytes = bytes_per_s.map_or(usize::MAX, |rate| (rate / THROTTLED_WRITES_PER_S).max(1) as usize);
    let mut sizes = std::iter::repeat_n(*piece_bytes, MAX_PIECES).flatten();
    while sent < bytes.len() {
        let split = sizes.next();
        let piece = &bytes[sent..][..split.unwrap_or(usize::MAX).min(throttled_bytes).min(bytes.len() - sent)];
        sent += piece.len();
        if let Some(rate) = bytes_per_s {
            sleep_until(started + Duration::from_secs_f64(sent as f64 / f64::from(*rate))).await;
        }
        write_all(output, piece, backlog).await?;
        if split.is_some() && sent < bytes.len() {
            sleep(PIECE_PAUSE).await;
        }
    }
    if *ending == Some(Ending::Reset) && !bytes.is_empty() {
        sleep(READING_TIME).await;
    }
    Ok(())
}
