//! Records a server's traffic, on a thread of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tcom_protocol::{Direction, Tap, Traffic};

use crate::shared_memory::Watcher;
use crate::{Event, Message, Record, Sink};

/// A killed server loses no more than this.
const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// Records gather for this long, since waking the thread costs more than writing one.
const GATHERING: Duration = Duration::from_millis(20);
/// With more than this unwritten, the server waits for the disk.
const MAX_UNWRITTEN_RECORDS: usize = 256;
const MAX_UNWRITTEN_BYTES: usize = 128 << 20;

enum Order {
    Write(Record),
    /// The sender is dropped when it is done.
    Flush(SyncSender<()>),
}

/// A [`Tap`] that writes to a [`Sink`]. Dropping it finishes the file.
pub struct Recorder {
    orders: Option<SyncSender<Order>>,
    thread: Option<JoinHandle<()>>,
    unwritten_bytes: Arc<AtomicUsize>,
    started: Instant,
    memory: Option<Watcher>,
}

impl Recorder {
    /// `name` stands for the file in the log. `failure` gets the cause if writing has to stop.
    pub fn new(
        sink: Box<dyn Sink>,
        name: String,
        keeps_shared_memory: bool,
        failure: Arc<OnceLock<String>>,
    ) -> std::io::Result<Self> {
        let (orders, inbox) = mpsc::sync_channel(MAX_UNWRITTEN_RECORDS);
        let unwritten_bytes = Arc::<AtomicUsize>::default();
        let unwritten = unwritten_bytes.clone();
        let thread = std::thread::Builder::new().name("recorder".to_owned()).spawn(move || {
            // Ending the thread closes the channel, and the server goes on without it.
            if let Err(error) = write(sink, &inbox, &unwritten) {
                let cause = failure.get_or_init(|| format!("{name} cannot be written: {error}"));
                tracing::error!("recording has stopped, since {cause}. Serving goes on");
            }
        })?;
        let memory = keeps_shared_memory.then(Watcher::default);
        Ok(Self { orders: Some(orders), thread: Some(thread), unwritten_bytes, started: Instant::now(), memory })
    }

    fn write(&mut self, record: Record) {
        if self.unwritten_bytes.fetch_add(bytes_of(&record), Ordering::Relaxed) > MAX_UNWRITTEN_BYTES {
            self.flush();
        }
        self.order(Order::Write(record));
    }

    fn order(&self, order: Order) {
        if let Some(orders) = &self.orders
            && let Err(TrySendError::Full(order)) = orders.try_send(order)
        {
            self.hurry();
            let _ = orders.send(order);
        }
    }

    fn hurry(&self) {
        self.thread.iter().for_each(|thread| thread.thread().unpark());
    }
}

impl Tap for Recorder {
    fn see(&mut self, Traffic { socket, vehicle, direction, frame, message, world_frame }: Traffic) {
        let raw = Message::raw(frame.clone());
        let (event, memory) = match (direction, &mut self.memory) {
            (Direction::Request, watcher) => {
                watcher.iter_mut().for_each(|watcher| watcher.see_request(socket, message));
                (Event::Request(raw), None)
            }
            (Direction::Reply, watcher) => {
                (Event::Reply(raw), watcher.as_mut().map(|watcher| watcher.before_reply(socket, message)))
            }
        };
        let record = Record {
            frame: world_frame,
            ..Record::new(self.started.elapsed().as_secs_f64(), socket, vehicle.cloned(), event)
        };
        memory.into_iter().flatten().for_each(|memory| self.write(record.beside(Event::Memory(memory))));
        self.write(record);
        // A test may look at the file as soon as its `close()` returns.
        if direction == Direction::Reply && message["type"].as_text() == Some("Quit") {
            self.flush();
        }
    }

    fn flush(&mut self) {
        let (done, waiting) = mpsc::sync_channel(0);
        self.order(Order::Flush(done));
        self.hurry();
        let _ = waiting.recv();
    }

    fn closed(&mut self, socket: u64) {
        self.write(Record::new(self.started.elapsed().as_secs_f64(), socket, None, Event::Closed));
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.orders = None;
        self.hurry();
        self.thread.take().map(JoinHandle::join);
    }
}

fn bytes_of(record: &Record) -> usize {
    match &record.event {
        Event::Request(message) | Event::Reply(message) => message.frame().payload.len(),
        Event::Memory(memory) => memory.bytes.len(),
        Event::Closed => 0,
    }
}

fn write(mut sink: Box<dyn Sink>, inbox: &Receiver<Order>, unwritten_bytes: &AtomicUsize) -> std::io::Result<()> {
    let mut flush_at: Option<Instant> = None;
    loop {
        if flush_at.take_if(|at| *at <= Instant::now()).is_some() {
            sink.flush()?;
        }
        let next = inbox.try_recv().or_else(|_| {
            std::thread::park_timeout(GATHERING);
            inbox.recv_timeout(flush_at.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now())))
        });
        match next {
            Ok(Order::Write(record)) => {
                sink.write(&record)?;
                unwritten_bytes.fetch_sub(bytes_of(&record), Ordering::Relaxed);
                flush_at.get_or_insert_with(|| Instant::now() + FLUSH_EVERY);
            }
            Ok(Order::Flush(_done)) => sink.flush()?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return sink.finish(),
        }
    }
}

#[cfg(test)]
mod tests {
    use tcom_protocol::{Frame, Framing, Table};

    use super::*;

    struct SlowDisk(Arc<AtomicUsize>);

    impl Sink for SlowDisk {
        fn write(&mut self, _: &Record) -> std::io::Result<()> {
            std::thread::sleep(Duration::from_millis(2));
            self.0.fetch_add(1, Ordering::SeqCst);
            Ok(())
        }
    }

    #[test]
    fn large_replies_wait_for_a_slow_disk() {
        let written = Arc::<AtomicUsize>::default();
        let mut recorder =
            Recorder::new(Box::new(SlowDisk(written.clone())), String::new(), false, Arc::default()).unwrap();
        let frame = &Frame { framing: Framing::Binary, payload: vec![0; MAX_UNWRITTEN_BYTES / 4].into() };
        let (direction, message) = (Direction::Reply, &Table::default());
        for seen in 1..=30 {
            recorder.see(Traffic { socket: 1, vehicle: None, direction, frame, message, world_frame: None });
            assert!(seen - written.load(Ordering::SeqCst) <= 5);
        }
        drop(recorder);
        assert_eq!(written.load(Ordering::SeqCst), 30);
    }
}
