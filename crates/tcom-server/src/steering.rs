//! The rules and the journal of one server, which its owner shares with the task that serves.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tcom_protocol::printable;
use tcom_rules::{Journal, Listed, Rule, RuleBook, RuleError};

/// Of the rules that resets have removed, this many are remembered.
const MAX_EARLIER_RULES: usize = 1000;

/// Clones share them.
#[derive(Debug, Clone)]
pub struct Steering(Arc<Mutex<Books>>);

/// Serving waits while they are locked.
#[derive(Debug)]
pub struct Books {
    /// The stubs and faults.
    pub rules: RuleBook,
    /// The recent traffic.
    pub journal: Journal,
    rules_at_start: RuleBook,
    /// A description of each rule from before the last reset, and whether it has ever fired.
    earlier_rules: BTreeMap<String, bool>,
    reset_at: Instant,
    pub(crate) opening_delay: Duration,
}

impl Default for Steering {
    fn default() -> Self {
        Self::new(RuleBook::default(), Journal::default())
    }
}

impl Steering {
    /// A reset goes back to these rules.
    pub fn new(mut rules: RuleBook, journal: Journal) -> Self {
        let opening_delay = rules.start();
        let books = Books {
            rules_at_start: rules.clone(),
            earlier_rules: BTreeMap::new(),
            rules,
            journal,
            reset_at: Instant::now(),
            opening_delay,
        };
        Self(Arc::new(Mutex::new(books)))
    }

    /// The rules and the journal.
    pub fn lock(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts all of them in force, or none.
    pub fn add_rules(&self, rules: Vec<Rule>) -> Result<Vec<Listed>, RuleError> {
        let mut books = self.lock();
        let (wall_s, mut draft) = (books.wall_s(), books.rules.clone());
        let added = rules
            .into_iter()
            .map(|rule| draft.add(rule, wall_s))
            .collect::<Result<_, _>>()?;
        books.rules = draft;
        Ok(added)
    }

    /// A copy of the journal.
    pub fn journal(&self) -> Journal {
        self.lock().journal.clone()
    }
}

impl Books {
    pub(crate) fn wall_s(&self) -> f64 {
        self.reset_at.elapsed().as_secs_f64()
    }

    /// A description of each rule that has never fired, over all resets.
    pub fn idle_rules(&self) -> Vec<String> {
        let mut all = self.earlier_rules.clone();
        self.add_present_rules(&mut all, usize::MAX);
        all.into_iter()
            .filter(|(_, has_fired)| !has_fired)
            .map(|(description, _)| description)
            .collect()
    }

    /// Forgets the rules that resets have removed.
    pub fn forget_earlier_rules(&mut self) {
        self.earlier_rules.clear();
    }

    fn add_present_rules(&self, all: &mut BTreeMap<String, bool>, most: usize) {
        let listing = self.rules.listing();
        for Listed {
            id, rule, fired, ..
        } in listing.rules.into_iter().chain(listing.spent)
        {
            let description = printable(&format!("rule {id} ({})", rule.title()));
            if all.len() < most || all.contains_key(&description) {
                *all.entry(description).or_default() |= fired > 0;
            }
        }
    }

    pub(crate) fn reset(&mut self) {
        let mut earlier = std::mem::take(&mut self.earlier_rules);
        self.add_present_rules(&mut earlier, MAX_EARLIER_RULES);
        self.earlier_rules = earlier;
        self.rules.reset(&self.rules_at_start);
        self.reset_at = Instant::now();
        self.journal.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_of_a_late_port_keeps_it_closed_for_3_s() {
        let file =
            tcom_rules::RulesFile::read(include_str!("../../../examples/rules/late-port.json"))
                .unwrap();
        let steering = Steering::new(
            RuleBook::new(&file.rules, 0, false).unwrap(),
            Journal::default(),
        );
        assert_eq!(steering.lock().opening_delay, Duration::from_secs(3));
    }
}
