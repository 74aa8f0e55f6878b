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
/// The first pause is longer, so that a client on a busy machine also gets to read a part of the
/// reply.
const FIRST_PIECE_PAUSE: Duration = Duration::from_millis(20);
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
            Self::Faulty(Delivery {
                bytes,
                delay,
                bytes_per_s,
                ..
            }) => {
                let throttled_ms =
                    bytes_per_s.map_or(0, |rate| 1000 * bytes.len() as u64 / u64::from(rate));
                (
                    bytes.len() + OVERHEAD_BYTES,
                    *delay + Duration::from_millis(throttled_ms),
                )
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
                    timeout(OVERTAKING_WAIT, self.waiting.recv())
                        .await
                        .ok()
                        .flatten()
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
async fn write_all(
    output: &mut WriteHalf<'_>,
    mut bytes: &[u8],
    backlog: &Backlog,
) -> std::io::Result<()> {
    while !bytes.is_empty() {
        if output.write_buf(&mut bytes).await? == 0 {
            return Err(std::io::ErrorKind::WriteZero.into());
        }
        backlog.advance((0, Duration::ZERO));
    }
    Ok(())
}

async fn deliver(
    output: &mut WriteHalf<'_>,
    delivery: &Delivery,
    backlog: &Backlog,
) -> std::io::Result<()> {
    let (started, mut unsent) = (Instant::now(), &delivery.bytes[..]);
    if !delivery.delay.is_zero() {
        sleep(delivery.delay).await;
    }
    for piece in pieces(delivery) {
        if !piece.due_after.is_zero() {
            sleep_until(started + piece.due_after).await;
        }
        let (bytes, rest) = unsent.split_at(piece.size_bytes);
        write_all(output, bytes, backlog).await?;
        unsent = rest;
        if !piece.pause.is_zero() && !unsent.is_empty() {
            sleep(piece.pause).await;
        }
    }
    if delivery.ending == Some(Ending::Reset) && !delivery.bytes.is_empty() {
        sleep(READING_TIME).await;
    }
    Ok(())
}

/// One write of a slow reply.
#[derive(Debug, PartialEq)]
struct Piece {
    size_bytes: usize,
    /// The least time from the start of the delivery to this write.
    due_after: Duration,
    /// The least time from this write to the next.
    pause: Duration,
}

fn pieces(delivery: &Delivery) -> impl Iterator<Item = Piece> {
    let (mut sent_bytes, mut number) = (0, 0);
    std::iter::from_fn(move || {
        let unsent_bytes = delivery.bytes.len() - sent_bytes;
        if unsent_bytes == 0 {
            return None;
        }
        let mut piece = Piece {
            size_bytes: unsent_bytes,
            due_after: delivery.delay,
            pause: Duration::ZERO,
        };
        number += 1;
        if let Some(split_bytes) = delivery.piece_bytes.filter(|_| number <= MAX_PIECES) {
            piece.size_bytes = piece.size_bytes.min(split_bytes);
            piece.pause = if number == 1 {
                FIRST_PIECE_PAUSE
            } else {
                PIECE_PAUSE
            };
        }
        if let Some(rate) = delivery.bytes_per_s {
            piece.size_bytes = piece
                .size_bytes
                .min((rate / THROTTLED_WRITES_PER_S).max(1) as usize);
            piece.due_after += Duration::from_secs((sent_bytes + piece.size_bytes) as u64) / rate;
        }
        sent_bytes += piece.size_bytes;
        Some(piece)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each write of 100 bytes: its size, when it is due, and the pause after it, in milliseconds.
    fn writes(
        delay_ms: u64,
        piece_bytes: Option<usize>,
        bytes_per_s: Option<u32>,
    ) -> Vec<(usize, u128, u128)> {
        let (bytes, delay) = (vec![0; 100].into(), Duration::from_millis(delay_ms));
        let delivery = Delivery {
            bytes,
            delay,
            piece_bytes,
            bytes_per_s,
            is_overtaken: false,
            ending: None,
        };
        pieces(&delivery)
            .map(|it| {
                (
                    it.size_bytes,
                    it.due_after.as_millis(),
                    it.pause.as_millis(),
                )
            })
            .collect()
    }

    #[test]
    fn a_delayed_reply_leaves_whole() {
        assert_eq!(writes(300, None, None), [(100, 300, 0)]);
    }

    #[test]
    fn a_throttled_reply_keeps_to_its_rate_after_its_delay() {
        assert_eq!(
            writes(300, None, Some(4000)),
            [(40, 310, 0), (40, 320, 0), (20, 325, 0)]
        );
        assert_eq!(writes(0, None, Some(2)).last(), Some(&(1, 50_000, 0)));
    }

    #[test]
    fn a_split_reply_pauses_between_at_most_64_pieces() {
        assert_eq!(
            writes(0, Some(40), None),
            [(40, 0, 20), (40, 0, 1), (20, 0, 1)]
        );
        assert_eq!(writes(0, Some(1), None)[63..], [(1, 0, 1), (36, 0, 0)]);
    }
}
