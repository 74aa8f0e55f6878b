//! Records a server's traffic, without making the server wait for the disk.
//!
//! The server calls the [`Recorder`] for each message, and the recorder queues a record for its
//! writer thread. Before each reply it also queues the shared memory that the client is about to
//! read. Once a streaming sensor is open, a second thread looks for new readings between the
//! replies.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::{Duration, Instant};

use tcom_protocol::messages::Quit;
use tcom_protocol::msgpack::{self, DecodeError};
use tcom_protocol::{Direction, Tap, Traffic};

use crate::shared_memory::{MemoryScan, MemoryWatcher};
use crate::{Event, Message, Record, Sink};

/// A record is flushed within this time, so a server that is killed loses no older ones.
const FLUSH_INTERVAL: Duration = Duration::from_millis(500);
/// An idle writer thread lets records accumulate for this long, because waking it costs more than
/// writing a record.
const BATCH_INTERVAL: Duration = Duration::from_millis(20);
/// The shortest interval at which streaming sensors are checked for a new reading.
const STREAM_INTERVAL: Duration = Duration::from_millis(10);
/// With more than this many records unwritten, the server waits for the disk.
const MAX_UNWRITTEN_RECORDS: usize = 256;
/// With more than this many bytes unwritten, the server waits for the disk.
const MAX_UNWRITTEN_BYTES: usize = 128 << 20;

/// A command for the writer thread.
enum WriterCommand {
    Write(Record),
    Flush,
    /// The thread drops this sender, which tells its receiver that all earlier commands are done.
    Acknowledge(SyncSender<()>),
    Finish,
}

/// A [`Tap`] that writes a server's traffic to a [`Sink`]. Dropping the recorder finishes the file.
pub struct Recorder {
    queue: WriteQueue,
    writer_thread: Option<JoinHandle<()>>,
    /// `None` if shared memory is not recorded. The lock is held while records are queued, so that
    /// the records of the server and of the stream thread stay in the order in which they were
    /// seen.
    watcher: Option<Arc<Mutex<MemoryWatcher>>>,
    /// `None` until the first streaming sensor is opened.
    stream_thread: Option<StreamThread>,
}

/// The thread that checks streaming sensors for new readings.
struct StreamThread {
    /// The thread ends when this sender is dropped.
    stop_sender: mpsc::Sender<()>,
    handle: JoinHandle<()>,
}

/// The sending side of the channel to the writer thread.
#[derive(Clone)]
struct WriteQueue {
    commands: SyncSender<WriterCommand>,
    /// The writer thread, which is unparked when it must not wait for its batch to fill.
    writer: Thread,
    unwritten_bytes: Arc<AtomicUsize>,
    /// The instant from which the records' times count.
    started: Instant,
    /// The first reason why the recording is incomplete.
    failure: Arc<OnceLock<String>>,
}

impl Recorder {
    /// Starts to record into `sink`, whose file the log calls `name`.
    ///
    /// If the recording turns out to be incomplete, the first cause is stored in `failure`.
    pub fn new(
        mut sink: Box<dyn Sink>,
        name: String,
        keeps_shared_memory: bool,
        failure: Arc<OnceLock<String>>,
    ) -> io::Result<Self> {
        let (commands, receiver) = mpsc::sync_channel(MAX_UNWRITTEN_RECORDS);
        let unwritten_bytes = Arc::<AtomicUsize>::default();
        let write_all = {
            let unwritten_bytes = unwritten_bytes.clone();
            let failure = failure.clone();
            move || {
                // Ending the thread closes the channel, and the server goes on without recording.
                if let Err(error) = run_writer(&mut *sink, &receiver, &unwritten_bytes) {
                    let cause =
                        failure.get_or_init(|| format!("{name} cannot be written: {error}"));
                    tracing::error!("recording has stopped, since {cause}. Serving goes on");
                }
            }
        };
        let writer_thread = thread::Builder::new()
            .name("recorder".to_owned())
            .spawn(write_all)?;

        let queue = WriteQueue {
            commands,
            writer: writer_thread.thread().clone(),
            unwritten_bytes,
            started: Instant::now(),
            failure,
        };
        Ok(Self {
            queue,
            writer_thread: Some(writer_thread),
            watcher: keeps_shared_memory.then(Arc::default),
            stream_thread: None,
        })
    }

    fn record_request(&self, traffic: &Traffic) {
        let mut watcher = self.watcher.as_deref().map(lock);
        if let Some(watcher) = &mut watcher
            && let Some(request) = traffic.request
        {
            watcher.on_request(traffic.socket, request);
        }
        let request = Message::from_frame(traffic.frame.clone());
        self.queue.push_traffic(traffic, Event::Request(request));
    }

    fn record_reply(&mut self, traffic: &Traffic) {
        // The guard borrows a clone, which leaves `self` free to start the stream thread.
        let shared_watcher = self.watcher.clone();
        let mut watcher = shared_watcher.as_deref().map(lock);
        if let Some(watcher) = &mut watcher {
            let scan = watcher.before_reply(traffic.socket, traffic.message);
            self.queue
                .push_scan(scan, traffic.vehicle, traffic.world_frame);
            if self.stream_thread.is_none()
                && watcher.has_streams()
                && let Some(shared_watcher) = &shared_watcher
            {
                self.start_stream_thread(shared_watcher.clone());
            }
        }

        // An empty message could not be decoded. If a limit of the decoder is the cause, a replay
        // will not be able to decode it either.
        if traffic.message.is_empty()
            && let Err(error @ (DecodeError::TooMany(_) | DecodeError::TooDeep)) =
                msgpack::decode_reply(&traffic.frame.payload)
        {
            self.queue
                .report_failure(format!("a reply is beyond what can be replayed. {error}"));
        }
        let reply = Message::from_frame(traffic.frame.clone());
        self.queue.push_traffic(traffic, Event::Reply(reply));

        // A user's test may read the file as soon as its `close()` returns.
        if Quit::TYPE.is_reply(traffic.message) {
            self.queue.flush();
        }
    }

    fn start_stream_thread(&mut self, watcher: Arc<Mutex<MemoryWatcher>>) {
        let queue = self.queue.clone();
        let (stop_sender, stop_receiver) = mpsc::channel();
        let watch_streams = move || {
            let mut interval = STREAM_INTERVAL;
            while stop_receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let mut watcher = lock(&watcher);
                let scan_start = Instant::now();
                queue.push_scan(watcher.scan_streams(), None, None);
                // Large images are checked less often, so that the server seldom waits for the
                // lock.
                interval = STREAM_INTERVAL.max(3 * scan_start.elapsed());
            }
        };
        let builder = thread::Builder::new().name("streams".to_owned());
        match builder.spawn(watch_streams) {
            Ok(handle) => {
                self.stream_thread = Some(StreamThread {
                    stop_sender,
                    handle,
                });
            }
            Err(error) => {
                self.queue
                    .report_failure(format!("streams cannot be watched: {error}"));
            }
        }
    }
}

impl Tap for Recorder {
    fn on_message(&mut self, traffic: Traffic) {
        if traffic.direction() == Direction::Request {
            self.record_request(&traffic);
        } else {
            self.record_reply(&traffic);
        }
    }

    fn flush(&mut self) {
        self.queue.flush();
    }

    fn on_close(&mut self, socket: u64) {
        self.queue.push(socket, None, None, Event::Closed);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        // The stream thread is stopped first, so that it queues nothing after `Finish`.
        if let Some(stream_thread) = self.stream_thread.take() {
            drop(stream_thread.stop_sender);
            let _ = stream_thread.handle.join();
        }
        self.queue.send(WriterCommand::Finish);
        self.queue.writer.unpark();
        if let Some(writer_thread) = self.writer_thread.take() {
            let _ = writer_thread.join();
        }
    }
}

impl WriteQueue {
    /// Queues a record with the current time. Blocks if too much is still unwritten.
    fn push(
        &self,
        socket: u64,
        vehicle: Option<&Arc<str>>,
        world_frame: Option<u64>,
        event: Event,
    ) {
        let time_s = self.started.elapsed().as_secs_f64();
        let record = Record {
            world_frame,
            ..Record::new(time_s, socket, vehicle.cloned(), event)
        };
        let backlog_bytes = self
            .unwritten_bytes
            .fetch_add(payload_bytes(&record), Ordering::Relaxed);
        if backlog_bytes > MAX_UNWRITTEN_BYTES {
            self.flush();
        }
        self.send(WriterCommand::Write(record));
    }

    /// Queues `event` on the connection of `traffic`.
    fn push_traffic(&self, traffic: &Traffic, event: Event) {
        self.push(traffic.socket, traffic.vehicle, traffic.world_frame, event);
    }

    /// Queues the shared memory from a scan. `vehicle` is that of the reply that caused the scan.
    fn push_scan(&self, scan: MemoryScan, vehicle: Option<&Arc<str>>, world_frame: Option<u64>) {
        for (socket, event) in scan.events {
            // A change of a stream does not belong to the reply, and so not to its vehicle.
            let vehicle = match event {
                Event::Memory(_) => vehicle,
                _ => None,
            };
            self.push(socket, vehicle, world_frame, event);
        }
        if let Some(cause) = scan.failure {
            self.report_failure(cause);
        }
    }

    /// Stores and logs why the recording is incomplete, unless a cause is already known.
    fn report_failure(&self, cause: String) {
        if self.failure.set(cause.clone()).is_ok() {
            tracing::error!("the recording will not be whole, since {cause}");
        }
    }

    /// Blocks until all queued records have been written and flushed, or the writer has failed.
    fn flush(&self) {
        let (ack_sender, ack_receiver) = mpsc::sync_channel(0);
        // The acknowledgement is a separate command. If the flush fails, it is dropped only with
        // the channel, after the writer thread has stored the failure.
        self.send(WriterCommand::Flush);
        self.send(WriterCommand::Acknowledge(ack_sender));
        self.writer.unpark();
        let _ = ack_receiver.recv();
    }

    /// Sends a command. If the channel is full, wakes the writer thread and waits for room.
    fn send(&self, command: WriterCommand) {
        if let Err(TrySendError::Full(command)) = self.commands.try_send(command) {
            self.writer.unpark();
            let _ = self.commands.send(command);
        }
    }
}

fn lock(watcher: &Mutex<MemoryWatcher>) -> MutexGuard<'_, MemoryWatcher> {
    watcher.lock().unwrap_or_else(PoisonError::into_inner)
}

fn payload_bytes(record: &Record) -> usize {
    match &record.event {
        Event::Request(message) | Event::Reply(message) => message.frame().payload.len(),
        Event::Memory(part) | Event::Stream(part) => part.bytes.len(),
        Event::Closed => 0,
    }
}

/// Runs the writer thread until it is told to finish, or the sink fails.
fn run_writer(
    sink: &mut dyn Sink,
    commands: &Receiver<WriterCommand>,
    unwritten_bytes: &AtomicUsize,
) -> io::Result<()> {
    let mut flush_deadline: Option<Instant> = None;
    loop {
        if flush_deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            flush_deadline = None;
            sink.flush()?;
        }
        match next_command(commands, flush_deadline) {
            Ok(WriterCommand::Write(record)) => {
                sink.write(&record)?;
                unwritten_bytes.fetch_sub(payload_bytes(&record), Ordering::Relaxed);
                if flush_deadline.is_none() {
                    flush_deadline = Some(Instant::now() + FLUSH_INTERVAL);
                }
            }
            Ok(WriterCommand::Flush) => sink.flush()?,
            Ok(WriterCommand::Acknowledge(ack_sender)) => drop(ack_sender),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(WriterCommand::Finish) | Err(RecvTimeoutError::Disconnected) => {
                return sink.finish();
            }
        }
    }
}

/// Receives a command. If none is queued, lets a batch accumulate, and then waits until `deadline`.
fn next_command(
    commands: &Receiver<WriterCommand>,
    deadline: Option<Instant>,
) -> Result<WriterCommand, RecvTimeoutError> {
    if let Ok(command) = commands.try_recv() {
        return Ok(command);
    }
    // Sending does not wake a thread that is parked here, as it would one that waits in the
    // channel.
    thread::park_timeout(BATCH_INTERVAL);
    let timeout = match deadline {
        Some(deadline) => deadline.saturating_duration_since(Instant::now()),
        None => Duration::MAX,
    };
    commands.recv_timeout(timeout)
}

#[cfg(test)]
mod tests {
    use tcom_protocol::{Frame, Framing, Table};

    use super::*;

    /// A sink that takes 2 ms for each record, and counts them.
    struct SlowSink {
        written: Arc<AtomicUsize>,
    }

    impl Sink for SlowSink {
        fn write(&mut self, _: &Record) -> io::Result<()> {
            thread::sleep(Duration::from_millis(2));
            self.written.fetch_add(1, Ordering::SeqCst);
            Ok(())
        }
    }

    #[test]
    fn large_replies_wait_for_a_slow_disk() {
        let written = Arc::<AtomicUsize>::default();
        let sink = Box::new(SlowSink {
            written: written.clone(),
        });
        let mut recorder = Recorder::new(sink, String::new(), false, Arc::default()).unwrap();
        let frame = Frame {
            framing: Framing::Binary,
            payload: vec![0; MAX_UNWRITTEN_BYTES / 4].into(),
        };
        for sent in 1..=30 {
            recorder.on_message(Traffic {
                socket: 1,
                vehicle: None,
                request: None,
                frame: &frame,
                message: &Table::default(),
                world_frame: None,
            });
            assert!(sent - written.load(Ordering::SeqCst) <= 5);
        }
        drop(recorder);
        assert_eq!(written.load(Ordering::SeqCst), 30);
    }
}
