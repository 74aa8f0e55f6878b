//! Helpers for fields that need not have their declared form.

use crate::Value;
use crate::messages::{Map, Readable, View};

/// A position, a size, a rotation or a colour, as it was sent. A map seen from above needs only two
/// coordinates, while a level needs all three and reports a malformed point.
#[derive(Debug, Clone, Copy)]
pub struct Vector<'a>(pub &'a Value);

impl Vector<'_> {
    /// Returns the first `N` numbers in single precision. A smaller `N` than the list's length
    /// drops the height of a position, or the alpha of a colour.
    pub fn first<const N: usize>(self) -> Option<[f32; N]> {
        let items = self.0.as_list()?.first_chunk::<N>()?;
        let mut numbers = [0.0; N];
        for (number, item) in numbers.iter_mut().zip(items) {
            *number = item.as_number()? as f32;
        }
        Some(numbers)
    }
}

/// Returns the items of a list, or none if `value` is not a list.
pub(super) fn list_items(value: &Value) -> &[Value] {
    value.as_list().unwrap_or_default()
}

/// Returns the entries of a map as they were sent, or none if the map is missing.
pub(super) fn entries<'a, T>(map: Option<View<'a, Map<T>>>) -> &'a [(Value, Value)] {
    map.map_or(&[], |map| map.table().entries())
}

/// Reads every entry of a map. An entry whose value has another type keeps its key, because the
/// game sends an empty table as an empty list.
pub(super) fn read_all<'a, T: Readable>(
    map: Option<View<'a, Map<T>>>,
) -> impl Iterator<Item = (&'a Value, Option<T::View<'a>>)> {
    entries(map)
        .iter()
        .map(|(key, value)| (key, T::read(value)))
}
