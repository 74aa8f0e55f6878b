//! The fuzz target for frames and MessagePack.

use bytes::BytesMut;
use tcom_protocol::{Dialect, Frame, FrameCodec, Request, lint, msgpack};
use tokio_util::codec::Decoder;

/// Reads the input as the bytes of a connection. Checks that the frames do not depend on how the
/// bytes arrive, and that an encoded message is unchanged by decoding and encoding it again.
pub fn frames(input: &[u8]) -> bool {
    let frames = decode_in_chunks(input, input.len().max(1));
    assert_eq!(frames, decode_in_chunks(input, 3));

    let requests: Vec<_> = frames
        .iter()
        .filter_map(|frame| msgpack::decode(&frame.payload).ok())
        .map(Request::new)
        .collect();
    for request in &requests {
        // The results do not matter, only that nothing panics.
        let _ = request.intended_port();
        let _ = request.purpose();
        let _ = lint::suspicious_fields(request);

        for dialect in [Dialect::default(), Dialect::plain()] {
            let encoded = msgpack::encode(request.table(), &dialect);
            let decoded = msgpack::decode(&encoded).unwrap();
            assert_eq!(msgpack::encode(&decoded, &dialect), encoded);
        }
    }
    !requests.is_empty()
}

/// Feeds `stream` to the codec `chunk_bytes` at a time. Returns the frames before the first error.
fn decode_in_chunks(stream: &[u8], chunk_bytes: usize) -> Vec<Frame> {
    let mut codec = FrameCodec::default();
    let mut buffer = BytesMut::new();
    let mut frames = Vec::new();
    for chunk in stream.chunks(chunk_bytes) {
        buffer.extend_from_slice(chunk);
        loop {
            match codec.decode(&mut buffer) {
                Ok(Some(frame)) => frames.push(frame),
                Ok(None) => break,
                Err(_) => return frames,
            }
        }
    }
    frames
}
