//! The PNG and PCD files that stand beside a response capture for the binary parts of its replies.
//!
//! In a [`crate::Record`] such a part is a table, since its form on the wire depends on the client
//! that asks for it.

use std::io::{self, BufReader, Write};
use std::path::Path;

use png::{BitDepth, ColorType, Transformations};
use tcom_protocol::layouts::{Channel, LIDAR_POINT_BYTES};
use tcom_protocol::{Table, Value, table};

use crate::Place;

/// What the game writes for a binary part that it does not save.
pub const LOST: &str = "userdata";
/// The placeholder for a part that the game did save, but whose file cannot be read.
pub const MISSING: &str = "missing attachment";
/// As it lies on disk, and unpacked. The image of an 8K camera fits.
const MAX_FILE_BYTES: usize = 144 << 20;
/// Range, Doppler speed, azimuth, elevation, cross-section, signal to noise and facing, as float32.
const RADAR_RETURN_BYTES: usize = 28;

/// A binary part of a reply: a plain image, a lidar's points or a radar's returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Attachment<'a> {
    /// Its bytes.
    pub bytes: &'a [u8],
    /// An image's width and height.
    pub size: Option<[u32; 2]>,
}

impl<'a> Attachment<'a> {
    /// The attachment that a value stands for, if it does.
    pub fn of(value: &'a Value) -> Option<Self> {
        let side = |key| value[key].as_number().map(|side| side as u32);
        Some(Self {
            bytes: value["attachment"].as_bytes()?,
            size: side("width").zip(side("height")).map(Into::into),
        })
    }

    fn to_value(self) -> Value {
        let [width, height] = [0, 1].map(|side| self.size.map(|size| size[side]));
        table! { "attachment" => Value::Binary(self.bytes.to_vec()), "width" => width, "height" => height }.into()
    }
}

/// Which kind of file stands for a part.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Image(Channel),
    LidarPoints,
    RadarReturns,
}

impl Part {
    /// Those that a reply may have.
    pub fn all_in(reply: &Table) -> Vec<Self> {
        match reply["type"].as_text() {
            Some("PollCamera") => Channel::ALL.map(Self::Image).into(),
            Some("PollLidar") => vec![Self::LidarPoints],
            Some("PollRadar") => vec![Self::RadarReturns],
            _ => Vec::new(),
        }
    }

    pub fn value_in(self, reply: &mut Table) -> Option<&mut Value> {
        let data = reply.get_mut("data")?;
        match self {
            Self::Image(channel) => data.as_table_mut()?.get_mut(channel.key()),
            Self::LidarPoints => data.as_table_mut()?.get_mut("pointCloud"),
            Self::RadarReturns => Some(data),
        }
    }

    pub fn file_suffix(self) -> String {
        if let Self::Image(channel) = self {
            format!("{}.png", channel.key())
        } else {
            "points.pcd".to_owned()
        }
    }

    fn read(self, path: &Path) -> io::Result<Value> {
        // A pipe or a device would never end.
        if !path
            .metadata()
            .map(|file| file.is_file() && file.len() <= MAX_FILE_BYTES as u64)?
        {
            return Err(io::Error::other(format!(
                "it is not a plain file of at most {MAX_FILE_BYTES} bytes"
            )));
        }
        let (bytes, size) = match self {
            Self::Image(channel) => {
                let (rgba, size) = read_png(path)?;
                let levels = || rgba.iter().step_by(4).copied().collect::<Vec<_>>();
                let depth = (channel == Channel::Depth)
                    .then(|| channel.unpack(&levels(), rgba.len() / 4))
                    .flatten();
                (depth.unwrap_or(rgba), Some(size))
            }
            Self::LidarPoints => (read_pcd(path)?, None),
            Self::RadarReturns => (
                read_pcd(path)?
                    .as_chunks()
                    .0
                    .iter()
                    .flat_map(radar_return)
                    .collect(),
                None,
            ),
        };
        Ok(Attachment {
            bytes: &bytes,
            size,
        }
        .to_value())
    }

    pub fn write(
        self,
        Attachment { bytes, size }: Attachment,
        mut file: impl Write,
    ) -> io::Result<()> {
        let points = match (self, size) {
            (Self::Image(channel), size) => {
                let [width, height] = size.unwrap_or_default();
                let grey = || {
                    channel
                        .pack(bytes, true)
                        .into_iter()
                        .flat_map(|level| [level, level, level, 255])
                        .collect()
                };
                let mut encoder = png::Encoder::new(file, width, height);
                encoder.set_color(ColorType::Rgba);
                encoder.set_depth(BitDepth::Eight);
                let mut writer = encoder.write_header()?;
                writer.write_image_data(&if channel == Channel::Depth {
                    grey()
                } else {
                    bytes.to_vec()
                })?;
                return Ok(writer.finish()?);
            }
            (Self::LidarPoints, _) => {
                bytes[..bytes.len() - bytes.len() % LIDAR_POINT_BYTES].to_vec()
            }
            (Self::RadarReturns, _) => bytes.as_chunks().0.iter().flat_map(radar_point).collect(),
        };
        let count = points.len() / LIDAR_POINT_BYTES;
        let header = format!(
            "VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {count}\nHEIGHT 1\n\
            VIEWPOINT 0 0 0 1 0 0 0\nPOINTS {count}\nDATA binary\n"
        );
        file.write_all(&[header.into_bytes(), points].concat())
    }
}

/// Whether a file is named as one.
pub fn is_attachment(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["png", "pcd"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    })
}

/// Replaces the paths in a reply by what the files hold.
pub(super) fn load(reply: &mut Table, folder: &Path, place: &Place) {
    for part in Part::all_in(reply) {
        let Some(value) = part.value_in(reply) else {
            continue;
        };
        // The path is the game's, so only its last part counts here.
        let name = value
            .as_text()
            .and_then(|path| path.rsplit(['/', '\\', ':']).next());
        let Some(path) = name
            .map(|name| folder.join(name))
            .filter(|path| is_attachment(path))
        else {
            continue;
        };
        *value = part.read(&path).unwrap_or_else(|error| {
            place.warn(format_args!(
                "attachment {} is lost: {error}",
                path.display()
            ));
            MISSING.into()
        });
    }
}

fn read_png(path: &Path) -> io::Result<(Vec<u8>, [u32; 2])> {
    let mut decoder = png::Decoder::new(BufReader::new(std::fs::File::open(path)?));
    decoder.set_transformations(Transformations::ALPHA | Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let size_bytes = reader
        .output_buffer_size()
        .filter(|size_bytes| *size_bytes <= MAX_FILE_BYTES);
    let mut pixels = vec![0; size_bytes.ok_or_else(|| io::Error::other("the image is too large"))?];
    let image = reader.next_frame(&mut pixels)?;
    // Tools that shrink PNGs turn a depth image into a grey one.
    if image.color_type == ColorType::GrayscaleAlpha {
        pixels = pixels
            .as_chunks()
            .0
            .iter()
            .flat_map(|&[grey, alpha]| [grey, grey, grey, alpha])
            .collect();
    }
    Ok((pixels, [image.width, image.height]))
}

fn read_pcd(path: &Path) -> io::Result<Vec<u8>> {
    const HEADER_LINES: usize = 10;
    let file = std::fs::read(path)?;
    let lines: Vec<_> = file
        .splitn(HEADER_LINES + 1, |byte| *byte == b'\n')
        .collect();
    let count = lines.iter().find_map(|line| {
        str::from_utf8(line.strip_prefix(b"POINTS ")?)
            .ok()?
            .trim()
            .parse()
            .ok()
    });
    let (Some(count), Some(data)) = (count, lines.get(HEADER_LINES)) else {
        return Err(io::Error::other(
            "it has not the header of the game's PCD files",
        ));
    };
    // The game opens the file as text, so Windows may have put a CR before every LF, in the data
    // too.
    let is_added = |index: usize| lines[0].ends_with(b"\r") && data[index..].starts_with(b"\r\n");
    let points: Vec<u8> = (0..data.len())
        .filter(|index| !is_added(*index))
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

/// The game saves a return as a point of three float64, and loses the rest. Clients take logarithms
/// of the ones.
fn radar_return(point: &[u8; 24]) -> [u8; RADAR_RETURN_BYTES] {
    let [x, y, z] = std::array::from_fn(|axis| f64::from_le_bytes(point.as_chunks().0[axis]));
    let level_m = libm::hypot(x, y);
    let fields = [
        libm::hypot(level_m, z),
        0.0,
        libm::atan2(y, x),
        libm::atan2(z, level_m),
        1.0,
        1.0,
        1.0,
    ];
    std::array::from_fn(|byte| (fields[byte / 4] as f32).to_le_bytes()[byte % 4])
}

fn radar_point(fields: &[u8; RADAR_RETURN_BYTES]) -> [u8; 24] {
    let [range_m, azimuth, elevation] =
        [0, 2, 3].map(|field| f64::from(f32::from_le_bytes(fields.as_chunks().0[field])));
    let ((left, ahead), (up, level)) = (libm::sincos(azimuth), libm::sincos(elevation));
    let point = [ahead * level, left * level, up];
    std::array::from_fn(|byte| (range_m * point[byte / 8]).to_le_bytes()[byte % 8])
}
