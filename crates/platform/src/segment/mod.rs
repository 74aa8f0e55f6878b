//! The shared memory that a client makes for a sensor.

mod set;
#[cfg_attr(unix, path = "posix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::ops::RangeInclusive;

pub use set::Segments;

/// An open segment. None is ever made or resized here.
pub struct Segment(system::Segment);

impl Segment {
    /// Opens the segment of that name, if the name is one that a known client gives. Other
    /// programs' memory is off limits.
    pub fn open(name: &str) -> io::Result<Self> {
        if !is_clients(name) {
            return Err(io::Error::other(
                "neither BeamNGpy nor beamng-rs gives a segment such a name",
            ));
        }
        system::Segment::open(name).map(Self)
    }

    /// Its present size.
    pub fn size_bytes(&self) -> io::Result<usize> {
        self.0.size_bytes()
    }

    /// Copies a part out.
    pub fn read(&self, offset: usize, length: usize) -> io::Result<Vec<u8>> {
        self.check(offset, length)?;
        let mut bytes = vec![0; length];
        self.0.read(offset, &mut bytes).map(|()| bytes)
    }

    /// Copies a part in.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.check(offset, bytes.len())?;
        self.0.write(offset, bytes)
    }

    /// Removes its name, which BeamNGpy forgets to do. Those who have it open keep it.
    pub fn unlink(&self) {
        self.0.unlink();
    }

    fn check(&self, offset: usize, length: usize) -> io::Result<()> {
        let (size, needed) = (self.size_bytes()?, offset.saturating_add(length));
        if needed > size {
            Err(io::Error::other(format!(
                "it has {size} bytes, and {needed} are needed"
            )))
        } else {
            Ok(())
        }
    }
}

fn is_clients(name: &str) -> bool {
    let is_hex_after = |prefix: &str, digits: RangeInclusive<usize>| {
        let token = name.strip_prefix('/').unwrap_or(name).strip_prefix(prefix);
        token.is_some_and(|token| {
            digits.contains(&token.len()) && token.bytes().all(|digit| digit.is_ascii_hexdigit())
        })
    };
    let is_beamngpys = is_hex_after(if cfg!(windows) { "wnsm_" } else { "psm_" }, 8..=8);
    let is_beamng_rs = is_hex_after("shmem_", 1..=16);
    // Up to 1.29, and only on Windows, the name is the client's process id, a dot and the sensor's
    // name.
    let is_tag = |(id, rest): (&str, &str)| id.parse::<u32>().is_ok() && !rest.contains('\\');
    is_beamngpys || is_beamng_rs || (cfg!(windows) && name.split_once('.').is_some_and(is_tag))
}
