//! The shared memory segments of one sensor.

use std::collections::BTreeMap;

use super::Segment;

/// All shared memory segments of one sensor.
///
/// A segment is identified by the field that named it in the sensor's `Open` request. Errors are
/// messages for the client.
#[derive(Default)]
pub struct SensorSegments {
    /// The sensor's name, for error messages.
    sensor: String,
    by_field: BTreeMap<String, Segment>,
    unlinks_on_drop: bool,
}

impl SensorSegments {
    /// Opens the segments of `sensor`. Each item of `names` is a request field and a segment name.
    pub fn open<'a>(
        sensor: &str,
        names: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, String> {
        let mut by_field = BTreeMap::new();
        for (field, name) in names {
            let segment = Segment::open(name).map_err(|error| {
                format!(
                    "The mock cannot reach the shared memory '{name}' of {sensor}: {error}. Run it \
                    on the client's machine as the same user (docker run --ipc=host --user \
                    \"$(id -u)\"), or pass is_using_shared_memory=False and is_streaming=False."
                )
            })?;
            by_field.insert(field.to_owned(), segment);
        }
        Ok(Self {
            sensor: sensor.to_owned(),
            by_field,
            unlinks_on_drop: false,
        })
    }

    /// Makes the segments get unlinked when this value is dropped.
    ///
    /// Call this once the sensor is open, so that a request that fails leaves its segments alone.
    pub fn unlink_on_drop(mut self) -> Self {
        self.unlinks_on_drop = true;
        self
    }

    /// Returns whether the sensor uses no shared memory.
    pub fn is_empty(&self) -> bool {
        self.by_field.is_empty()
    }

    /// Fails if the sensor has a segment for `field` that is smaller than `needed_bytes`.
    pub fn check_size(&self, field: &str, needed_bytes: usize) -> Result<(), String> {
        let Some(segment) = self.by_field.get(field) else {
            return Ok(());
        };
        segment
            .check_range(0, needed_bytes)
            .map_err(|error| format!("the shared memory of {} is too small: {error}", self.sensor))
    }

    /// Copies `bytes` into the segment for `field`. Does nothing if there is no such segment.
    pub fn write(&mut self, field: &str, offset: usize, bytes: &[u8]) -> Result<(), String> {
        match self.by_field.get_mut(field) {
            Some(segment) => write_segment(&self.sensor, segment, offset, bytes),
            None => Ok(()),
        }
    }

    /// Returns jobs that may run in parallel, and that each write to the start of one segment.
    ///
    /// Each item of `contents` is a field and its bytes. A field without a segment gets no job.
    pub fn write_jobs(
        &mut self,
        contents: &[(&str, &[u8])],
    ) -> impl Iterator<Item = impl FnOnce() -> Result<(), String> + Send> {
        let sensor = &self.sensor;
        let segments = self.by_field.iter_mut();
        segments.filter_map(move |(field, segment)| {
            let (_, bytes) = contents.iter().find(|(target, _)| target == field)?;
            Some(move || write_segment(sensor, segment, 0, bytes))
        })
    }
}

fn write_segment(
    sensor: &str,
    segment: &mut Segment,
    offset: usize,
    bytes: &[u8],
) -> Result<(), String> {
    segment
        .write(offset, bytes)
        .map_err(|error| format!("the shared memory of {sensor} cannot be written: {error}"))
}

impl Drop for SensorSegments {
    fn drop(&mut self) {
        if self.unlinks_on_drop {
            for segment in self.by_field.values() {
                segment.unlink();
            }
        }
    }
}
