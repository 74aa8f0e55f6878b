//! `--match request`: the first unused exchange with an equal request, or else the last used one.

use std::ops::Range;

use backend_api::Matching;
use tcom_capture::Exchange;
use tcom_protocol::printable;

use super::{Miss, Search};
use crate::index::{Checksum, GroupKey, IndexEntry};

/// Maximum number of other groups that are searched for the request nearest to a miss.
const MAX_COMPARED_VARIANTS: usize = 64;

/// A recorded exchange, with its position in the index.
pub(super) struct Candidate {
    pub key: GroupKey,
    /// The index of the exchange's entry in its group.
    pub index: usize,
    pub exchange: Exchange,
}

impl Search<'_> {
    /// Finds an exchange with an equal request, anywhere in the run.
    pub(super) fn find_by_request(&mut self) -> Result<Exchange, Miss> {
        let (key, checksum) = GroupKey::of_request(
            self.comparison,
            Matching::Request,
            self.vehicle,
            self.request,
        );
        let all = 0..self.entries_of(&key).len();
        let may_match = |entry| checksum.may_match(entry);
        if let Some(exchange) = self.take_matching(&key, all.clone(), all, may_match)? {
            return Ok(exchange);
        }

        let cause = match self.nearest(&key, checksum, |entries| 0..entries.len())? {
            Some(nearest) => format!(
                "the nearest recorded request is {}",
                self.mismatch(&nearest.exchange).unwrap_or_default()
            ),
            None => format!(
                "the recording has no {} on this connection",
                printable(self.kind())
            ),
        };
        Err(Miss(cause))
    }

    /// Returns the entries of a group, or none if the run has no such group.
    pub(super) fn entries_of(&self, key: &GroupKey) -> &[IndexEntry] {
        match self.run.groups.get(key) {
            Some(group) => &group.entries,
            None => &[],
        }
    }

    /// Takes an exchange that fits the live request from a group, and marks it as used.
    ///
    /// The choice is the first unused one in `unused_range`, or else the last used one in
    /// `repeat_range`. Only the entries that pass `may_match` are read from the store.
    pub(super) fn take_matching(
        &mut self,
        key: &GroupKey,
        unused_range: Range<usize>,
        repeat_range: Range<usize>,
        may_match: impl Fn(IndexEntry) -> bool,
    ) -> Result<Option<Exchange>, Miss> {
        let Some(group) = self.run.groups.get(key) else {
            return Ok(None);
        };
        let used = repeat_range
            .rev()
            .filter(|index| group.entries[*index].is_used());

        let mut found = None;
        for index in group.unused_in(unused_range).chain(used) {
            let entry = group.entries[index];
            if !may_match(entry) {
                continue;
            }
            let recorded = self.store.get(entry.handle)?;
            if self.mismatch(&recorded).is_none() {
                found = Some((index, recorded));
                break;
            }
        }
        let Some((index, recorded)) = found else {
            return Ok(None);
        };

        self.taken = Some(group.entries[index]);
        self.mark_used(key, index);
        Ok(Some(recorded))
    }

    /// Marks an entry as used, and moves its group and the cursor past it where they can.
    pub(super) fn mark_used(&mut self, key: &GroupKey, index: usize) {
        let Some(group) = self.run.groups.get_mut(key) else {
            return;
        };
        group.entries[index].mark_used();
        group.next += group.entries[group.next..]
            .iter()
            .take_while(|entry| entry.is_used())
            .count();
        if group.holds_setters {
            let handle = group.entries[index].handle;
            self.cursor.latest_setter = self.cursor.latest_setter.max(Some(handle));
        }
    }

    /// Finds the exchange of the live request's type that differs from it in the fewest fields.
    ///
    /// `range_of` selects the part of each group to search. Only two exchanges of each group are
    /// read: the first unused one, and the one with the closest checksum.
    pub(super) fn nearest(
        &mut self,
        key: &GroupKey,
        checksum: Checksum,
        range_of: impl Fn(&[IndexEntry]) -> Range<usize>,
    ) -> Result<Option<Candidate>, Miss> {
        let groups = &self.run.groups;
        let own_group = groups.get_key_value(key);
        let other_groups = groups
            .range(key.all_variants())
            .filter(|(other_key, _)| *other_key != key)
            .take(MAX_COMPARED_VARIANTS);

        let mut nearest = None;
        let mut fewest_differences = usize::MAX;
        for (key, group) in own_group.into_iter().chain(other_groups) {
            let range = range_of(&group.entries);
            let distance = |index: &usize| checksum.distance_to(group.entries[*index]);
            let closest = range
                .clone()
                .min_by(|a, b| distance(a).total_cmp(&distance(b)));
            let first_unused = group.unused_in(range).next();

            for index in [first_unused, closest].into_iter().flatten() {
                let exchange = self.store.get(group.entries[index].handle)?;
                let difference_count = match &exchange.request {
                    Some(request) => self
                        .comparison
                        .differences(request.table(), self.request.table())
                        .len(),
                    None => 0,
                };
                if difference_count < fewest_differences {
                    fewest_differences = difference_count;
                    nearest = Some(Candidate {
                        key: key.clone(),
                        index,
                        exchange,
                    });
                }
            }
        }
        Ok(nearest)
    }
}
