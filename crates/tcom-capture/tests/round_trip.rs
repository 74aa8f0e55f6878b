//! Both forms give back what was written, and no damage to a file panics a reader.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use tcom_capture::game::{self, Kind};
use tcom_capture::{
    Capture, CaptureError, Event, Exchange, Exchanges, Header, Memory, Message, Outputs, Progress,
    Record, Sink, tcap,
};
use tcom_protocol::{Delay, Frame, Framing, Table, Value, table};
use tempfile::TempDir;

/// What the game's JSON can hold: no NaN, no nil, and one kind of empty table.
fn value() -> impl Strategy<Value = Value> {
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

/// Requests on three ports, each with its reply.
fn conversation() -> impl Strategy<Value = Vec<Record>> {
    let exchange = (
        select(vec![None, Some("ego"), Some("a \"b\"")]),
        value(),
        value(),
        0.0..2.0,
    );
    prop::collection::vec(exchange, 1..12).prop_map(|exchanges| {
        let (mut records, mut time_s) = (Vec::new(), 0.0);
        for ((vehicle, asked, answered, gap_s), id) in exchanges.into_iter().zip(0_u32..) {
            let request =
                Message::request(table! { "type" => "Custom", "a" => asked, "_id" => id });
            let record = Record::new(
                time_s,
                vehicle.map_or(0, str::len) as u64,
                vehicle.map(Into::into),
                Event::Request(request),
            );
            let reply = Message::reply(table! { "type" => "Custom", "b" => answered, "_id" => id });
            records.extend([record.clone(), record.beside(Event::Reply(reply))]);
            time_s += gap_s;
        }
        records
    })
}

fn any_record() -> impl Strategy<Value = Record> {
    let bytes = || prop::collection::vec(any::<u8>(), 0..40);
    let message = || {
        let framing = select(vec![Framing::Binary, Framing::Ascii]);
        (framing, bytes()).prop_map(|(framing, payload)| {
            Message::raw(Frame {
                framing,
                payload: payload.into(),
            })
        })
    };
    let memory = (".*", ".*", 0..1_usize << 40, bytes());
    let memory = memory.prop_map(|(sensor, segment, offset, bytes)| Memory {
        sensor,
        segment,
        offset,
        bytes: bytes.into(),
    });
    let event = prop_oneof![
        message().prop_map(Event::Request),
        message().prop_map(Event::Reply),
        memory.prop_map(Event::Memory),
        Just(Event::Closed),
    ];
    (
        0.0..1e6,
        any::<Option<u32>>(),
        any::<u32>(),
        any::<Option<String>>(),
        event,
    )
        .prop_map(|(time_s, frame, connection, vehicle, event)| Record {
            frame: frame.map(u64::from),
            ..Record::new(time_s, connection.into(), vehicle.map(Into::into), event)
        })
}

fn write_tcap(folder: &Path, header: &Header, records: &[Record]) -> PathBuf {
    let path = folder.join("a.tcap");
    let mut writer = tcap::Writer::new(std::fs::File::create(&path).unwrap(), header).unwrap();
    for pair in records.chunks(2) {
        pair.iter()
            .try_for_each(|record| writer.write(record))
            .and_then(|()| writer.flush())
            .unwrap();
    }
    path
}

fn write_games(folder: &Path, is_merged: bool, records: &[Record]) -> PathBuf {
    let outputs = Outputs::new(&[], false);
    for (name, kind) in [("a", Kind::Requests), ("a_response", Kind::Responses)] {
        let mut writer = game::Writer::new(&folder.join(name), kind, is_merged, &outputs).unwrap();
        records
            .iter()
            .try_for_each(|record| writer.write(record))
            .and_then(|()| writer.finish())
            .unwrap();
    }
    outputs.commit().unwrap().remove(0)
}

fn read(path: PathBuf) -> Result<Vec<Record>, CaptureError> {
    Capture::open(&[path])?
        .records(&Progress::default())?
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_tcap_keeps_every_byte_and_any_cut_keeps_a_start(mut records in prop::collection::vec(any_record(), 1..12), cut: Index) {
        records[0].time_s = 0.0;
        let header = Header { options: table! { "seed" => "7" }, started_unix_s: Some(1.5), ..Header::new("mock", true, false) };
        let folder = TempDir::new().unwrap();
        let path = write_tcap(folder.path(), &header, &records);
        let facts = |records: Vec<Record>| records.into_iter().map(|it| (it.time_s, it.frame, it.connection, it.vehicle, it.event)).collect::<Vec<_>>();
        prop_assert_eq!(&Capture::open(std::slice::from_ref(&path)).unwrap().header, &header);
        prop_assert_eq!(facts(read(path.clone()).unwrap()), facts(records.clone()));

        let bytes = std::fs::read(&path).unwrap();
        let header_bytes = write_tcap(folder.path(), &header, &[]).metadata().unwrap().len() as usize;
        std::fs::write(&path, &bytes[..header_bytes + cut.index(bytes.len() - header_bytes)]).unwrap();
        prop_assert!(facts(records).starts_with(&facts(read(path).unwrap())));
    }

    #[test]
    fn the_games_form_keeps_every_value_port_and_order(records in conversation(), is_merged: bool) {
        let folder = TempDir::new().unwrap();
        let mut found = read(write_games(folder.path(), is_merged, &records)).unwrap();
        // The writer adds these, to name the vehicles.
        found.retain(|record| matches!(&record.event, Event::Request(it) | Event::Reply(it) if it.kind() == "Custom"));
        prop_assert_eq!(found.len(), records.len());
        for (found, written) in found.iter().zip(&records) {
            prop_assert_eq!((&found.vehicle, &found.event), (&written.vehicle, &written.event));
            prop_assert!((found.time_s - written.time_s).abs() < 1e-5 || matches!(found.event, Event::Reply(_)));
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_by_name(records in conversation(), is_tcap: bool, at: Index, byte: u8) {
        let folder = TempDir::new().unwrap();
        let header = Header::new("mock", true, true);
        let path = if is_tcap { write_tcap(folder.path(), &header, &records) } else { write_games(folder.path(), true, &records) };
        let mut bytes = std::fs::read(&path).unwrap();
        *at.get_mut(&mut bytes) = byte;
        std::fs::write(&path, bytes).unwrap();
        if let Err(error) = read(path.clone()) {
            prop_assert!(error.to_string().starts_with(&*path.to_string_lossy()), "{error}");
        }
    }
}

#[test]
fn an_exchange_keeps_the_time_that_its_reply_took() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/older");
    let (requests, replies) = (
        folder.join("tcomCapture.log"),
        folder.join("tcomOutput.log"),
    );
    for files in [vec![requests, replies.clone()], vec![replies]] {
        let capture = Capture::open(&files).unwrap();
        let exchanges = Exchanges::new(
            capture.records(&Progress::default()).unwrap(),
            capture.header.has_requests,
        );
        let is_load = |exchange: &Exchange| {
            exchange
                .reply
                .as_ref()
                .is_some_and(|reply| reply.kind() == "MapLoaded")
        };
        let load = exchanges.map(Result::unwrap).find(is_load).unwrap();
        let (Delay::AfterRequest(took) | Delay::AfterLastReply(took)) = load.delay.unwrap();
        assert!((3.1..3.3).contains(&took.as_secs_f64()), "{took:?}");
    }
}
