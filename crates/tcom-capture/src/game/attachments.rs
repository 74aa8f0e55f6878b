//! Attachments: the PNG and PCD files beside a response capture, which hold the binary data of its
//! replies.
//!
//! In the capture, the field of such data holds the path of its file. In a
//! [`Record`](crate::Record), the field holds a table that [`Attachment::from_value`] reads. It
//! cannot hold the bytes of the reply itself, because their layout depends on the client that asks
//! for them.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use png::{BitDepth, ColorType, Transformations};
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES};
use tcom_protocol::messages::{MessageType, PollCamera, PollLidar, PollRadar};
use tcom_protocol::{Table, Value, table};

use crate::Location;

/// The placeholder that the game writes for binary data that it does not save.
pub const UNSAVED_PLACEHOLDER: &str = "userdata";
/// The placeholder for binary data that the game did save, but whose file cannot be read.
pub const MISSING_FILE_PLACEHOLDER: &str = "missing attachment";
/// Maximum size of an attachment, both on disk and decoded. The image of an 8K camera fits.
const MAX_FILE_BYTES: usize = 144 << 20;
/// The size of a radar return on the wire. It has seven `f32`s: range, Doppler speed, azimuth,
/// elevation, cross-section, signal-to-noise ratio and facing factor.
const RADAR_RETURN_BYTES: usize = 28;
/// The size of a radar return in a PCD file, where the game saves only a point of three `f64`s.
const RADAR_POINT_BYTES: usize = 24;

/// The binary data of a reply: an image with four bytes a pixel, a lidar's points or a radar's
/// returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Attachment<'a> {
    /// The decoded pixels, points or returns.
    pub bytes: &'a [u8],
    /// The width and the height, if the attachment is an image.
    pub size: Option<[u32; 2]>,
}

impl<'a> Attachment<'a> {
    /// Returns the attachment in a field of a recorded reply, or `None` if the field holds none.
    pub fn from_value(value: &'a Value) -> Option<Self> {
        let bytes = value["attachment"].as_bytes()?;
        let size = match (value["width"].as_number(), value["height"].as_number()) {
            (Some(width), Some(height)) => Some([width as u32, height as u32]),
            _ => None,
        };
        Some(Self { bytes, size })
    }

    /// Builds the table that stands for the attachment in a recorded reply.
    fn to_value(self) -> Value {
        let table = table! {
            "attachment" => Value::Binary(self.bytes.to_vec()),
            "width" => self.size.map(|[width, _]| width),
            "height" => self.size.map(|[_, height]| height),
        };
        table.into()
    }
}

/// The kinds of binary data that are saved as attachments.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum AttachmentKind {
    Image(Channel),
    LidarPoints,
    RadarReturns,
}

impl AttachmentKind {
    /// Returns the kinds of attachment that a reply of this type can have.
    pub fn possible_in(reply: &Table) -> Vec<Self> {
        match MessageType::of_reply(reply) {
            Some(PollCamera::TYPE) => Channel::ALL.map(Self::Image).into(),
            Some(PollLidar::TYPE) => vec![Self::LidarPoints],
            Some(PollRadar::TYPE) => vec![Self::RadarReturns],
            _ => Vec::new(),
        }
    }

    /// Returns the field of `reply` that holds this kind of data.
    pub fn field_in(self, reply: &mut Table) -> Option<&mut Value> {
        let data = reply.get_mut("data")?;
        match self {
            Self::Image(channel) => data.as_table_mut()?.get_mut(channel.key()),
            Self::LidarPoints => data.as_table_mut()?.get_mut("pointCloud"),
            Self::RadarReturns => Some(data),
        }
    }

    /// Returns the end of the attachment's file name.
    pub fn file_suffix(self) -> String {
        match self {
            Self::Image(channel) => format!("{}.png", channel.key()),
            Self::LidarPoints | Self::RadarReturns => "points.pcd".to_owned(),
        }
    }

    /// Reads an attachment's file, and returns the value that stands for it in a recorded reply.
    fn read(self, path: &Path) -> io::Result<Value> {
        // Reading a pipe or a device might never end.
        let metadata = path.metadata()?;
        if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES as u64 {
            return Err(io::Error::other(format!(
                "it is not a plain file of at most {MAX_FILE_BYTES} bytes"
            )));
        }
        let (bytes, size) = match self {
            Self::Image(channel) => {
                let (pixels, size) = read_image(path, channel)?;
                (pixels, Some(size))
            }
            Self::LidarPoints => (read_pcd(path)?, None),
            Self::RadarReturns => {
                let data = read_pcd(path)?;
                let (points, _) = data.as_chunks();
                (
                    points.iter().flat_map(radar_point_to_return).collect(),
                    None,
                )
            }
        };
        let attachment = Attachment {
            bytes: &bytes,
            size,
        };
        Ok(attachment.to_value())
    }

    /// Writes an attachment's file, as the game does.
    pub fn write(self, attachment: Attachment, file: impl Write) -> io::Result<()> {
        let bytes = attachment.bytes;
        match self {
            Self::Image(channel) => write_image(attachment, channel, file),
            Self::LidarPoints => {
                let whole_points_bytes = bytes.len() - bytes.len() % LIDAR_POINT_BYTES;
                write_pcd(&bytes[..whole_points_bytes], file)
            }
            Self::RadarReturns => {
                let (returns, _) = bytes.as_chunks();
                let points: Vec<u8> = returns.iter().flat_map(radar_return_to_point).collect();
                write_pcd(&points, file)
            }
        }
    }
}

/// Returns whether a file has the extension of an attachment.
pub fn is_attachment(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("png") || extension.eq_ignore_ascii_case("pcd")
    })
}

/// Replaces each path of an attachment in `reply` by the contents of that file in `folder`. A file
/// that cannot be read gives a warning and [`MISSING_FILE_PLACEHOLDER`].
pub(super) fn load(reply: &mut Table, folder: &Path, location: &Location) {
    for kind in AttachmentKind::possible_in(reply) {
        let Some(field) = kind.field_in(reply) else {
            continue;
        };
        let Some(game_path) = field.as_text() else {
            continue;
        };
        // The path is in the game's virtual file system, so only its last component is used.
        let name = game_path.rsplit(['/', '\\', ':']).next();
        let path = folder.join(name.unwrap_or_default());
        if !is_attachment(&path) {
            continue;
        }
        *field = kind.read(&path).unwrap_or_else(|error| {
            location.warn(format_args!(
                "attachment {} is lost: {error}",
                path.display()
            ));
            MISSING_FILE_PLACEHOLDER.into()
        });
    }
}

/// Reads a camera image, and returns its pixels and its size. A depth image is converted from grey
/// levels to `f32`s.
fn read_image(path: &Path, channel: Channel) -> io::Result<(Vec<u8>, [u32; 2])> {
    let (rgba, size) = read_png(path)?;
    if channel == Channel::Depth {
        let levels: Vec<u8> = rgba.iter().step_by(4).copied().collect();
        if let Some(depths) = channel.unpack(&levels, rgba.len() / 4) {
            return Ok((depths, size));
        }
    }
    Ok((rgba, size))
}

/// Decodes a PNG file as 8-bit RGBA, and returns its pixels and its size.
fn read_png(path: &Path) -> io::Result<(Vec<u8>, [u32; 2])> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(path)?));
    decoder.set_transformations(Transformations::ALPHA | Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut pixels = match reader.output_buffer_size() {
        Some(size_bytes) if size_bytes <= MAX_FILE_BYTES => vec![0; size_bytes],
        _ => return Err(io::Error::other("the image is too large")),
    };
    let image = reader.next_frame(&mut pixels)?;

    // PNG optimisers turn a depth image into a greyscale one.
    if image.color_type == ColorType::GrayscaleAlpha {
        let (grey_pixels, _) = pixels.as_chunks();
        pixels = grey_pixels
            .iter()
            .flat_map(|&[grey, alpha]| [grey, grey, grey, alpha])
            .collect();
    }
    Ok((pixels, [image.width, image.height]))
}

/// Writes a camera image as an RGBA PNG. A depth image is reduced to 256 grey levels.
fn write_image(image: Attachment, channel: Channel, file: impl Write) -> io::Result<()> {
    let [width, height] = image.size.unwrap_or_default();
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(ColorType::Rgba);
    encoder.set_depth(BitDepth::Eight);
    let mut writer = encoder.write_header()?;
    if channel == Channel::Depth {
        let levels = channel.pack(image.bytes, true).into_iter();
        let rgba: Vec<u8> = levels
            .flat_map(|level| [level, level, level, 255])
            .collect();
        writer.write_image_data(&rgba)?;
    } else {
        writer.write_image_data(image.bytes)?;
    }
    Ok(writer.finish()?)
}

/// Reads the binary data of a PCD file that has the game's header.
fn read_pcd(path: &Path) -> io::Result<Vec<u8>> {
    const HEADER_LINES: usize = 10;
    let file = std::fs::read(path)?;
    let lines: Vec<_> = file
        .splitn(HEADER_LINES + 1, |byte| *byte == b'\n')
        .collect();
    let count = lines.iter().find_map(|line| {
        let digits = str::from_utf8(line.strip_prefix(b"POINTS ")?).ok()?;
        digits.trim().parse().ok()
    });
    let (Some(count), Some(data)) = (count, lines.get(HEADER_LINES)) else {
        return Err(io::Error::other(
            "it has not the header of the game's PCD files",
        ));
    };

    // The game opens the file in text mode, so Windows may have put a CR before every LF, even in
    // the binary data. The first line of the header shows whether it has.
    let has_added_crs = lines[0].ends_with(b"\r");
    let is_added_cr = |index: usize| has_added_crs && data[index..].starts_with(b"\r\n");
    let points: Vec<u8> = (0..data.len())
        .filter(|index| !is_added_cr(*index))
        .map(|index| data[index])
        .collect();
    if Some(points.len()) != LIDAR_POINT_BYTES.checked_mul(count) {
        return Err(io::Error::other(format!(
            "it has {} bytes for {count} points",
            points.len()
        )));
    }
    Ok(points)
}

/// Writes a PCD file with the game's header. The header always declares `f32` points, so for a
/// radar's `f64` points it gives twice the true count, as the game's does.
fn write_pcd(points: &[u8], mut file: impl Write) -> io::Result<()> {
    let count = points.len() / LIDAR_POINT_BYTES;
    let header = format!(
        "VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {count}\nHEIGHT 1\n\
        VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA binary\n"
    );
    file.write_all(header.as_bytes())?;
    file.write_all(points)
}

/// Converts a saved point back into a radar return.
fn radar_point_to_return(point: &[u8; RADAR_POINT_BYTES]) -> [u8; RADAR_RETURN_BYTES] {
    let (coordinates, _) = point.as_chunks();
    let [x, y, z] = std::array::from_fn(|axis| f64::from_le_bytes(coordinates[axis]));
    let horizontal_m = libm::hypot(x, y);
    let range_m = libm::hypot(horizontal_m, z);
    let azimuth_rad = libm::atan2(y, x);
    let elevation_rad = libm::atan2(z, horizontal_m);

    // The other fields are lost. The last three are set to 1 rather than 0, because the client
    // takes logarithms of the cross-section and the signal-to-noise ratio (sensors/radar.py).
    let fields = [range_m, 0.0, azimuth_rad, elevation_rad, 1.0, 1.0, 1.0];
    let mut bytes = [0; RADAR_RETURN_BYTES];
    bytes.copy_from_slice(
        fields
            .map(|field| (field as f32).to_le_bytes())
            .as_flattened(),
    );
    bytes
}

/// Converts a radar return into the point that the game saves for it.
fn radar_return_to_point(radar_return: &[u8; RADAR_RETURN_BYTES]) -> [u8; RADAR_POINT_BYTES] {
    let (fields, _) = radar_return.as_chunks();
    let field = |index: usize| f64::from(f32::from_le_bytes(fields[index]));
    let range_m = field(0);
    let (sin_azimuth, cos_azimuth) = libm::sincos(field(2));
    let (sin_elevation, cos_elevation) = libm::sincos(field(3));
    let direction = [
        cos_azimuth * cos_elevation,
        sin_azimuth * cos_elevation,
        sin_elevation,
    ];

    let point = direction.map(|component| range_m * component);
    let mut bytes = [0; RADAR_POINT_BYTES];
    bytes.copy_from_slice(point.map(f64::to_le_bytes).as_flattened());
    bytes
}
