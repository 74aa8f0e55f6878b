//! The faults that the fuzzer and `--chaos` choose from. Each is declared beside its action.

use rand::seq::IndexedRandom;
use strum::VariantArray;
use tcom_protocol::{Table, Value};

use super::Then;
use super::actions::{Action, ActionKind, FAULT_ORDER};
use crate::reply_fields::field_paths;
use crate::{Rng, path};

/// The text of an error reply that a fault sends.
pub const ERROR_TEXT: &str = "A fault injected by beamng-mock.";

/// A named recipe for the actions of a rule.
#[derive(Debug)]
pub struct Fault {
    /// The fault's name in reports, such as `close-mid-reply`.
    pub name: &'static str,
    /// Whether a healthy game may behave like this, so that a client has to cope with it.
    pub is_legal: bool,
    /// Whether the fault seldom has an effect unless it hits several requests in a row.
    pub needs_repeats: bool,
    /// Whether the system's scheduler decides if the client notices the fault.
    pub depends_on_scheduling: bool,
    /// Whether the fault leaves no server for the client's next run.
    pub ends_server: bool,
    needs: Needs,
    make_actions: fn(&mut FaultInput) -> Vec<Action>,
}

/// The part of an exchange without which a fault has no effect.
#[derive(Debug, Clone, Copy)]
pub enum Needs {
    /// The fault works on any request.
    Nothing,
    /// The request must have a reply.
    Reply,
    /// The request must have a reply and an `_id`.
    ReplyWithId,
    /// The reply must have a field whose value the function accepts. The fuzzer tries each such
    /// field in turn.
    Field(fn(&Value) -> bool),
}

/// The choices from which a fault makes its actions.
pub struct FaultInput<'a> {
    /// The path of the field to change, for a fault with [`Needs::Field`].
    pub field: &'a str,
    /// A random place to cut a frame: inside its length prefix, right after the prefix, or inside
    /// the message.
    pub cut_after_bytes: u32,
    pub rng: &'a mut Rng,
}

impl Fault {
    /// Declares a fault that a healthy game never shows.
    pub(super) const fn new(
        name: &'static str,
        needs: Needs,
        make_actions: fn(&mut FaultInput) -> Vec<Action>,
    ) -> Self {
        Self {
            name,
            is_legal: false,
            needs_repeats: false,
            depends_on_scheduling: false,
            ends_server: false,
            needs,
            make_actions,
        }
    }

    pub(super) const fn legal(mut self) -> Self {
        self.is_legal = true;
        self
    }

    pub(super) const fn needing_repeats(mut self) -> Self {
        self.needs_repeats = true;
        self
    }

    pub(super) const fn depending_on_scheduling(mut self) -> Self {
        self.depends_on_scheduling = true;
        self
    }

    pub(super) const fn ending_server(mut self) -> Self {
        self.ends_server = true;
        self
    }

    /// Returns every fault, in the order in which a seed chooses among them.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let others = ActionKind::VARIANTS
            .iter()
            .filter(|kind| !FAULT_ORDER.contains(kind));
        FAULT_ORDER
            .iter()
            .chain(others)
            .flat_map(|kind| kind.facts().faults)
    }

    /// Whether the fault can have an effect on a request that got `reply`. `has_id` tells whether
    /// the request has an `_id`.
    pub fn can_affect(&self, reply: Option<&Table>, has_id: bool) -> bool {
        match self.needs {
            Needs::Nothing => true,
            Needs::Reply => reply.is_some(),
            Needs::ReplyWithId => reply.is_some() && has_id,
            Needs::Field(is_wanted) => {
                reply.is_some_and(|reply| !field_paths(reply, &is_wanted).is_empty())
            }
        }
    }

    /// Returns the paths of the fields of `reply` that this fault can change, or `None` if the
    /// fault does not act on a single field.
    pub fn target_fields(&self, reply: &Table) -> Option<Vec<String>> {
        match self.needs {
            Needs::Field(is_wanted) => Some(field_paths(reply, &is_wanted)),
            Needs::Nothing | Needs::Reply | Needs::ReplyWithId => None,
        }
    }

    /// Returns the actions that cause this fault. If the fault acts on a field and `field` is
    /// `None`, the server picks one at random.
    pub fn actions(&self, field: Option<&str>, rng: &mut Rng) -> Then {
        // Every fault draws a cut, used or not. Skipping the draw would change what a seed picks.
        let cut_after_bytes = *[2, 4, 16].choose(rng).expect("the list is not empty");
        Then::new((self.make_actions)(&mut FaultInput {
            field: field.unwrap_or(path::ANY_FIELD),
            cut_after_bytes,
            rng,
        }))
    }
}
