//! Bytes on the wire: exact encodings, and properties of the codec.

use bytes::{Bytes, BytesMut};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tcom_protocol::msgpack::{self, MAX_DEPTH, MAX_VALUES};
use tcom_protocol::serde_value::{Plain, read_value};
use tcom_protocol::{
    Dialect, Frame, FrameCodec, FrameError, Framing, ProtocolVersion, Table, Value, table,
};
use tokio_util::codec::{Decoder, Encoder};

fn oldest() -> Dialect {
    Dialect::of(ProtocolVersion::OLDEST, Framing::Ascii)
}

#[test]
fn numbers_leave_as_float64_text_as_bin_and_keys_as_str() {
    let bytes = msgpack::encode(
        &table! { "a" => 3, "b" => "x", "c" => -0.0 },
        &Dialect::default(),
    );
    assert_eq!(
        bytes,
        b"\x83\xa1a\xcb\x40\x08\0\0\0\0\0\0\xa1b\xc4\x01x\xa1c\xcb\0\0\0\0\0\0\0\0"
    );
}

#[test]
fn an_empty_table_leaves_as_an_array_and_nil_is_left_out() {
    let message = table! { "a" => table! {}, "b" => Value::EmptyMap, "c" => None::<f64> };
    assert_eq!(
        msgpack::encode(&message, &Dialect::default()),
        b"\x82\xa1a\x90\xa1b\x80"
    );
}

#[test]
fn numeric_keys_leave_as_float64() {
    assert_eq!(
        msgpack::encode(&table! { 2 => true }, &Dialect::default()),
        b"\x81\xcb\x40\0\0\0\0\0\0\0\xc3"
    );
}

#[test]
fn the_oldest_clients_get_str_and_integers() {
    let bytes = msgpack::encode(&table! { "a" => 3, "b" => "x", "c" => 0.5 }, &oldest());
    assert_eq!(
        bytes,
        b"\x83\xa1a\x03\xa1b\xa1x\xa1c\xcb\x3f\xe0\0\0\0\0\0\0"
    );
}

#[test]
fn any_number_or_string_type_is_read_and_nil_is_absent() {
    let message =
        msgpack::decode(b"\x84\xa1a\xff\xa1b\xca\x3f\0\0\0\xc4\x01c\xc4\x01x\xa1d\xc0").unwrap();
    assert_eq!(message, table! { "a" => -1, "b" => 0.5, "c" => "x" });
}

#[test]
fn a_bad_payload_names_its_cause() {
    let nested = [vec![0x91; MAX_DEPTH + 1], vec![0xc0]].concat();
    let many = [
        vec![0xdd],
        (MAX_VALUES as u32).to_be_bytes().to_vec(),
        vec![0; MAX_VALUES],
    ]
    .concat();
    let cases: [(&[u8], &str); 7] = [
        (b"\x80\x01\x02", "2 more bytes"),
        (br#"{"type": "Hello"}"#, "looks like JSON"),
        (b"\x01", "not a map"),
        (b"\xc1", "MessagePack"),
        (b"\xdd\xff\xff\xff\xff", "ends in the middle"),
        (&nested, "nests more than"),
        (&many, "more than 4000000 values"),
    ];
    for (payload, cause) in cases {
        let error = msgpack::decode(payload).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_bad_prefix_is_refused_before_its_payload_arrives() {
    let decode = |bytes: &[u8]| FrameCodec::default().decode(&mut BytesMut::from(bytes));
    assert!(matches!(decode(b"GET "), Err(FrameError::Http)));
    assert!(matches!(
        decode(b"GOT "),
        Err(FrameError::TooLarge(0x474f_5420, _))
    ));
    assert!(matches!(
        decode(b"0000999999999999"),
        Err(FrameError::TooLarge(999_999_999_999, _))
    ));
    assert!(matches!(
        decode(b"00000000000000+1"),
        Err(FrameError::NotDigits)
    ));
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<i32>().prop_map(Value::from),
        ".{0,40}".prop_map(Value::from),
        any::<Vec<u8>>().prop_map(|bytes| Value::Binary([vec![0xff], bytes].concat())),
    ];
    leaf.prop_recursive(4, 40, 6, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::List),
            tables(inner).prop_map_into()
        ]
    })
}

fn tables(values: impl Strategy<Value = Value>) -> impl Strategy<Value = Table> {
    prop::collection::btree_map(".{0,8}", values, 1..6).prop_map(Table::from_iter)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn messages_survive_both_encodings(message in tables(values())) {
        for dialect in [Dialect::default(), oldest()] {
            let bytes = msgpack::encode(&message, &dialect);
            prop_assert_eq!(&msgpack::decode(&bytes).unwrap(), &message);
        }
    }

    #[test]
    fn rmp_serde_writes_the_same_bytes(message in tables(values())) {
        let theirs = rmp_serde::to_vec(&Plain(&message)).unwrap();
        prop_assert_eq!(msgpack::encode(&message, &Dialect::plain()), theirs);
    }

    #[test]
    fn rmp_serde_reads_every_marker_alike(
        rest in prop::collection::vec(prop_oneof![0..3_u8, any::<u8>()], 40),
    ) {
        for marker in 0..=255 {
            let bytes = [&[0x81, 0x01, marker], &rest[..]].concat();
            let mut unread = &bytes[..];
            let theirs = read_value(&mut rmp_serde::Deserializer::new(&mut unread));
            match theirs {
                Ok(theirs) => {
                    let read = &bytes[..bytes.len() - unread.len()];
                    let own = Value::from(msgpack::decode(read).unwrap());
                    // The values are compared as text, so that NaN equals NaN.
                    prop_assert_eq!(format!("{own:?}"), format!("{theirs:?}"));
                }
                Err(_) => prop_assert!(msgpack::decode(&bytes).is_err()),
            }
        }
    }

    #[test]
    fn a_message_cut_short_is_an_error(message in tables(values()), cut: prop::sample::Index) {
        let bytes = msgpack::encode(&message, &Dialect::default());
        prop_assert!(msgpack::decode(&bytes[..cut.index(bytes.len())]).is_err());
    }

    #[test]
    fn a_damaged_message_is_refused_or_can_be_written_again(
        message in tables(values()), at: prop::sample::Index, byte: u8,
    ) {
        let mut bytes = msgpack::encode(&message, &Dialect::default());
        *at.get_mut(&mut bytes) = byte;
        if let Ok(read) = msgpack::decode(&bytes) {
            prop_assert!(msgpack::decode(&msgpack::encode(&read, &Dialect::default())).is_ok());
        }
    }

    #[test]
    fn frames_survive_any_fragmenting(
        payloads: Vec<Vec<u8>>, ascii: bool, piece_bytes in 1..50_usize,
    ) {
        let framing = if ascii { Framing::Ascii } else { Framing::Binary };
        let sent: Vec<_> = payloads
            .into_iter()
            .map(|bytes| Frame { framing, payload: Bytes::from(bytes) })
            .collect();
        let mut codec = FrameCodec::default();
        let mut stream = BytesMut::new();
        for frame in &sent {
            codec.encode(frame.clone(), &mut stream).unwrap();
        }
        let mut buffer = BytesMut::new();
        let mut received = Vec::new();
        for piece in stream.chunks(piece_bytes) {
            buffer.extend_from_slice(piece);
            received.extend(std::iter::from_fn(|| codec.decode(&mut buffer).unwrap()));
        }
        prop_assert_eq!(received, sent);
        prop_assert!(buffer.is_empty());
    }
}
