//! Checks that `.tcap` and the game's format return what was written to them, and that no damage to
//! a file makes a reader panic.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{
    Capture, CaptureError, Delay, Event, Exchange, Exchanges, Header, Message, Outputs, Progress,
    Record, SegmentPart, Sink, tcap,
};
use tcom_protocol::{Frame, Framing, Table, Value, table};
use tempfile::TempDir;

/// Generates the values that the game's JSON can hold: no NaN, no nil, and one kind of empty table.
fn json_value() -> impl Strategy<Value = Value> {
    let number = any::<f64>()
        .prop_union(prop::num::f64::INFINITE)
        .prop_map(Value::from);
    let string = prop::collection::vec(any::<u8>(), 0..20).prop_map(Value::string);
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        number,
        string,
        ".{0,9}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 20, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 1..4).prop_map(Value::from),
            prop::collection::btree_map("(?s).{0,5}", inner, 0..4)
                .prop_map(|map| map.into_iter().collect::<Table>().into()),
        ]
    })
}

/// Generates requests on three ports, each followed by its reply.
fn conversation() -> impl Strategy<Value = Vec<Record>> {
    let exchange = (
        select(vec![None, Some("ego"), Some("a \"b\"")]),
        json_value(),
        json_value(),
        0.0..2.0,
    );
    prop::collection::vec(exchange, 1..12).prop_map(|exchanges| {
        let mut records = Vec::new();
        let mut time_s = 0.0;
        for ((vehicle, argument, result, gap_s), id) in exchanges.into_iter().zip(0_u32..) {
            let request =
                Message::request(table! { "type" => "Custom", "a" => argument, "_id" => id });
            let record = Record::new(
                time_s,
                vehicle.map_or(0, str::len) as u64,
                vehicle.map(Into::into),
                Event::Request(request),
            );
            let reply = Message::reply(table! { "type" => "Custom", "b" => result, "_id" => id });
            records.extend([record.clone(), record.with_event(Event::Reply(reply))]);
            time_s += gap_s;
        }
        records
    })
}

/// Generates records with arbitrary payloads, which need not be valid messages.
fn any_record() -> impl Strategy<Value = Record> {
    let bytes = || prop::collection::vec(any::<u8>(), 0..40);
    let message = || {
        let framing = select(vec![Framing::Binary, Framing::Ascii]);
        (framing, bytes()).prop_map(|(framing, payload)| {
            Message::from_frame(Frame {
                framing,
                payload: payload.into(),
            })
        })
    };
    let part_fields = (".*", ".*", 0..1_usize << 40, bytes());
    let part = part_fields.prop_map(|(sensor, segment_field, offset, bytes)| SegmentPart {
        sensor,
        segment_field,
        offset,
        bytes: bytes.into(),
    });
    let memory = part.prop_map(Event::Memory);
    let event = prop_oneof![
        message().prop_map(Event::Request),
        message().prop_map(Event::Reply),
        memory,
        Just(Event::Closed),
    ];
    (
        0.0..1e6,
        any::<Option<u32>>(),
        any::<u32>(),
        any::<Option<String>>(),
        event,
    )
        .prop_map(|(time_s, world_frame, connection, vehicle, event)| Record {
            world_frame: world_frame.map(u64::from),
            ..Record::new(time_s, connection.into(), vehicle.map(Into::into), event)
        })
}

/// Writes a `.tcap` with a flush after every two records, and leaves it unfinished.
fn write_tcap(folder: &Path, header: &Header, records: &[Record]) -> PathBuf {
    let path = folder.join("a.tcap");
    let mut writer = tcap::Writer::new(std::fs::File::create(&path).unwrap(), header).unwrap();
    for batch in records.chunks(2) {
        for record in batch {
            writer.write(record).unwrap();
        }
        writer.flush().unwrap();
    }
    path
}

/// Writes a request capture and a response capture, and returns the first file of the requests.
fn write_game_captures(folder: &Path, is_merged: bool, records: &[Record]) -> PathBuf {
    let outputs = Outputs::new(&[], false);
    for (name, kind) in [
        ("a", CaptureKind::Requests),
        ("a_response", CaptureKind::Responses),
    ] {
        let mut writer = game::Writer::new(&folder.join(name), kind, is_merged, &outputs).unwrap();
        for record in records {
            writer.write(record).unwrap();
        }
        writer.finish().unwrap();
    }
    outputs.commit().unwrap().remove(0)
}

fn open(path: &Path) -> Result<Capture, CaptureError> {
    Capture::open(&[path.to_owned()])
}

fn read_records(path: &Path) -> Result<Vec<Record>, CaptureError> {
    open(path)?.records(&Progress::default())?.collect()
}

/// Returns the fields of each record that a `.tcap` stores, which are all but its location.
fn stored_fields(records: Vec<Record>) -> Vec<impl PartialEq + std::fmt::Debug> {
    let fields = |record: Record| {
        (
            record.time_s,
            record.world_frame,
            record.connection,
            record.vehicle,
            record.event,
        )
    };
    records.into_iter().map(fields).collect()
}

/// Returns whether a record comes from [`conversation`].
fn is_generated(record: &Record) -> bool {
    match &record.event {
        Event::Request(message) | Event::Reply(message) => message.kind() == "Custom",
        _ => false,
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_tcap_keeps_every_byte_and_a_truncated_one_keeps_a_prefix(
        mut records in prop::collection::vec(any_record(), 1..12),
        cut: Index,
    ) {
        // The reader counts times from the first record.
        records[0].time_s = 0.0;
        let header = Header {
            options: table! { "seed" => "7" },
            started_unix_s: Some(1.5),
            ..Header::new("mock", true, false)
        };
        let folder = TempDir::new().unwrap();
        let path = write_tcap(folder.path(), &header, &records);
        let written = stored_fields(records);
        prop_assert_eq!(&open(&path).unwrap().header, &header);
        prop_assert_eq!(&stored_fields(read_records(&path).unwrap()), &written);

        // Cut the file anywhere after its header, whose size is that of a file without records.
        let bytes = std::fs::read(&path).unwrap();
        let empty_path = write_tcap(folder.path(), &header, &[]);
        let header_bytes = empty_path.metadata().unwrap().len() as usize;
        let kept_bytes = header_bytes + cut.index(bytes.len() - header_bytes);
        std::fs::write(&path, &bytes[..kept_bytes]).unwrap();
        prop_assert!(written.starts_with(&stored_fields(read_records(&path).unwrap())));
    }

    #[test]
    fn the_game_format_keeps_every_value_port_and_order(
        records in conversation(),
        is_merged: bool,
    ) {
        let folder = TempDir::new().unwrap();
        let path = write_game_captures(folder.path(), is_merged, &records);
        let mut read_back = read_records(&path).unwrap();
        // The writer adds `StartVehicleConnection` messages, to name the vehicles.
        read_back.retain(is_generated);

        prop_assert_eq!(read_back.len(), records.len());
        for (read, written) in read_back.iter().zip(&records) {
            prop_assert_eq!((&read.vehicle, &read.event), (&written.vehicle, &written.event));
            // The time of a reply is only estimated when the two captures are paired.
            let is_reply = matches!(read.event, Event::Reply(_));
            prop_assert!((read.time_s - written.time_s).abs() < 1e-5 || is_reply);
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_gives_an_error_with_its_path(
        records in conversation(),
        is_tcap: bool,
        position: Index,
        byte: u8,
    ) {
        let folder = TempDir::new().unwrap();
        let path = if is_tcap {
            write_tcap(folder.path(), &Header::new("mock", true, true), &records)
        } else {
            write_game_captures(folder.path(), true, &records)
        };
        let mut bytes = std::fs::read(&path).unwrap();
        *position.get_mut(&mut bytes) = byte;
        std::fs::write(&path, bytes).unwrap();
        if let Err(error) = read_records(&path) {
            prop_assert!(error.to_string().starts_with(&*path.to_string_lossy()), "{error}");
        }
    }
}

#[test]
fn an_exchange_keeps_the_latency_of_its_reply() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/older");
    let requests = folder.join("tcomCapture.log");
    let replies = folder.join("tcomOutput.log");
    for files in [vec![requests, replies.clone()], vec![replies]] {
        let capture = Capture::open(&files).unwrap();
        let records = capture.records(&Progress::default()).unwrap();
        let exchanges = Exchanges::new(records, capture.header.has_requests);
        let is_load = |exchange: &Exchange| {
            let reply = exchange.reply.as_ref();
            reply.is_some_and(|reply| reply.kind() == "MapLoaded")
        };
        let load = exchanges.map(Result::unwrap).find(is_load).unwrap();
        let (Delay::AfterRequest(latency) | Delay::AfterLastReply(latency)) = load.delay.unwrap();
        assert!((3.1..3.3).contains(&latency.as_secs_f64()), "{latency:?}");
    }
}
