//! Takes a camera's or a lidar's reading out of a reply, and encodes it for the browser.

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use backend_api::map_view::SensorPreview;
use tcom_capture::SegmentPart;
use tcom_capture::game::attachments::Attachment;
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES};
use tcom_protocol::messages::SensorKind;
use tcom_protocol::observer::{PolledData, SensorId};
use tcom_protocol::sensors::LIDAR_POINTS_SEGMENT;
use tcom_protocol::{Table, Value};

/// Maximum number of a lidar's points that the page gets. A larger cloud is thinned evenly.
const MAX_POINTS: usize = 20_000;

/// Takes a sensor's reading out of a reply, or out of the shared `memory` that was recorded with
/// it.
///
/// `image_size` is a camera's width and height, if its `Open` request is known.
pub fn decode(
    sensor: &str,
    image_size: Option<[u32; 2]>,
    reply: &Table,
    memory: &[SegmentPart],
) -> Option<SensorPreview> {
    let shared_bytes = |segment: &str| {
        let part = memory.iter().rfind(|part| {
            part.sensor == sensor && part.segment_field == segment && part.offset == 0
        })?;
        Some(&part.bytes[..])
    };
    let data = PolledData::read(reply);

    if SensorId::parse(sensor)?.kind == SensorKind::Lidar {
        let in_reply = data.map(PolledData::point_cloud).and_then(bytes_in);
        let bytes = shared_bytes(LIDAR_POINTS_SEGMENT).or(in_reply)?;
        let (points, _) = bytes.as_chunks();
        return Some(SensorPreview::Points(
            points.iter().map(ground_position).collect(),
        ));
    }
    [Channel::Colour, Channel::Annotation]
        .into_iter()
        .find_map(|channel| {
            let field = data.map_or(&Value::Nil, |data| data.image(channel));
            decode_image(
                channel,
                field,
                shared_bytes(channel.segment_field()),
                image_size,
            )
        })
}

/// Decodes one image of a camera from its shared-memory `segment`, or else from its `field` in the
/// reply.
fn decode_image(
    channel: Channel,
    field: &Value,
    segment: Option<&[u8]>,
    camera_size: Option<[u32; 2]>,
) -> Option<SensorPreview> {
    let attachment_size = Attachment::from_value(field).and_then(|attachment| attachment.size);
    let [width, height] = attachment_size.or(camera_size)?;
    // The reply says how much of the segment a packed image fills.
    let in_segment = match (segment, field.as_number()) {
        (Some(segment), Some(filled_bytes)) => segment.get(..filled_bytes as usize),
        _ => segment,
    };
    let bytes = in_segment.or(bytes_in(field))?;
    let rgba = channel.unpack(bytes, width as usize * height as usize)?;
    Some(SensorPreview::Picture([width, height], rgba))
}

/// Returns the bytes in a field of a reply, or those of the attachment that the field stands for.
fn bytes_in(field: &Value) -> Option<&[u8]> {
    match Attachment::from_value(field) {
        Some(attachment) => Some(attachment.bytes),
        None => field.as_bytes(),
    }
}

/// Returns the x and y of a lidar's point.
fn ground_position(point: &[u8; LIDAR_POINT_BYTES]) -> [f32; 2] {
    let (coordinates, _) = point.as_chunks();
    [
        f32::from_le_bytes(coordinates[0]),
        f32::from_le_bytes(coordinates[1]),
    ]
}

/// Encodes an image as a PNG, and a point cloud as pairs of little-endian float32.
pub fn encode(preview: SensorPreview) -> Option<Response> {
    match preview {
        SensorPreview::Points(points) => {
            let stride = points.len().div_ceil(MAX_POINTS).max(1);
            let coordinates = points.iter().step_by(stride).flatten();
            let bytes: Vec<u8> = coordinates
                .flat_map(|coordinate| coordinate.to_le_bytes())
                .collect();
            Some(([(CONTENT_TYPE, "application/octet-stream")], bytes).into_response())
        }
        SensorPreview::Picture([width, height], rgba) => {
            let rgb = Channel::Colour.pack(&rgba, false);
            let mut file = Vec::new();
            let mut encoder = png::Encoder::new(&mut file, width, height);
            encoder.set_color(png::ColorType::Rgb);
            encoder.set_compression(png::Compression::Fast);
            encoder.write_header().ok()?.write_image_data(&rgb).ok()?;
            Some(([(CONTENT_TYPE, "image/png")], file).into_response())
        }
    }
}
