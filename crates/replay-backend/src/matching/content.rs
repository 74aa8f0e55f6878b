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
        let (key, sums) = locate(self.comparison, Matching::Request, self.vehicle, self.request);
        let (next, length) = self.run.groups.get(&key).map_or((0, 0), |group| (group.next, group.entries.len()));
        let fits = |search: &Self, recorded: &Exchange| search.misfit(recorded).is_none();
        if let Some(found) = self.take(&key, next..length, 0..length, |entry| is_near(entry, sums), fits)? {
            return Ok(found);
        }
        Err(Miss(match self.nearest(&key, sums[0], |_| true)? {
            Some(nearest) => format!("the nearest recorded request is {}", self.misfit(&nearest).unwrap_or_default()),
            None => format!("the recording has no {} on this connection", printable(self.kind())),
        }))
    }

    /// Takes the first fitting entry of `fresh` that is unused, or else the last of `repeatable` that is used.
    pub(super) fn take(
        &mut self,
        key: &Key,
        fresh: Range<usize>,
        repeatable: Range<usize>,
        may_fit: impl Fn(Entry) -> bool,
        fits: impl Fn(&Self, &Exchange) -> bool,
    ) -> Result<Option<Exchange>, Miss> {
        let Some(group) = self.run.groups.get(key) else { return Ok(None) };
        let unused = fresh.filter(|index| !group.entries[*index].is_used());
        let used = repeatable.rev().filter(|index| group.entries[*index].is_used());
        let mut found = None;
        for index in unused.chain(used).filter(|index| may_fit(group.entries[*index])) {
            let recorded = self.store.get(group.entries[index].handle)?;
            if fits(self, &recorded) {
                found = Some((index, recorded));
                break;
            }
        }
        let Some(((index, recorded), group)) = found.zip(self.run.groups.get_mut(key)) else { return Ok(None) };
        group.entries[index].mark_used();
        group.next += group.entries[group.next..].iter().take_while(|entry| entry.is_used()).count();
        if let Ok(jump) = self.run.jumps.binary_search_by_key(&group.entries[index].handle, |jump| jump.handle) {
            self.position.jumps = jump + 1;
        }
        Ok(Some(recorded))
    }

    /// The exchange of this type whose request differs in the fewest fields.
    pub(super) fn nearest(
        &mut self,
        key: &Key,
        sum: f64,
        is_eligible: impl Fn(Entry) -> bool,
    ) -> Result<Option<Exchange>, Miss> {
        let distance = |entry: &Entry| (f64::from(entry.sum) - sum).abs();
        let others = self.run.groups.range(key.family()).filter(|(other, _)| *other != key).take(MAX_VARIANTS);
        let mut best: Option<(usize, Exchange)> = None;
        for group in self.run.groups.get(key).into_iter().chain(others.map(|(_, group)| group)) {
            let eligible = || group.entries.iter().filter(|entry| is_eligible(**entry));
            let closest = eligible().min_by(|one, other| distance(one).total_cmp(&distance(other)));
            for entry in eligible().find(|entry| !entry.is_used()).into_iter().chain(closest) {
                let recorded = self.store.get(entry.handle)?;
                let differing = recorded
                    .request
                    .as_ref()
                    .map_or(0, |request| self.comparison.differences(request.table(), &self.request.0).len());
                if best.as_ref().is_none_or(|(fewest, _)| differing < *fewest) {
                    best = Some((differing, recorded));
                }
            }
        }
        Ok(best.map(|(_, recorded)| recorded))
    }
}

pub(super) fn is_near(entry: Entry, [sum, slack]: [f64; 2]) -> bool {
    (f64::from(entry.sum) - sum).abs() <= slack
}
