//! Sends empty maps as maps wherever the recorded run did, or the client needs one.

use tcom_protocol::messages::{
    FindObjectsClass, GetCurrentVehicles, GetDecalRoadData, GetRoadGraph, MessageType,
};
use tcom_protocol::{Dialect, Table, Value};

/// Restores the empty maps of a recorded reply.
///
/// A `.tcap` tells an empty map from an empty list. The game's own format does not, so the places
/// where a list breaks a client become maps, as they are in the simulation's replies.
pub(crate) fn restore(reply: &mut Table, dialect: &Dialect) {
    reply.keep_empty_maps();

    match MessageType::of_reply(reply) {
        Some(FindObjectsClass::TYPE) => {
            if let Some(Value::List(objects)) = reply.get_mut("objects") {
                for object in objects.iter_mut().filter_map(Value::as_table_mut) {
                    make_map_if_empty(object, "options");
                }
            }
        }
        Some(GetCurrentVehicles::TYPE) if dialect.needs_empty_maps => {
            make_map_if_empty(reply, "result");
        }
        Some(GetDecalRoadData::TYPE) if dialect.needs_empty_maps => {
            make_map_if_empty(reply, "data");
        }
        Some(GetRoadGraph::TYPE) if dialect.needs_empty_maps => {
            if let Some(Value::Table(graph)) = reply.get_mut("data") {
                for key in ["graph", "coords", "widths", "normals"] {
                    make_map_if_empty(graph, key);
                }
            }
        }
        _ => {}
    }
}

fn make_map_if_empty(table: &mut Table, key: &str) {
    if let Some(value) = table.get_mut(key)
        && value.as_list().is_some_and(<[Value]>::is_empty)
    {
        *value = Value::EmptyMap;
    }
}
