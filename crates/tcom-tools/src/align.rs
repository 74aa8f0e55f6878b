//! Pairs the exchanges of two captures, port by port, so that they can be compared.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use tcom_capture::{
    Capture, CaptureError, Exchange, ExchangeHandle, ExchangeStore, Exchanges, Progress,
};
use tcom_protocol::messages::{Hello, MessageType};

use crate::ToolError;

/// After an exchange that only one capture has, the search for the next common message type looks
/// this many exchanges ahead.
const LOOKAHEAD: usize = 32;

/// The little of an exchange that pairing needs. The exchange itself waits in a [`Store`], since a
/// capture may not fit into memory.
#[derive(Clone, Copy)]
struct Entry {
    handle: ExchangeHandle,
    /// A hash of the message's `type`.
    type_hash: u64,
}

/// Two exchanges that correspond, or one that the other capture lacks.
struct Pair {
    /// Sorting by this key brings the pairs of all ports into the order of the first capture.
    sort_key: ExchangeHandle,
    first: Option<ExchangeHandle>,
    second: Option<ExchangeHandle>,
}

/// Calls `visit` with each pair of corresponding exchanges, in the order of `first`. One of the two
/// is `None` where its capture lacks the exchange.
pub fn align(
    first: &Capture,
    second: &Capture,
    progress: &Progress,
    mut visit: impl FnMut(Option<Exchange>, Option<Exchange>),
) -> Result<(), ToolError> {
    let both_have_requests = first.header.has_requests && second.header.has_requests;
    let both_have_replies = first.header.has_replies && second.header.has_replies;
    if !both_have_requests && !both_have_replies {
        let cause = "one capture holds only requests, and the other only replies";
        return Err(CaptureError::in_file(second.path(), cause).into());
    }

    // The entries of the first and of the second capture, by vehicle. `None` is the game engine.
    let mut entries_by_port = BTreeMap::<Option<Arc<str>>, [Vec<Entry>; 2]>::new();
    let mut store = ExchangeStore::default();
    let hasher = RandomState::new();
    for (index, capture) in [first, second].into_iter().enumerate() {
        for exchange in Exchanges::new(capture.records(progress)?, capture.header.has_requests) {
            let exchange = exchange?;
            let message = if both_have_requests {
                &exchange.request
            } else {
                &exchange.reply
            };
            // `Hello` is left out, since it is chance how often a client reconnects.
            if let Some(message) = message
                && MessageType::of_request_or_reply(message.table()) != Some(Hello::TYPE)
            {
                let entry = Entry {
                    handle: store.push(&exchange)?,
                    type_hash: hasher.hash_one(message.kind()),
                };
                entries_by_port.entry(exchange.vehicle.clone()).or_default()[index].push(entry);
            }
        }
    }

    let mut pairs = Vec::new();
    for [first_entries, second_entries] in entries_by_port.into_values() {
        pair_entries(&first_entries, &second_entries, &mut pairs);
    }
    pairs.sort_by_key(|pair| pair.sort_key);

    for pair in pairs {
        let first = pair.first.map(|handle| store.get(handle)).transpose()?;
        let second = pair.second.map(|handle| store.get(handle)).transpose()?;
        visit(first, second);
    }
    Ok(())
}

/// Pairs the entries that the two captures have for one port, and appends the result to `pairs`.
///
/// Where the next two entries differ in type, the capture that gets back in step sooner is taken to
/// have extra entries. If neither does within [`LOOKAHEAD`], the two are paired all the same.
fn pair_entries(mut first: &[Entry], mut second: &[Entry], pairs: &mut Vec<Pair>) {
    let mut previous_key = None;
    while let Some(next) = first.first().or(second.first()) {
        // Once the first capture has run out, the rest of the second stays behind its last entry.
        let sort_key = match previous_key {
            Some(key) if first.is_empty() => key,
            _ => next.handle,
        };
        previous_key = Some(sort_key);

        let extra_in_first = distance_to_match(first, second);
        let extra_in_second = distance_to_match(second, first);
        let (takes_first, takes_second) = match (extra_in_first, extra_in_second) {
            (Some(0), _) | (None, None) => (true, true),
            (Some(_), None) => (true, false),
            (Some(in_first), Some(in_second)) if in_first <= in_second => (true, false),
            _ => (false, true),
        };

        let mut pair = Pair {
            sort_key,
            first: None,
            second: None,
        };
        if takes_first {
            pair.first = first.split_off_first().map(|entry| entry.handle);
        }
        if takes_second {
            pair.second = second.split_off_first().map(|entry| entry.handle);
        }
        pairs.push(pair);
    }
}

/// Returns how many of `entries` precede the first one whose type is that of the head of `other`.
fn distance_to_match(entries: &[Entry], other: &[Entry]) -> Option<usize> {
    let wanted = other.first()?.type_hash;
    entries
        .iter()
        .take(LOOKAHEAD)
        .position(|entry| entry.type_hash == wanted)
}
