//! Access to the shared memory that a client creates for its sensors.
//!
//! The client creates the segments, and sends their names in the request that opens a sensor.
//! [`SensorSegments`] opens them all, checks their sizes, and writes each reading into them. It is
//! built on [`Segment`], which checks names and ranges, and then calls the implementation for this
//! system: `posix.rs` or `windows.rs`.

mod sensor;
#[cfg_attr(unix, path = "posix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::io;
use std::ops::RangeInclusive;

pub use sensor::SensorSegments;

/// An open segment of a client's shared memory. The mock never creates or resizes a segment.
pub struct Segment(system::Segment);

impl Segment {
    /// Opens the segment called `name`. Only names in the style of a known client are accepted, so
    /// that a request cannot reach the memory of other programs.
    pub fn open(name: &str) -> io::Result<Self> {
        if !is_client_segment_name(name) {
            return Err(io::Error::other(
                "neither BeamNGpy nor beamng-rs gives a segment such a name",
            ));
        }
        system::Segment::open(name).map(Self)
    }

    /// Returns the current size of the segment.
    pub fn size_bytes(&self) -> io::Result<usize> {
        self.0.size_bytes()
    }

    /// Copies `length` bytes out of the segment, starting at `offset`.
    pub fn read(&self, offset: usize, length: usize) -> io::Result<Vec<u8>> {
        self.check_range(offset, length)?;
        let mut bytes = vec![0; length];
        self.0.read(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Copies `bytes` into the segment, starting at `offset`.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.check_range(offset, bytes.len())?;
        self.0.write(offset, bytes)
    }

    /// Removes the segment's name from the system, which BeamNGpy never does (sensors/shmem.py).
    /// Processes that have the segment open can go on using it.
    pub fn unlink(&self) {
        self.0.unlink();
    }

    /// Fails unless the range lies within the segment. The `unsafe` copies rely on this check.
    fn check_range(&self, offset: usize, length: usize) -> io::Result<()> {
        let size_bytes = self.size_bytes()?;
        let needed_bytes = offset.saturating_add(length);
        if needed_bytes > size_bytes {
            return Err(io::Error::other(format!(
                "it has {size_bytes} bytes, and {needed_bytes} are needed"
            )));
        }
        Ok(())
    }
}

/// Returns whether BeamNGpy or beamng-rs could have given a segment this name.
fn is_client_segment_name(name: &str) -> bool {
    // BeamNGpy lets Python's `multiprocessing.shared_memory` choose the name (sensors/shmem.py).
    let python_prefix = if cfg!(windows) { "wnsm_" } else { "psm_" };
    let is_from_beamngpy = is_prefix_and_hex(name, python_prefix, 8..=8);
    let is_from_beamng_rs = is_prefix_and_hex(name, "shmem_", 1..=16);
    is_from_beamngpy || is_from_beamng_rs || (cfg!(windows) && is_old_windows_name(name))
}

/// Returns whether `name` consists of an optional `/`, then `prefix`, then hexadecimal digits.
fn is_prefix_and_hex(name: &str, prefix: &str, digit_count: RangeInclusive<usize>) -> bool {
    let name = name.strip_prefix('/').unwrap_or(name);
    let Some(digits) = name.strip_prefix(prefix) else {
        return false;
    };
    digit_count.contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Returns whether `name` is a process id, a dot and a sensor's name. BeamNGpy up to 1.29 names its
/// segments so, and only on Windows (sensors/lidar/lidar.py in 1.28).
fn is_old_windows_name(name: &str) -> bool {
    name.split_once('.')
        .is_some_and(|(pid, sensor)| pid.parse::<u32>().is_ok() && !sensor.contains('\\'))
}
