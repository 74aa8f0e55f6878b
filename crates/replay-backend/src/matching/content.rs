//! `--match request`: the first unused exchange with the same request, or else the last used one.

use std::ops::Range;

use tcom_capture::Exchange;
use tcom_protocol::printable;

use super::{Miss, Search};
use crate::Matching;
use crate::recording::{Entry, Key, locate};

/// How many kinds of similar request a miss is compared with.
const MAX_VARIANTS: usize = 64;

impl Search<'_> {
    pub(super) fn by_content(&mut self) -> Result<Exchange, Miss> {
        let (key, sums) = locate(
            self.comparison,
            Matching::Request,
            self.vehicle,
            self.request,
        );
        let all = 0..self
            .run
            .groups
            .get(&key)
            .map_or(0, |group| group.entries.len());
        if let Some(found) = self.take(&key, all.clone(), all, |entry| is_near(entry, sums))? {
            return Ok(found);
        }
        Err(Miss(match self.nearest(&key, sums[0], |_| None)? {
            Some((.., nearest)) => {
                format!(
                    "the nearest recorded request is {}",
                    self.misfit(&nearest).unwrap_or_default()
                )
            }
            None => format!(
                "the recording has no {} on this connection",
                printable(self.kind())
            ),
        }))
    }

    /// Takes the first fitting entry of `fresh` that is unused, or else the last of `repeatable`
    /// that is used.
    pub(super) fn take(
        &mut self,
        key: &Key,
        fresh: Range<usize>,
        repeatable: Range<usize>,
        may_fit: impl Fn(Entry) -> bool,
    ) -> Result<Option<Exchange>, Miss> {
        let Some(group) = self.run.groups.get(key) else {
            return Ok(None);
        };
        let unused = (fresh.start.max(group.next)..fresh.end)
            .filter(|index| !group.entries[*index].is_used());
        let used = repeatable
            .rev()
            .filter(|index| group.entries[*index].is_used());
        let mut found = None;
        for index in unused
            .chain(used)
            .filter(|index| may_fit(group.entries[*index]))
        {
            let recorded = self.store.get(group.entries[index].handle)?;
            if self.misfit(&recorded).is_none() {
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

    pub(super) fn mark_used(&mut self, key: &Key, index: usize) {
        let Some(group) = self.run.groups.get_mut(key) else {
            return;
        };
        group.entries[index].mark_used();
        group.next += group.entries[group.next..]
            .iter()
            .take_while(|entry| entry.is_used())
            .count();
        if group.holds_commands {
            self.position.last_command = self
                .position
                .last_command
                .max(Some(group.entries[index].handle));
        }
    }

    /// The exchange of this type whose request differs in the fewest fields. `among` may narrow
    /// each group.
    pub(super) fn nearest(
        &mut self,
        key: &Key,
        sum: f64,
        among: impl Fn(&[Entry]) -> Option<Range<usize>>,
    ) -> Result<Option<(Key, usize, Exchange)>, Miss> {
        let others = self
            .run
            .groups
            .range(key.family())
            .filter(|(other, _)| *other != key)
            .take(MAX_VARIANTS);
        let mut best: Option<(usize, (Key, usize, Exchange))> = None;
        for (key, group) in self.run.groups.get_key_value(key).into_iter().chain(others) {
            let range = among(&group.entries).unwrap_or(0..group.entries.len());
            let distance = |index: &usize| (f64::from(group.entries[*index].sum) - sum).abs();
            let closest = range
                .clone()
                .min_by(|one, other| distance(one).total_cmp(&distance(other)));
            let unused = (range.start.max(group.next)..range.end)
                .find(|index| !group.entries[*index].is_used());
            for index in unused.into_iter().chain(closest) {
                let recorded = self.store.get(group.entries[index].handle)?;
                let differing = |request: &tcom_capture::Message| {
                    self.comparison
                        .differences(request.table(), &self.request.0)
                        .len()
                };
                let differing = recorded.request.as_ref().map_or(0, differing);
                if best.as_ref().is_none_or(|(fewest, _)| differing < *fewest) {
                    best = Some((differing, (key.clone(), index, recorded)));
                }
            }
        }
        Ok(best.map(|(_, nearest)| nearest))
    }
}

pub(super) fn is_near(entry: Entry, [sum, slack]: [f64; 2]) -> bool {
    (f64::from(entry.sum) - sum).abs() <= slack
}
