//! Fuzz targets for each capture format. A capture that can be read is also converted to the other
//! formats, and replayed.

use std::fs::File;
use std::path::Path;

use backend_api::Matching;
use replay_backend::{Recording, ReplayBackend};
use server_core::{LocalServer, Notices};
use tcom_capture::game::attachments::Attachment;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{
    Capture, Comparison, Event, InputTableWriter, Outputs, Progress, Record, SampleWriter, Sink,
    tcap,
};
use tcom_protocol::Dialect;

use super::{assert_no_panic, folder_with, split_files};

/// Reads the input as an input table, which users know as a chart.
pub fn input_table(input: &[u8]) -> bool {
    exercise(&[("a.csv", input)]).is_some()
}

/// Reads the input as BeamNGpy's log.
pub fn client_log(input: &[u8]) -> bool {
    exercise(&[("a.txt", input)]).is_some()
}

/// Reads the input as a capture in the game's format: its requests, its replies, or both.
pub fn game_capture(input: &[u8]) -> bool {
    let (first, second) = split_files(input);
    let mut files = vec![("a.log", first)];
    if let Some(second) = second {
        files.push(("a_response.log", second));
    }
    exercise(&files).is_some()
}

/// Reads the input as the attachment of a lidar's, a radar's and a camera's reply.
pub fn pcd(input: &[u8]) -> bool {
    const REPLIES: &[u8] = br#"TECH RESPONSE v1 COMPLETE
1
GE
{"type":"PollLidar","data":{"pointCloud":"a.pcd"}}
2
GE
{"type":"PollRadar","data":"a.pcd"}
3
GE
{"type":"PollCamera","data":{"colour":"a.png","depth":"a.png"}}
"#;
    let records = exercise(&[("a.log", REPLIES), ("a.pcd", input), ("a.png", input)]).unwrap();
    records.iter().any(has_attachment)
}

fn has_attachment(record: &Record) -> bool {
    let Event::Reply(reply) = &record.event else {
        return false;
    };
    let fields = reply.table()["data"].entries();
    fields
        .iter()
        .any(|(_, value)| Attachment::from_value(value).is_some())
}

/// Reads the input as a whole `.tcap` if it starts like one, and otherwise as the uncompressed
/// records of one. A fuzzer could get no mutation of compressed data past the checksum.
pub fn tcap(input: &[u8]) -> bool {
    if input.starts_with(b"TCAP") {
        return exercise(&[("a.tcap", input)]).is_some();
    }
    let mut file = b"TCAP\r\n\x1a\x01".to_vec();
    file.extend(zstd::bulk::compress(input, 1).unwrap());
    exercise(&[("a.tcap", &file)]).is_some()
}

/// Opens the first of `files` as a capture, converts it and replays it. Returns its records, or
/// `None` if it cannot be read to its end.
fn exercise(files: &[(&str, &[u8])]) -> Option<Vec<Record>> {
    let folder = folder_with(files);
    let (name, _) = files[0];
    let capture = Capture::open(&[folder.path().join(name)]).ok()?;
    let records = read_all(&capture)?;
    assert!(records.iter().all(|record| record.time_s.is_finite()));
    check_conversions(&capture, &records, folder.path());
    replay(&capture, &records);
    Some(records)
}

fn read_all(capture: &Capture) -> Option<Vec<Record>> {
    let records = capture.records(&Progress::default()).ok()?;
    records.collect::<Result<_, _>>().ok()
}

/// Writes `records` to `sink` up to the first error. The sink is finished even after an error.
fn write_all(mut sink: impl Sink, records: &[Record]) -> std::io::Result<()> {
    let written = records.iter().try_for_each(|record| sink.write(record));
    let finished = sink.finish();
    written.and(finished)
}

/// Writes `records` in every format. Checks that a `.tcap` loses nothing, and that a capture in the
/// game's format can be read again if it was written without an error.
fn check_conversions(capture: &Capture, records: &[Record], folder: &Path) {
    let create = |name| File::create(folder.join(name)).unwrap();
    let read_back = |name| read_all(&Capture::open(&[folder.join(name)]).unwrap()).unwrap();

    let writer = tcap::Writer::new(create("b.tcap"), &capture.header).unwrap();
    write_all(writer, records).unwrap();
    let copies = read_back("b.tcap");
    let events = records.iter().map(|record| &record.event);
    assert!(copies.iter().map(|copy| &copy.event).eq(events));

    for (kind, name) in [
        (CaptureKind::Requests, "c.log"),
        (CaptureKind::Responses, "d.log"),
    ] {
        let prefix = folder.join(name).with_extension("");
        let outputs = Outputs::default().in_place();
        let writer = game::Writer::new(&prefix, kind, true, &outputs).unwrap();
        if write_all(writer, records).is_ok() {
            read_back(name);
        }
    }

    // The next two writers may refuse a capture, but must not panic.
    let _ = write_all(
        InputTableWriter::new(create("e.csv"), &[], false).unwrap(),
        records,
    );
    let _ = write_all(SampleWriter::new(create("f.json.gz")).unwrap(), records);
}

/// Sends the capture's own requests to a replay of it, under each kind of matching.
fn replay(capture: &Capture, records: &[Record]) {
    for matching in [Matching::Sequence, Matching::Request, Matching::Time] {
        let captures = std::slice::from_ref(capture);
        let comparison = Comparison::new(1e-6, &[]);
        let Ok(recording) = Recording::load(captures, matching, comparison, &Progress::default())
        else {
            continue;
        };
        let notices = Notices::held_back();
        let mut server = LocalServer::new(
            Box::new(ReplayBackend::new(recording, true, None)),
            notices.clone(),
        );
        for record in records {
            if let Event::Request(message) = &record.event {
                server.serve(
                    record.vehicle.as_deref(),
                    message.as_request(),
                    &Dialect::default(),
                );
            }
        }
        assert_no_panic(&notices);
    }
}
