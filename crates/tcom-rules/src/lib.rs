//! Stubs, faults, the journal, and the one language that selects requests for them.
//!
//! It opens no socket: a [`Plan`] says what is to be sent, and the server sends it.

mod book;
mod chaos;
mod check;
mod dice;
pub mod faults;
mod journal;
pub mod json;
mod matcher;
mod path;
mod pattern;
mod plan;
mod reading;
mod rule;
mod size;
mod tamper;
mod verification;

pub use book::{Listed, Listing, RuleBook};
pub use dice::{Dice, roll};
pub use journal::{Entry, EntryView, Journal, Page, without_long_strings};
pub use matcher::{Matcher, Seen};
pub use plan::{Delivery, Ending, Plan, Tampered};
pub use reading::{RuleError, read_json};
pub use rule::{
    Clock, Event, Exit, Mutation, Patch, Port, PortKind, Rule, RulesFile, Spoil, Then, Types, When,
};
pub use verification::{Expectation, NearMiss, Verdict};
