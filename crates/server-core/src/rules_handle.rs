//! The rules and the journal of one server, which its owner shares with the server task.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tcom_protocol::printable;
use tcom_rules::{Journal, Rule, RuleError, RuleSet, RuleStatus};

/// Maximum number of rules from before a reset that are remembered.
const MAX_EARLIER_RULES: usize = 1000;

/// Gives access to the rules and the journal of a server, from any thread.
///
/// All clones of a handle refer to the same rules and the same journal.
#[derive(Debug, Clone)]
pub struct RulesHandle(Arc<Mutex<SharedState>>);

/// The state behind a [`RulesHandle`]. The server cannot serve requests while this state is locked.
#[derive(Debug)]
pub struct SharedState {
    /// The stubs and faults.
    pub rules: RuleSet,
    /// The recent traffic.
    pub journal: Journal,
    /// The rules that a reset restores.
    initial_rules: RuleSet,
    /// Whether each rule from before the last reset has ever fired, by the rule's description.
    earlier_rules: BTreeMap<String, bool>,
    /// The time of the last reset, or of the start.
    reset_at: Instant,
    /// How long the `start` rules keep the game-engine ports closed.
    pub opening_delay: Duration,
}

impl Default for RulesHandle {
    fn default() -> Self {
        Self::new(RuleSet::default(), Journal::default())
    }
}

impl RulesHandle {
    /// Creates the shared state of a server. Each reset restores `rules`.
    pub fn new(mut rules: RuleSet, journal: Journal) -> Self {
        let opening_delay = rules.fire_start_rules();
        let state = SharedState {
            initial_rules: rules.clone(),
            earlier_rules: BTreeMap::new(),
            rules,
            journal,
            reset_at: Instant::now(),
            opening_delay,
        };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Locks the rules and the journal. The server waits until the guard is dropped.
    pub fn lock(&self) -> MutexGuard<'_, SharedState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds all the rules or, if one of them is refused, none.
    pub fn add_rules(&self, rules: Vec<Rule>) -> Result<Vec<RuleStatus>, RuleError> {
        let mut state = self.lock();
        let wall_s = state.wall_s(Instant::now());
        let mut draft = state.rules.clone();
        let mut added = Vec::new();
        for rule in rules {
            added.push(draft.add(rule, wall_s)?);
        }
        state.rules = draft;
        Ok(added)
    }

    /// Returns a copy of the journal, which can be searched without holding up the server.
    pub fn journal(&self) -> Journal {
        self.lock().journal.clone()
    }
}

impl SharedState {
    /// Returns the real time since the start or the last reset.
    pub(crate) fn wall_s(&self, now: Instant) -> f64 {
        now.duration_since(self.reset_at).as_secs_f64()
    }

    /// Describes each rule that has never fired, including rules from before a reset.
    pub fn idle_rules(&self) -> Vec<String> {
        let mut history = self.earlier_rules.clone();
        add_to_history(&mut history, &self.rules, usize::MAX);
        history
            .into_iter()
            .filter(|(_, has_fired)| !has_fired)
            .map(|(description, _)| description)
            .collect()
    }

    /// Forgets the rules that resets have removed.
    pub fn forget_earlier_rules(&mut self) {
        self.earlier_rules.clear();
    }

    /// Restores the initial rules, and clears the journal.
    pub(crate) fn reset(&mut self, now: Instant) {
        add_to_history(&mut self.earlier_rules, &self.rules, MAX_EARLIER_RULES);
        self.rules.reset(&self.initial_rules);
        self.reset_at = now;
        self.journal.clear();
    }
}

/// Records in `history` whether each of `rules` has fired. Once `history` has `max_len` entries,
/// only those entries are updated.
fn add_to_history(history: &mut BTreeMap<String, bool>, rules: &RuleSet, max_len: usize) {
    let listing = rules.listing();
    for status in listing.rules.into_iter().chain(listing.spent) {
        let description = printable(&format!("rule {} ({})", status.id, status.rule.title()));
        if history.len() < max_len || history.contains_key(&description) {
            *history.entry(description).or_default() |= status.fired > 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use tcom_rules::RulesFile;

    use super::*;

    #[test]
    fn the_late_port_example_keeps_the_ports_closed_for_3_s() {
        let file = RulesFile::read(include_str!("../../../examples/rules/late-port.json")).unwrap();
        let rules = RuleSet::new(&file.rules, 0, false).unwrap();
        let handle = RulesHandle::new(rules, Journal::default());
        assert_eq!(handle.lock().opening_delay, Duration::from_secs(3));
    }
}
