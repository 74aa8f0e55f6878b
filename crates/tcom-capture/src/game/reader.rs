//! Turns the entries of one set into records: names its vehicles, and restores what JSON has lost.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tcom_protocol::Table;

use super::set::{Entries, Entry};
use super::{GE, Kind, Set, attachments, json};
use crate::{CaptureError, Event, Message, Progress, Record};

pub struct Reader {
    entries: Entries,
    kind: Kind,
    folder: PathBuf,
    /// The vehicle behind each context.
    names: BTreeMap<u64, Arc<str>>,
    /// The vehicle of the latest `StartVehicleConnection`, which a new context belongs to unless it
    /// was listed.
    last_asked: Option<Arc<str>>,
}

impl Reader {
    pub fn open(set: &Set, progress: &Progress) -> Result<Self, CaptureError> {
        let (entries, folder) = (
            Entries::open(set, progress)?,
            set.files[0].with_file_name(""),
        );
        Ok(Self {
            entries,
            kind: set.kind,
            folder,
            names: BTreeMap::new(),
            last_asked: None,
        })
    }

    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        let Some(Entry {
            time_s,
            context,
            mut table,
            place,
            ..
        }) = self.entries.next()?
        else {
            return Ok(None);
        };
        let connection = context.parse().unwrap_or(0);
        let name_it = || {
            self.last_asked.clone().unwrap_or_else(|| {
                place.warn(format_args!(
                    "no StartVehicleConnection names the vehicle of context {context}"
                ));
                context.as_str().into()
            })
        };
        let vehicle =
            (context != GE).then(|| self.names.entry(connection).or_insert_with(name_it).clone());
        self.learn_names(&table);
        json::restore_numeric_keys(&mut table);
        let event = match self.kind {
            Kind::Requests => Event::Request(Message::request(table)),
            Kind::Responses => {
                attachments::load(&mut table, &self.folder, &place);
                Event::Reply(Message::reply(table))
            }
        };
        Ok(Some(Record {
            place,
            ..Record::new(time_s, connection, vehicle, event)
        }))
    }

    fn learn_names(&mut self, message: &Table) {
        if message["type"].as_text() == Some("StartVehicleConnection") {
            self.last_asked = message["vid"].as_text().map(Into::into);
        }
        self.names
            .extend(object_ids(message).map(|(name, id)| (id, name.into())));
    }
}

/// The vehicles whose object ids a reply gives.
pub(super) fn object_ids(reply: &Table) -> impl Iterator<Item = (&str, u64)> {
    let kind = reply["type"].as_text();
    let listed = reply["result"]
        .entries()
        .iter()
        .filter(move |_| kind == Some("GetCurrentVehicles"));
    let player = (kind == Some("getPlayerVehicleID")).then(|| (&reply["vid"], &reply["id"]));
    let all = listed.map(|(name, info)| (name, &info["id"])).chain(player);
    all.filter_map(|(name, id)| {
        Some((
            name.as_text()?,
            u32::try_from(id.as_number()? as u64).ok()?.into(),
        ))
    })
}
