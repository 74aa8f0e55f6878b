//! The `then` of a rule, which is a set of actions.
//!
//! Each action has a module in [`actions`], where one list names them all. The other modules here
//! work from that list and from each action's [`Definition`](definition::Definition): `format`
//! reads, writes and describes a `then`, `conflicts` decides which actions go together, and `fault`
//! offers ready-made actions to the fuzzer and to `--chaos`.

#[macro_use]
mod macros;

pub mod actions;
mod conflicts;
pub mod definition;
mod envelope_fault;
pub mod fault;
mod format;

use actions::{Action, ActionKind};

use crate::{Event, RuleError};

/// The actions of a rule. To make one, parse it with [`read_json`](crate::read_json).
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Then {
    /// At most one action of each kind, in the order of the list of actions.
    actions: Vec<Action>,
}

impl Then {
    fn new(mut actions: Vec<Action>) -> Self {
        actions.sort_by_key(Action::kind);
        Self { actions }
    }

    /// Returns the actions that are turned on.
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        self.actions.iter().filter(|action| action.is_enabled())
    }

    pub(crate) fn contains(&self, kind: ActionKind) -> bool {
        self.actions().any(|action| action.kind() == kind)
    }

    /// Checks that the actions suit the event and each other, and that their values are valid.
    pub(crate) fn check(&self, event: Event) -> Result<(), RuleError> {
        conflicts::check(self.actions().map(Action::kind).collect(), event)?;
        for action in self.actions() {
            action
                .check()
                .map_err(|error| error.within(action.kind().key()))?;
        }
        Ok(())
    }
}
