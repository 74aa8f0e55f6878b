//! Records a server's traffic, on a thread of its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{JoinHandle, Thread};
use std::time::{Duration, Instant};

use tcom_protocol::msgpack::{self, DecodeError};
use tcom_protocol::{Direction, Tap, Traffic};

use crate::shared_memory::{Seen, Watcher};
use crate::{Event, Message, Record, Sink};

/// A killed server loses no more than this.
const FLUSH_EVERY: Duration = Duration::from_millis(500);
/// Records gather for this long, since waking the thread costs more than writing one.
const GATHERING: Duration = Duration::from_millis(20);
/// How often streams are looked at for a new frame.
const STREAM_INTERVAL: Duration = Duration::from_millis(10);
/// With more than this unwritten, the server waits for the disk.
const MAX_UNWRITTEN_RECORDS: usize = 256;
const MAX_UNWRITTEN_BYTES: usize = 128 << 20;

enum Order {
    Write(Record),
    Flush,
    /// The sender is dropped when all earlier orders are done.
    Acknowledge(SyncSender<()>),
    Finish,
}

/// A [`Tap`] that writes to a [`Sink`]. Dropping it finishes the file.
pub struct Recorder {
    queue: Queue,
    writing_thread: Option<JoinHandle<()>>,
    /// Locked while its records are queued, so that they stand in the order in which they were
    /// seen.
    watcher: Option<Arc<Mutex<Watcher>>>,
    /// The thread that watches streams. It begins with the first one, and ends when its sender is
    /// dropped.
    stream_thread: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

/// The way to the writing thread.
#[derive(Clone)]
struct Queue {
    orders: SyncSender<Order>,
    writer: Thread,
    unwritten_bytes: Arc<AtomicUsize>,
    started: Instant,
    failure: Arc<OnceLock<String>>,
}

impl Recorder {
    /// `name` stands for the file in the log. `failure` gets the cause if the recording will not be
    /// whole.
    pub fn new(
        mut sink: Box<dyn Sink>,
        name: String,
        keeps_shared_memory: bool,
        failure: Arc<OnceLock<String>>,
    ) -> std::io::Result<Self> {
        let (orders, inbox) = mpsc::sync_channel(MAX_UNWRITTEN_RECORDS);
        let unwritten_bytes = Arc::<AtomicUsize>::default();
        let (unwritten, own_failure) = (unwritten_bytes.clone(), failure.clone());
        let thread = std::thread::Builder::new()
            .name("recorder".to_owned())
            .spawn(move || {
                // Ending the thread closes the channel, and the server goes on without it.
                if let Err(error) = write(&mut *sink, &inbox, &unwritten) {
                    let cause =
                        own_failure.get_or_init(|| format!("{name} cannot be written: {error}"));
                    tracing::error!("recording has stopped, since {cause}. Serving goes on");
                }
            })?;
        let queue = Queue {
            orders,
            writer: thread.thread().clone(),
            unwritten_bytes,
            started: Instant::now(),
            failure,
        };
        let watcher = keeps_shared_memory.then(Arc::default);
        Ok(Self {
            queue,
            writing_thread: Some(thread),
            watcher,
            stream_thread: None,
        })
    }

    fn watch_streams(&mut self, watcher: Arc<Mutex<Watcher>>) {
        let (queue, (stop, stopped)) = (self.queue.clone(), mpsc::channel());
        let watch = move || {
            let mut pause = STREAM_INTERVAL;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let (mut watcher, began) = (lock(&watcher), Instant::now());
                queue.write_seen(watcher.changed_streams(), None, None);
                // Large pictures are looked at less often, so that the server seldom waits for the
                // lock.
                pause = STREAM_INTERVAL.max(3 * began.elapsed());
            }
        };
        match std::thread::Builder::new()
            .name("streams".to_owned())
            .spawn(watch)
        {
            Ok(thread) => self.stream_thread = Some((stop, thread)),
            Err(error) => self
                .queue
                .fail(format!("streams cannot be watched: {error}")),
        }
    }
}

fn lock(watcher: &Mutex<Watcher>) -> MutexGuard<'_, Watcher> {
    watcher.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Queue {
    fn write(&self, socket: u64, vehicle: Option<&Arc<str>>, frame: Option<u64>, event: Event) {
        let record = Record {
            frame,
            ..Record::new(
                self.started.elapsed().as_secs_f64(),
                socket,
                vehicle.cloned(),
                event,
            )
        };
        if self
            .unwritten_bytes
            .fetch_add(bytes_of(&record), Ordering::Relaxed)
            > MAX_UNWRITTEN_BYTES
        {
            self.flush();
        }
        self.order(Order::Write(record));
    }

    fn write_seen(
        &self,
        Seen { events, failure }: Seen,
        vehicle: Option<&Arc<str>>,
        frame: Option<u64>,
    ) {
        for (socket, event) in events {
            let is_of_reply = matches!(event, Event::Memory(_));
            self.write(socket, vehicle.filter(|_| is_of_reply), frame, event);
        }
        if let Some(cause) = failure {
            self.fail(cause);
        }
    }

    fn fail(&self, cause: String) {
        if self.failure.set(cause.clone()).is_ok() {
            tracing::error!("the recording will not be whole, since {cause}");
        }
    }

    fn flush(&self) {
        let (done, waiting) = mpsc::sync_channel(0);
        // Should the first order fail, the second is dropped only after the failure has been noted.
        self.order(Order::Flush);
        self.order(Order::Acknowledge(done));
        self.writer.unpark();
        let _ = waiting.recv();
    }

    fn order(&self, order: Order) {
        if let Err(TrySendError::Full(order)) = self.orders.try_send(order) {
            self.writer.unpark();
            let _ = self.orders.send(order);
        }
    }
}

impl Tap for Recorder {
    fn see(
        &mut self,
        Traffic {
            socket,
            vehicle,
            direction,
            frame,
            message,
            world_frame,
        }: Traffic,
    ) {
        let (raw, shared) = (Message::raw(frame.clone()), self.watcher.clone());
        let mut watcher = shared.as_deref().map(lock);
        if direction == Direction::Request {
            if let Some(watcher) = &mut watcher {
                watcher.see_request(socket, message);
            }
            return self
                .queue
                .write(socket, vehicle, world_frame, Event::Request(raw));
        }
        if let Some(watcher) = &mut watcher {
            self.queue
                .write_seen(watcher.before_reply(socket, message), vehicle, world_frame);
            if let Some(shared) = shared
                .as_ref()
                .filter(|_| self.stream_thread.is_none() && watcher.has_streams())
            {
                self.watch_streams(shared.clone());
            }
        }
        if message.is_empty()
            && let Err(error @ (DecodeError::TooMany(_) | DecodeError::TooDeep)) =
                msgpack::decode_reply(&frame.payload)
        {
            self.queue
                .fail(format!("a reply is beyond what can be replayed. {error}"));
        }
        self.queue
            .write(socket, vehicle, world_frame, Event::Reply(raw));
        // A test may look at the file as soon as its `close()` returns.
        if message["type"].as_text() == Some("Quit") {
            self.flush();
        }
    }

    fn flush(&mut self) {
        self.queue.flush();
    }

    fn closed(&mut self, socket: u64) {
        self.queue.write(socket, None, None, Event::Closed);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.stream_thread.take() {
            drop(stop);
            let _ = thread.join();
        }
        self.queue.order(Order::Finish);
        self.queue.writer.unpark();
        self.writing_thread.take().map(JoinHandle::join);
    }
}

fn bytes_of(record: &Record) -> usize {
    match &record.event {
        Event::Request(message) | Event::Reply(message) => message.frame().payload.len(),
        Event::Memory(memory) | Event::Stream(memory) => memory.bytes.len(),
        Event::Closed => 0,
    }
}

fn write(
    sink: &mut dyn Sink,
    inbox: &Receiver<Order>,
    unwritten_bytes: &AtomicUsize,
) -> std::io::Result<()> {
    let mut flush_at: Option<Instant> = None;
    loop {
        if flush_at.take_if(|at| *at <= Instant::now()).is_some() {
            sink.flush()?;
        }
        let next = inbox.try_recv().or_else(|_| {
            std::thread::park_timeout(GATHERING);
            inbox.recv_timeout(flush_at.map_or(Duration::MAX, |at| {
                at.saturating_duration_since(Instant::now())
            }))
        });
        match next {
            Ok(Order::Write(record)) => {
                sink.write(&record)?;
                unwritten_bytes.fetch_sub(bytes_of(&record), Ordering::Relaxed);
                flush_at.get_or_insert_with(|| Instant::now() + FLUSH_EVERY);
            }
            Ok(Order::Flush) => sink.flush()?,
            Ok(Order::Acknowledge(done)) => drop(done),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Order::Finish) | Err(RecvTimeoutError::Disconnected) => return sink.finish(),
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
        let mut recorder = Recorder::new(
            Box::new(SlowDisk(written.clone())),
            String::new(),
            false,
            Arc::default(),
        )
        .unwrap();
        let frame = &Frame {
            framing: Framing::Binary,
            payload: vec![0; MAX_UNWRITTEN_BYTES / 4].into(),
        };
        let (direction, message) = (Direction::Reply, &Table::default());
        for seen in 1..=30 {
            recorder.see(Traffic {
                socket: 1,
                vehicle: None,
                direction,
                frame,
                message,
                world_frame: None,
            });
            assert!(seen - written.load(Ordering::SeqCst) <= 5);
        }
        drop(recorder);
        assert_eq!(written.load(Ordering::SeqCst), 30);
    }
}
