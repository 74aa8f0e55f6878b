//! Turns the entries of one capture into records.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tcom_protocol::Table;
use tcom_protocol::messages::{
    GetCurrentVehicles, GetPlayerVehicleID, MessageType, StartVehicleConnection,
};

use super::entries::{CaptureEntry, EntryReader};
use super::{CaptureKind, FileSet, GE_CONTEXT, attachments, json};
use crate::{CaptureError, Event, Message, Progress, Record};

/// Reads a request capture or a response capture as records.
///
/// The reader finds the vehicle name of each context, and restores the numeric keys and the binary
/// data that JSON cannot hold.
pub struct Reader {
    entries: EntryReader,
    kind: CaptureKind,
    /// The folder that holds the capture and its attachments.
    folder: PathBuf,
    /// The name of each vehicle, by object id.
    vehicle_names: BTreeMap<u64, Arc<str>>,
    /// The vehicle of the latest `StartVehicleConnection`.
    connecting_vehicle: Option<Arc<str>>,
}

impl Reader {
    pub fn open(set: &FileSet, progress: &Progress) -> Result<Self, CaptureError> {
        Ok(Self {
            entries: EntryReader::open(set, progress)?,
            kind: set.kind,
            folder: set.files[0].with_file_name(""),
            vehicle_names: BTreeMap::new(),
            connecting_vehicle: None,
        })
    }

    /// Returns the next record, or `None` at the end of the capture.
    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        let Some(entry) = self.entries.next()? else {
            return Ok(None);
        };
        // A vehicle's object id serves as the number of its connection, and the game engine gets 0.
        let connection = entry.context.parse().unwrap_or(0);
        let vehicle = if entry.context == GE_CONTEXT {
            None
        } else {
            Some(self.vehicle_name(connection, &entry))
        };

        let mut table = entry.table;
        self.learn_vehicle_names(&table);
        json::restore_numeric_keys(&mut table);
        let event = match self.kind {
            CaptureKind::Requests => Event::Request(Message::request(table)),
            CaptureKind::Responses => {
                attachments::load(&mut table, &self.folder, &entry.location);
                Event::Reply(Message::reply(table))
            }
        };
        Ok(Some(Record {
            time_s: entry.time_s,
            world_frame: None,
            connection,
            vehicle,
            event,
            location: entry.location,
        }))
    }

    /// Returns the name of the vehicle with `object_id`, to which `entry` belongs.
    ///
    /// An id that no reply has listed is bound to the vehicle of the latest
    /// `StartVehicleConnection`, as in the game's player (ge/extensions/tech/capturePlayer.lua).
    fn vehicle_name(&mut self, object_id: u64, entry: &CaptureEntry) -> Arc<str> {
        let name = self.vehicle_names.entry(object_id).or_insert_with(|| {
            if let Some(vehicle) = &self.connecting_vehicle {
                return vehicle.clone();
            }
            entry.location.warn(format_args!(
                "no StartVehicleConnection names the vehicle of context {}",
                entry.context
            ));
            entry.context.as_str().into()
        });
        name.clone()
    }

    fn learn_vehicle_names(&mut self, message: &Table) {
        if MessageType::of_request_or_reply(message) == Some(StartVehicleConnection::TYPE) {
            self.connecting_vehicle = message["vid"].as_text().map(Into::into);
        }
        for (name, object_id) in listed_object_ids(message) {
            self.vehicle_names.insert(object_id, name.into());
        }
    }
}

/// Returns the name and the object id of each vehicle that a reply lists with its id.
pub(super) fn listed_object_ids(reply: &Table) -> impl Iterator<Item = (&str, u64)> {
    let message_type = MessageType::of_reply(reply);
    let vehicles = match message_type {
        Some(GetCurrentVehicles::TYPE) => reply["result"].entries(),
        _ => &[],
    };
    let player = match message_type {
        Some(GetPlayerVehicleID::TYPE) => Some((&reply["vid"], &reply["id"])),
        _ => None,
    };
    let names_and_ids = vehicles.iter().map(|(name, info)| (name, &info["id"]));
    names_and_ids.chain(player).filter_map(|(name, id)| {
        // An id that does not fit into a `u32` could not be a context.
        let object_id = u32::try_from(id.as_number()? as u64).ok()?;
        Some((name.as_text()?, u64::from(object_id)))
    })
}
