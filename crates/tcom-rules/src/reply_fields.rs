//! Lists the fields of a reply that a fault can be tried on.

use std::collections::VecDeque;

use tcom_protocol::{Table, Value};

use crate::{json, path};

/// Maximum number of fields of one reply that faults are tried on. The shallowest fields come
/// first.
const MAX_FIELDS: usize = 2000;

/// Returns the paths of the fields of `reply` whose values `is_wanted` accepts, apart from `type`
/// and `_id`.
///
/// The shallowest fields come first. Only the first item of each list is considered.
pub fn field_paths(reply: &Table, is_wanted: &dyn Fn(&Value) -> bool) -> Vec<String> {
    let mut queue = VecDeque::new();
    enqueue_entries(&mut queue, "", reply);
    // The envelope has faults of its own, and an empty path is not valid in a patch.
    queue.retain(|(path, _)| !["type", "_id", ""].contains(&path.as_str()));

    let mut paths = Vec::new();
    while paths.len() < MAX_FIELDS
        && let Some((path, value)) = queue.pop_front()
    {
        match value {
            Value::Table(table) => enqueue_entries(&mut queue, &path, table),
            Value::List(items) => {
                if let Some(first) = items.first() {
                    queue.push_back((path::join(&path, "0"), first));
                }
            }
            _ => {}
        }
        if is_wanted(value) {
            paths.push(path);
        }
    }
    paths
}

/// Appends the path and the value of each entry of `table`, whose own path is `parent`.
fn enqueue_entries<'a>(queue: &mut VecDeque<(String, &'a Value)>, parent: &str, table: &'a Table) {
    for (key, value) in table.entries().iter().take(MAX_FIELDS) {
        queue.push_back((path::join(parent, &json::key_text(key)), value));
    }
}
