//! Writes one socket's replies in order, either at once or with the transport faults that the rules
//! ask for.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::SinkExt;
use server_core::Outgoing;
use tcom_protocol::{FrameCodec, FrameError};
use tcom_rules::{Delivery, Disconnect};
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::WriteHalf;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::codec::FramedWrite;

use crate::backlog::{Backlog, WriteCost};

/// An estimate of the memory that a queued message takes beyond its payload.
pub const MESSAGE_OVERHEAD_BYTES: usize = 256;
/// A larger payload is not copied into the write buffer, because a second write costs less than the
/// copy.
const MAX_BUFFERED_PAYLOAD_BYTES: usize = 128 << 10;
/// How long a reordered reply waits for another to overtake it. The wait is short because the
/// client may send nothing more until it has the reordered reply.
const REORDER_TIMEOUT: Duration = Duration::from_millis(100);
/// The pause between the chunks of a split reply. Without a pause the system joins them again.
const CHUNK_PAUSE: Duration = Duration::from_millis(1);
/// The pause after the first chunk of a split reply. This pause is longer, so that a client on a
/// busy machine also gets to read a partial reply.
const FIRST_CHUNK_PAUSE: Duration = Duration::from_millis(20);
/// After this many chunks, the rest of a split reply is written whole.
const MAX_SPLIT_CHUNKS: usize = 64;
const THROTTLED_WRITES_PER_S: u32 = 100;
/// The time that a client gets to read before a TCP reset, which destroys whatever is unread.
const PAUSE_BEFORE_RESET: Duration = Duration::from_millis(50);

/// Returns what an item of a write queue adds to its socket's backlog.
pub fn write_cost(outgoing: &Outgoing) -> WriteCost {
    match outgoing {
        Outgoing::Frame(frame) => WriteCost {
            bytes: frame.payload.len() + MESSAGE_OVERHEAD_BYTES,
            fault_time: Duration::ZERO,
        },
        Outgoing::Faulty(delivery) => {
            let length = delivery.bytes.len();
            let throttled_ms = match delivery.bytes_per_s {
                Some(bytes_per_s) => 1000 * length as u64 / u64::from(bytes_per_s),
                None => 0,
            };
            WriteCost {
                bytes: length + MESSAGE_OVERHEAD_BYTES,
                fault_time: delivery.delay + Duration::from_millis(throttled_ms),
            }
        }
    }
}

/// Writes the queued items of one socket.
pub struct Writer {
    pub queue: UnboundedReceiver<Outgoing>,
    pub backlog: Arc<Backlog>,
}

impl Writer {
    /// Writes until the queue is closed and empty, or until a rule ends the connection. Returns how
    /// the connection is to end.
    pub async fn run(mut self, output: WriteHalf<'_>) -> Result<Disconnect, FrameError> {
        let mut output = FramedWrite::new(output, FrameCodec::default());
        while let Some(next) = self.queue.recv().await {
            let mut overtaker = None;
            if matches!(&next, Outgoing::Faulty(delivery) if delivery.may_be_overtaken) {
                output.flush().await?;
                overtaker = timeout(REORDER_TIMEOUT, self.queue.recv())
                    .await
                    .unwrap_or(None);
            }

            for outgoing in overtaker.into_iter().chain([next]) {
                let cost = write_cost(&outgoing);
                match outgoing {
                    Outgoing::Frame(frame) if frame.payload.len() > MAX_BUFFERED_PAYLOAD_BYTES => {
                        frame.put_prefix(output.write_buffer_mut())?;
                        output.flush().await?;
                        write_all(output.get_mut(), &frame.payload, &self.backlog).await?;
                    }
                    Outgoing::Frame(frame) => output.feed(frame).await?,
                    Outgoing::Faulty(delivery) => {
                        output.flush().await?;
                        write_delivery(output.get_mut(), &delivery, &self.backlog).await?;
                        if let Some(disconnect) = delivery.disconnect {
                            return Ok(disconnect);
                        }
                    }
                }
                self.backlog.record_progress(cost);
            }

            // Frames that are queued together share one write.
            if self.queue.is_empty() {
                output.flush().await?;
            }
        }
        output.flush().await?;
        Ok(Disconnect::Close)
    }
}

/// Writes all of `bytes`, and records each partial write in the backlog, so that a client does not
/// count as stalled while it reads a large reply.
async fn write_all(
    output: &mut WriteHalf<'_>,
    mut bytes: &[u8],
    backlog: &Backlog,
) -> io::Result<()> {
    while !bytes.is_empty() {
        if output.write_buf(&mut bytes).await? == 0 {
            return Err(io::ErrorKind::WriteZero.into());
        }
        backlog.record_progress(WriteCost::ZERO);
    }
    Ok(())
}

/// Writes the bytes of a delivery with its delay, its splitting and its throttling.
async fn write_delivery(
    output: &mut WriteHalf<'_>,
    delivery: &Delivery,
    backlog: &Backlog,
) -> io::Result<()> {
    let started_at = Instant::now();
    // A delivery without bytes has no chunks, and still takes its delay.
    if !delivery.delay.is_zero() {
        sleep(delivery.delay).await;
    }

    let mut unsent = &delivery.bytes[..];
    for chunk in chunks(delivery) {
        if !chunk.due_after.is_zero() {
            sleep_until(started_at + chunk.due_after).await;
        }
        let (bytes, rest) = unsent.split_at(chunk.size_bytes);
        write_all(output, bytes, backlog).await?;
        unsent = rest;
        if !chunk.pause.is_zero() && !unsent.is_empty() {
            sleep(chunk.pause).await;
        }
    }

    if delivery.disconnect == Some(Disconnect::Reset) && !delivery.bytes.is_empty() {
        sleep(PAUSE_BEFORE_RESET).await;
    }
    Ok(())
}

/// One write of a delivery.
#[derive(Debug, PartialEq)]
struct Chunk {
    size_bytes: usize,
    /// The minimum time from the start of the delivery to this write.
    due_after: Duration,
    /// The minimum time from this write to the next.
    pause: Duration,
}

/// Divides a delivery into its writes.
fn chunks(delivery: &Delivery) -> impl Iterator<Item = Chunk> {
    let mut sent_bytes = 0;
    let mut chunk_number = 0;
    std::iter::from_fn(move || {
        let unsent_bytes = delivery.bytes.len() - sent_bytes;
        if unsent_bytes == 0 {
            return None;
        }
        chunk_number += 1;
        let mut chunk = Chunk {
            size_bytes: unsent_bytes,
            due_after: delivery.delay,
            pause: Duration::ZERO,
        };

        if let Some(chunk_bytes) = delivery.chunk_bytes
            && chunk_number <= MAX_SPLIT_CHUNKS
        {
            chunk.size_bytes = chunk.size_bytes.min(chunk_bytes);
            chunk.pause = if chunk_number == 1 {
                FIRST_CHUNK_PAUSE
            } else {
                CHUNK_PAUSE
            };
        }
        if let Some(bytes_per_s) = delivery.bytes_per_s {
            let bytes_per_write = (bytes_per_s / THROTTLED_WRITES_PER_S).max(1) as usize;
            chunk.size_bytes = chunk.size_bytes.min(bytes_per_write);
            // A chunk is due when its last byte would have left at the throttled rate.
            let end_offset = (sent_bytes + chunk.size_bytes) as u64;
            chunk.due_after += Duration::from_secs(end_offset) / bytes_per_s;
        }
        sent_bytes += chunk.size_bytes;
        Some(chunk)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Divides a reply of 100 bytes into chunks.
    fn chunks_of_reply(
        delay_ms: u64,
        chunk_bytes: Option<usize>,
        bytes_per_s: Option<u32>,
    ) -> Vec<Chunk> {
        let delivery = Delivery {
            bytes: vec![0; 100].into(),
            delay: Duration::from_millis(delay_ms),
            chunk_bytes,
            bytes_per_s,
            may_be_overtaken: false,
            disconnect: None,
        };
        chunks(&delivery).collect()
    }

    fn chunk(size_bytes: usize, due_after_ms: u64, pause_ms: u64) -> Chunk {
        Chunk {
            size_bytes,
            due_after: Duration::from_millis(due_after_ms),
            pause: Duration::from_millis(pause_ms),
        }
    }

    #[test]
    fn a_delayed_reply_leaves_whole() {
        assert_eq!(chunks_of_reply(300, None, None), [chunk(100, 300, 0)]);
    }

    #[test]
    fn a_throttled_reply_keeps_to_its_rate_after_its_delay() {
        assert_eq!(
            chunks_of_reply(300, None, Some(4000)),
            [chunk(40, 310, 0), chunk(40, 320, 0), chunk(20, 325, 0)]
        );
        assert_eq!(
            chunks_of_reply(0, None, Some(2)).last(),
            Some(&chunk(1, 50_000, 0))
        );
    }

    #[test]
    fn a_split_reply_pauses_between_at_most_64_chunks() {
        assert_eq!(
            chunks_of_reply(0, Some(40), None),
            [chunk(40, 0, 20), chunk(40, 0, 1), chunk(20, 0, 1)]
        );
        assert_eq!(
            chunks_of_reply(0, Some(1), None)[63..],
            [chunk(1, 0, 1), chunk(36, 0, 0)]
        );
    }
}
