//! A camera's or a lidar's reading: out of a reply, and into what a browser shows.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use tcom_capture::Memory;
use tcom_capture::game::attachments::Attachment;
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES};
use tcom_protocol::scene::Sight;
use tcom_protocol::sensors::LIDAR_POINTS_SEGMENT;
use tcom_protocol::{Table, Value};

const MAX_POINTS: usize = 20_000;

/// `size` is a camera's, if its `Open` request is known.
pub fn of_exchange(
    sensor: &str,
    size: Option<[u32; 2]>,
    reply: &Table,
    memory: &[Memory],
) -> Option<Sight> {
    let shared = |segment: &str| {
        let part = memory
            .iter()
            .rfind(|part| part.sensor == sensor && part.segment == segment && part.offset == 0);
        part.map(|part| &part.bytes[..])
    };
    fn sent(value: &Value) -> Option<&[u8]> {
        Attachment::of(value)
            .map(|attachment| attachment.bytes)
            .or(value.as_bytes())
    }
    if sensor.starts_with("Lidar/") {
        let points = shared(LIDAR_POINTS_SEGMENT).or(sent(&reply["data"]["pointCloud"]))?;
        let plan = |point: &[u8; LIDAR_POINT_BYTES]| {
            [0, 1].map(|axis| f32::from_le_bytes(point.as_chunks().0[axis]))
        };
        return Some(Sight::Points(
            points.as_chunks().0.iter().map(plan).collect(),
        ));
    }
    [Channel::Colour, Channel::Annotation]
        .into_iter()
        .find_map(|channel| {
            let value = &reply["data"][channel.key()];
            let size @ [width, height] = Attachment::of(value)
                .and_then(|attachment| attachment.size)
                .or(size)?;
            // The reply says how much of the segment a packed image fills.
            let filled = shared(channel.segment()).and_then(|all| {
                all.get(..value.as_number().map_or(all.len(), |bytes| bytes as usize))
            });
            Some(Sight::Picture(
                size,
                channel.unpack(filled.or(sent(value))?, width as usize * height as usize)?,
            ))
        })
}

/// A PNG, or pairs of float32.
pub fn encode(sight: Sight) -> Option<Response> {
    match sight {
        Sight::Points(points) => {
            let thinned = points
                .iter()
                .step_by(points.len().div_ceil(MAX_POINTS).max(1));
            let bytes = thinned
                .flatten()
                .flat_map(|coordinate| coordinate.to_le_bytes());
            Some(
                (
                    [(CONTENT_TYPE, "application/octet-stream")],
                    bytes.collect::<Vec<_>>(),
                )
                    .into_response(),
            )
        }
        Sight::Picture([width, height], rgba) => {
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, width, height);
            encoder.set_color(png::ColorType::Rgb);
            encoder.set_compression(png::Compression::Fast);
            encoder
                .write_header()
                .ok()?
                .write_image_data(&Channel::Colour.pack(&rgba, false))
                .ok()?;
            Some(([(CONTENT_TYPE, "image/png")], file).into_response())
        }
    }
}
