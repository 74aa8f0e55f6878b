//! The differences on the wire between client versions.
//!
//! The differences in the game's behaviour are in `sim-core`'s table of releases.

use std::fmt;
use std::str::FromStr;

use crate::{Failure, Framing};

/// A protocol version such as `v1.27`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProtocolVersion {
    major: u16,
    minor: u16,
}

impl ProtocolVersion {
    /// The protocol version of BeamNGpy 1.21 to 1.24.
    pub const OLDEST: Self = Self::v1(19);
    /// The protocol version of BeamNGpy 1.36.
    pub const NEWEST: Self = Self::v1(Self::NEWEST_MINOR);
    pub(crate) const NEWEST_MINOR: u16 = 27;

    /// Whether one of the supported client releases speaks this version.
    pub fn is_known(self) -> bool {
        (Self::OLDEST..=Self::NEWEST).contains(&self)
    }

    /// The number after the dot. A version beyond v1 counts as the newest.
    pub fn minor(self) -> u16 {
        self.min(Self::NEWEST).minor
    }

    /// The flags that make a game of this version serve on `port`, as BeamNGpy's launcher gives
    /// them.
    pub fn launch_flags(self, port: u16) -> Vec<String> {
        let flags = match self.minor {
            ..=21 => format!("-rport {port} -nosteam -lua registerCoreModule('tech/techCore')"),
            22 => format!(
                "-nosteam -lua extensions.load('tech/techCore');\
                 tech_techCore.openServer({port})"
            ),
            23.. => format!("-nosteam -tcom -tport {port}"),
        };
        flags.split(' ').map(str::to_owned).collect()
    }

    pub(crate) const fn v1(minor: u16) -> Self {
        Self { major: 1, minor }
    }
}

impl FromStr for ProtocolVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(numbers) = text.strip_prefix('v')
            && let Some((major, minor)) = numbers.split_once('.')
            && let (Ok(major), Ok(minor)) = (major.parse(), minor.parse())
        {
            return Ok(Self { major, minor });
        }
        Err(format!(
            "a protocol version looks like {}, which is that of BeamNGpy 1.36",
            Self::NEWEST
        ))
    }
}

impl fmt::Display for ProtocolVersion {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "v{}.{}", self.major, self.minor)
    }
}

/// The forms on the wire that one connection's client expects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    /// The version that `Hello` reports.
    pub version: ProtocolVersion,
    /// Whether the version is the server's `--protocol`, and not the client's own.
    pub is_pinned: bool,
    /// Text is sent as str and whole numbers as integers, because the client converts neither.
    pub plain_values: bool,
    /// Replies are paired with requests by order alone, so one that is not awaited does harm.
    pub pairs_by_order: bool,
    /// Sensor queries are followed by a second reply.
    pub second_acks: bool,
    /// `[]` in place of an empty map of vehicles breaks the client.
    pub needs_empty_maps: bool,
    /// A `level` beside the current scenario's `levelName` breaks the client.
    pub level_by_name_only: bool,
    /// Camera images are packed in a poll over the socket.
    pub packs_polled_images: bool,
    /// Camera images are packed in shared memory too.
    pub packs_shared_images: bool,
    /// The size of a lidar point's colour.
    pub lidar_colour_bytes: usize,
    /// A full camera request gives depth in metres, not from 0 to 1.
    pub full_depth_in_metres: bool,
    /// A mesh's nodes and beams are lists and numbers, not maps.
    pub compact_mesh: bool,
    /// The client turns the images of a camera that is not static by half a turn.
    pub turns_images: bool,
    /// A part configuration is a tree, not a map of slots.
    pub has_part_trees: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Self::of(ProtocolVersion::NEWEST, Framing::Binary)
    }
}

impl Dialect {
    /// The dialect of a client with the given version and framing.
    pub fn of(version: ProtocolVersion, framing: Framing) -> Self {
        let ascii = framing == Framing::Ascii;
        Self {
            version,
            is_pinned: false,
            plain_values: ascii,
            pairs_by_order: version <= ProtocolVersion::OLDEST,
            second_acks: !ascii && version <= ProtocolVersion::v1(21),
            needs_empty_maps: version <= ProtocolVersion::v1(21),
            level_by_name_only: version <= ProtocolVersion::v1(21),
            packs_polled_images: version >= ProtocolVersion::v1(23),
            packs_shared_images: version == ProtocolVersion::v1(23),
            lidar_colour_bytes: if version <= ProtocolVersion::v1(22) {
                4
            } else {
                3
            },
            full_depth_in_metres: version <= ProtocolVersion::v1(22),
            compact_mesh: version >= ProtocolVersion::v1(23),
            turns_images: version <= ProtocolVersion::v1(20),
            has_part_trees: version >= ProtocolVersion::v1(23),
        }
    }

    /// The encoding of clients' requests and of values in files: text as str, whole numbers as
    /// integers.
    pub fn plain() -> Self {
        Self {
            plain_values: true,
            ..Self::default()
        }
    }

    /// Whether the client is newer than any that the mock knows. Such a client is served as the
    /// newest.
    pub fn is_unknown(&self) -> bool {
        self.version > ProtocolVersion::NEWEST
    }

    /// The error for a client with ASCII framing, if the server is forced to a version without it.
    pub fn refusal(&self) -> Option<Failure> {
        if !self.plain_values || self.version <= ProtocolVersion::OLDEST {
            return None;
        }
        Some(Failure::error(format!(
            "Unsupported client version. This server speaks only protocol {}.",
            self.version
        )))
    }
}
