//! Lines up the exchanges of two captures, port by port.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use tcom_capture::{Capture, CaptureError, Exchange, Exchanges, Handle, Progress, Store};

use crate::ToolError;

/// How far ahead the two may fall into step again, after an exchange that only one has.
const LOOKAHEAD: usize = 32;

/// Calls `visit` with each pair in the order of `first`. One of a pair is `None` where that capture
/// lacks it.
pub fn align(
    captures: [&Capture; 2],
    progress: &Progress,
    mut visit: impl FnMut([Option<Exchange>; 2]),
) -> Result<(), ToolError> {
    let by_requests = captures.iter().all(|capture| capture.header.has_requests);
    if !by_requests && !captures.iter().all(|capture| capture.header.has_replies) {
        return Err(CaptureError::in_file(
            captures[1].path(),
            "one capture holds only requests, and the other only replies",
        )
        .into());
    }
    let (mut store, hasher) = (Store::default(), RandomState::new());
    let mut ports = BTreeMap::<Option<Arc<str>>, [Vec<(Handle, u64)>; 2]>::new();
    for (side, capture) in captures.iter().enumerate() {
        for exchange in Exchanges::new(capture.records(progress)?, capture.header.has_requests) {
            let exchange = exchange?;
            let message = if by_requests {
                &exchange.request
            } else {
                &exchange.reply
            };
            // How often a client redials is chance.
            if let Some(kind) = message
                .as_ref()
                .map(|message| message.kind())
                .filter(|kind| *kind != "Hello")
            {
                ports.entry(exchange.vehicle.clone()).or_default()[side]
                    .push((store.push(&exchange)?, hasher.hash_one(kind)));
            }
        }
    }
    let mut pairs = Vec::new();
    ports
        .into_values()
        .for_each(|[first, second]| pair_up(&first, &second, &mut pairs));
    pairs.sort_by_key(|(order, _)| *order);
    for (_, pair) in pairs {
        let [first, second] = pair.map(|handle| handle.map(|handle| store.get(handle)).transpose());
        visit([first?, second?]);
    }
    Ok(())
}

type Pair = (Handle, [Option<Handle>; 2]);

fn pair_up(mut first: &[(Handle, u64)], mut second: &[(Handle, u64)], pairs: &mut Vec<Pair>) {
    let mut order = None;
    while let Some((own, _)) = first.first().or(second.first()) {
        let distance = |list: &[(Handle, u64)], other: &[(Handle, u64)]| {
            list.iter()
                .take(LOOKAHEAD)
                .position(|(_, kind)| other.first().is_some_and(|(_, wanted)| wanted == kind))
        };
        let takes = match (distance(first, second), distance(second, first)) {
            (Some(0), _) | (None, None) => [true, true],
            (Some(here), there) if there.is_none_or(|there| here <= there) => [true, false],
            _ => [false, true],
        };
        order = first
            .first()
            .map(|(handle, _)| *handle)
            .or(order)
            .or(Some(*own));
        let take = |list: &mut &[(Handle, u64)], takes: bool| {
            takes.then(|| list.split_off_first().map(|(handle, _)| *handle))?
        };
        pairs.push((
            order.unwrap_or_default(),
            [take(&mut first, takes[0]), take(&mut second, takes[1])],
        ));
    }
}
