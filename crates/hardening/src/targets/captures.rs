//! Every form of capture: read, converted into the other forms, and replayed.

use std::fs::File;
use std::path::Path;

use replay_backend::{Recording, ReplayBackend};
use tcom_capture::game::attachments::Attachment;
use tcom_capture::game::{self, Kind};
use tcom_capture::{
    Capture, ChartWriter, Comparison, Event, Outputs, Progress, Record, SampleWriter, Sink, tcap,
};
use tcom_protocol::Matching;
use tcom_protocol::{Dialect, Direct};

use super::{folder_of, split_files};

pub fn chart(input: &[u8]) -> bool {
    read(&[("a.csv", input)]).is_some()
}

pub fn client_log(input: &[u8]) -> bool {
    read(&[("a.txt", input)]).is_some()
}

/// The requests, the replies, or both.
pub fn game_capture(input: &[u8]) -> bool {
    let (first, second) = split_files(input);
    let files: Vec<_> = [("a.log", first)]
        .into_iter()
        .chain(second.map(|bytes| ("a_response.log", bytes)))
        .collect();
    read(&files).is_some()
}

/// An attachment of each kind of reply.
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
    let records = read(&[("a.log", REPLIES), ("a.pcd", input), ("a.png", input)]).unwrap();
    records.iter().any(|record| match &record.event {
        Event::Reply(reply) => reply.table()["data"]
            .entries()
            .iter()
            .any(|(_, value)| Attachment::of(value).is_some()),
        _ => false,
    })
}

/// A whole file, or its records unpacked, since a fuzzer gets no change past a checksum.
pub fn tcap(input: &[u8]) -> bool {
    let packed = || {
        [
            b"TCAP\r\n\x1a\x01".to_vec(),
            zstd::bulk::compress(input, 1).unwrap(),
        ]
        .concat()
    };
    read(&[(
        "a.tcap",
        &if input.starts_with(b"TCAP") {
            input.to_vec()
        } else {
            packed()
        },
    )])
    .is_some()
}

/// The records of the first file, if it can be read to its end.
fn read(files: &[(&str, &[u8])]) -> Option<Vec<Record>> {
    let folder = folder_of(files.iter().copied());
    let capture = Capture::open(&[folder.path().join(files[0].0)]).ok()?;
    let records = all_records(&capture)?;
    assert!(records.iter().all(|record| record.time_s.is_finite()));
    convert(&capture, &records, folder.path());
    replay(&capture, &records);
    Some(records)
}

fn all_records(capture: &Capture) -> Option<Vec<Record>> {
    capture
        .records(&Progress::default())
        .ok()?
        .collect::<Result<_, _>>()
        .ok()
}

/// What has been written without an error can be read again, and a `.tcap` loses nothing.
fn convert(capture: &Capture, records: &[Record], folder: &Path) {
    let write = |mut sink: Box<dyn Sink>| {
        records
            .iter()
            .try_for_each(|record| sink.write(record))
            .and(sink.finish())
    };
    let create = |name| File::create(folder.join(name)).unwrap();
    let reread = |name| all_records(&Capture::open(&[folder.join(name)]).unwrap()).unwrap();

    write(Box::new(
        tcap::Writer::new(create("b.tcap"), &capture.header).unwrap(),
    ))
    .unwrap();
    assert!(
        reread("b.tcap")
            .iter()
            .map(|record| &record.event)
            .eq(records.iter().map(|record| &record.event))
    );
    for (kind, name) in [(Kind::Requests, "c.log"), (Kind::Responses, "d.log")] {
        let prefix = folder.join(name).with_extension("");
        if write(Box::new(
            game::Writer::new(&prefix, kind, true, &Outputs::default().live()).unwrap(),
        ))
        .is_ok()
        {
            reread(name);
        }
    }
    let _ = write(Box::new(
        ChartWriter::new(create("e.csv"), &[], false).unwrap(),
    ));
    let _ = write(Box::new(SampleWriter::new(create("f.json.gz")).unwrap()));
}

fn replay(capture: &Capture, records: &[Record]) {
    for matching in [Matching::Sequence, Matching::Request, Matching::Time] {
        let (captures, comparison) = (std::slice::from_ref(capture), Comparison::new(1e-6, &[]));
        let Ok(recording) = Recording::load(captures, matching, comparison, &Progress::default())
        else {
            continue;
        };
        let (mut backend, mut client) =
            (ReplayBackend::new(recording, true, None), Direct::default());
        for record in records {
            if let Event::Request(message) = &record.event {
                let vehicle = record.vehicle.as_deref();
                client.call(
                    &mut backend,
                    vehicle,
                    message.as_request(),
                    &Dialect::default(),
                    &mut |_| Ok(()),
                );
            }
        }
    }
}
