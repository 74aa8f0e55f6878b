//! Frames and MessagePack.

use bytes::BytesMut;
use tcom_protocol::{Dialect, Frame, FrameCodec, Request, catalogue, mistakes, msgpack};
use tokio_util::codec::Decoder;

/// The frames do not depend on how the stream arrives, and a message that is written again says the
/// same.
pub fn frames(input: &[u8]) -> bool {
    let whole = cut(input, input.len().max(1));
    assert_eq!(whole, cut(input, 3));
    let messages: Vec<_> = whole
        .iter()
        .filter_map(|frame| msgpack::decode(&frame.payload).ok())
        .map(Request)
        .collect();
    for request in &messages {
        let _ = (
            catalogue::intended_port(request),
            catalogue::purpose(request),
            mistakes::in_fields(request),
        );
        for dialect in [Dialect::default(), Dialect::plain()] {
            let written = msgpack::encode(&request.0, &dialect);
            assert_eq!(
                msgpack::encode(&msgpack::decode(&written).unwrap(), &dialect),
                written
            );
        }
    }
    !messages.is_empty()
}

fn cut(stream: &[u8], piece_bytes: usize) -> Vec<Frame> {
    let (mut codec, mut buffer, mut frames) = (FrameCodec::default(), BytesMut::new(), Vec::new());
    for piece in stream.chunks(piece_bytes) {
        buffer.extend_from_slice(piece);
        while let Some(next) = codec.decode(&mut buffer).transpose() {
            let Ok(frame) = next else { return frames };
            frames.push(frame);
        }
    }
    frames
}
