//! Writes a recording into a temporary folder, and replays it without sockets.

use std::fs::File;
use std::path::MAIN_SEPARATOR;

use backend_api::{Backend, Matching};
use replay_backend::{Recording, ReplayBackend, ReplayMonitor};
use server_core::{LocalServer, Notices};
use tcom_capture::{
    Capture, CaptureError, Comparison, Event, Header, Message, Progress, Record, Sink, tcap,
};
use tcom_protocol::{Reply, Request, Table};
use tempfile::TempDir;

use crate::exchanges::Exchange;

/// The time from one recorded request to the next.
pub const REQUEST_INTERVAL_S: f64 = 1.0;
/// The time from a recorded request to its reply.
pub const LATENCY_S: f64 = 0.25;

/// A recording, and the options with which it is replayed.
pub struct Setup {
    /// The file's first record is its header, so the requests are the records 2, 4, 6 and so on.
    /// Without requests, the replies are the records 2, 3, 4 and so on.
    pub recorded: Vec<Exchange>,
    pub has_requests: bool,
    pub has_replies: bool,
    /// How often the file is given to the replay.
    pub capture_count: usize,
    pub matching: Matching,
    pub comparison: Comparison,
    pub keeps_timing: bool,
    pub fallback: Option<Box<dyn Backend>>,
}

impl Setup {
    /// A recording of both directions, under the defaults of the command line.
    pub fn new(matching: Matching, recorded: &[Exchange]) -> Self {
        Self {
            recorded: recorded.to_vec(),
            has_requests: true,
            has_replies: true,
            capture_count: 1,
            matching,
            comparison: Comparison::new(1e-6, &[]),
            keeps_timing: false,
            fallback: None,
        }
    }

    /// A recording that holds only the replies.
    pub fn responses_only(matching: Matching, recorded: &[Exchange]) -> Self {
        Self {
            has_requests: false,
            ..Self::new(matching, recorded)
        }
    }

    /// Writes the recording into `folder`, and loads it into a backend.
    pub fn load(self, folder: &TempDir) -> Result<ReplayBackend, CaptureError> {
        let path = folder.path().join("drive.tcap");
        self.write(File::create(&path).unwrap());

        let captures = Capture::open_all(&vec![path; self.capture_count])?;
        let recording = Recording::load(
            &captures,
            self.matching,
            self.comparison,
            &Progress::default(),
        )?;
        Ok(ReplayBackend::new(
            recording,
            self.keeps_timing,
            self.fallback,
        ))
    }

    fn write(&self, file: File) {
        let header = Header::new("proxy", self.has_requests, self.has_replies);
        let mut writer = tcap::Writer::new(file, &header).unwrap();
        for (exchange, id) in self.recorded.iter().zip(0..) {
            let with_id = |message: &Table| {
                let mut message = message.clone();
                message.push("_id", id);
                message
            };
            let mut write = |time_s, event| {
                let connection = u64::from(exchange.vehicle.is_some());
                let vehicle = exchange.vehicle.map(Into::into);
                writer
                    .write(&Record::new(time_s, connection, vehicle, event))
                    .unwrap();
            };

            let sent_s = f64::from(id) * REQUEST_INTERVAL_S;
            if self.has_requests {
                write(
                    sent_s,
                    Event::Request(Message::request(with_id(&exchange.request))),
                );
            }
            if self.has_replies
                && let Some(reply) = &exchange.reply
            {
                write(
                    sent_s + LATENCY_S,
                    Event::Reply(Message::reply(with_id(reply))),
                );
            }
        }
        writer.finish().unwrap();
    }

    /// Starts a server that replays the recording.
    pub fn start(self) -> Replay {
        let folder = TempDir::new().unwrap();
        let backend = self.load(&folder).unwrap();
        let notices = Notices::held_back();
        Replay {
            monitor: backend.monitor(),
            server: LocalServer::new(Box::new(backend), notices.clone()),
            notices,
            folder,
        }
    }
}

/// A running replay. The texts that its methods give name the recording without its folder.
pub struct Replay {
    pub server: LocalServer<'static>,
    pub monitor: ReplayMonitor,
    notices: Notices,
    folder: TempDir,
}

impl Replay {
    /// Sends each request, and checks that it gets the reply of its exchange.
    #[track_caller]
    pub fn expect(&mut self, exchanges: &[Exchange]) {
        for (index, exchange) in exchanges.iter().enumerate() {
            let request = Request::new(exchange.request.clone());
            let mut replies = Vec::new();
            for Reply(mut reply) in self.server.request(exchange.vehicle, &request) {
                if let Some(error) = reply["bngError"].as_text() {
                    reply.set("bngError", self.without_folder(error));
                }
                replies.push(reply);
            }
            assert_eq!(
                replies,
                exchange.reply.as_slice(),
                "request {index}: {request:?}"
            );
        }
    }

    /// The notices so far, with `harmless: ` before those that fail nothing.
    pub fn notices(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (notice, _) in self.notices.report_since_start().counts {
            let label = if notice.is_harmless { "harmless: " } else { "" };
            lines.push(format!("{label}{}", notice.message));
        }
        lines
    }

    /// The notices so far, followed by the omissions in the summary.
    pub fn complaints(&self) -> Vec<String> {
        let mut lines = self.notices();
        for (omission, _) in self.monitor.summary(true).omissions {
            lines.push(self.without_folder(&omission));
        }
        lines
    }

    pub fn without_folder(&self, text: &str) -> String {
        let folder = format!("{}{MAIN_SEPARATOR}", self.folder.path().display());
        text.replace(&folder, "")
    }
}

/// One row of a table test.
pub struct Case<'a> {
    pub name: &'a str,
    /// The live client's requests, each with the reply that it must get.
    pub live: &'a [Exchange],
    /// The expected [`Replay::complaints`].
    pub complaints: &'a [&'a str],
}

/// Runs each case against a new replay.
#[track_caller]
pub fn check_cases(setup: impl Fn() -> Setup, cases: &[Case]) {
    for case in cases {
        // The test harness shows this line only if the test fails.
        println!("case: {}", case.name);
        let mut replay = setup().start();
        replay.expect(case.live);
        assert_eq!(replay.complaints(), case.complaints);
    }
}
