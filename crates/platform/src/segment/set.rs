//! All segments of one sensor.

use std::collections::BTreeMap;

use super::Segment;

/// Each is known by the field of the request that has named it. Errors are sentences for the
/// client.
#[derive(Default)]
pub struct Segments {
    sensor: String,
    open: BTreeMap<String, Segment>,
    is_adopted: bool,
}

impl Segments {
    /// Opens those of the given fields and names.
    pub fn open<'a>(
        sensor: &str,
        names: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, String> {
        let open = |(field, name): (&str, &str)| {
            Segment::open(name).map(|segment| (field.to_owned(), segment)).map_err(|error| {
                format!(
                    "The mock cannot reach the shared memory '{name}' of {sensor}: {error}. Run it on the client's \
                    machine as the same user (docker run --ipc=host --user \"$(id -u)\"), or pass \
                    is_using_shared_memory=False and is_streaming=False."
                )
            })
        };
        Ok(Self {
            sensor: sensor.to_owned(),
            open: names.map(open).collect::<Result<_, _>>()?,
            is_adopted: false,
        })
    }

    /// From now on they are unlinked when this is dropped. Those of a request that fails are left
    /// alone.
    pub fn adopt(mut self) -> Self {
        self.is_adopted = true;
        self
    }

    /// Whether the sensor uses no shared memory.
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Fails if that field's segment is smaller. One that was not named passes.
    pub fn check(&self, field: &str, needed_bytes: usize) -> Result<(), String> {
        let checked = self
            .open
            .get(field)
            .map_or(Ok(()), |segment| segment.check(0, needed_bytes));
        checked
            .map_err(|error| format!("the shared memory of {} is too small: {error}", self.sensor))
    }

    /// Copies a part in. A segment that was not named is passed over.
    pub fn write(&mut self, field: &str, offset: usize, bytes: &[u8]) -> Result<(), String> {
        self.open.get_mut(field).map_or(Ok(()), |segment| {
            write(&self.sensor, segment, offset, bytes)
        })
    }

    /// The same from the start of several segments, as jobs that may run side by side.
    pub fn writes(
        &mut self,
        parts: &[(&str, &[u8])],
    ) -> impl Iterator<Item = impl FnOnce() -> Result<(), String> + Send> {
        let sensor = &self.sensor;
        self.open.iter_mut().filter_map(move |(field, segment)| {
            let (_, bytes) = parts.iter().find(|(own, _)| own == field)?;
            Some(move || write(sensor, segment, 0, bytes))
        })
    }
}

fn write(sensor: &str, segment: &mut Segment, offset: usize, bytes: &[u8]) -> Result<(), String> {
    segment
        .write(offset, bytes)
        .map_err(|error| format!("the shared memory of {sensor} cannot be written: {error}"))
}

impl Drop for Segments {
    fn drop(&mut self) {
        self.open
            .values()
            .filter(|_| self.is_adopted)
            .for_each(Segment::unlink);
    }
}
