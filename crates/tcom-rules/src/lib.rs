//! Stubs, faults, the journal, and the one language that selects requests for them.
//!
//! A [`Rule`] has a [`When`], which selects requests, and a [`Then`], which lists actions. The
//! server uses this crate in the following order:
//!
//! 1. [`RulesFile::read`] or [`read_json`] parses the rules. A [`RuleSet`] validates each rule and
//!    compiles its `when` into a [`Matcher`].
//! 2. For each request, the server passes a [`MatchInput`] to [`RuleSet::evaluate`], which returns
//!    a [`Plan`] if any rule is concerned. The server also adds the request to the [`Journal`].
//! 3. Before serving the request, the server asks the plan whether to exit, whether to inject
//!    other requests, and whether to answer with [`Plan::stub_replies`].
//! 4. [`Plan::apply`] edits the encoded replies and returns a [`Delivery`], which holds the bytes
//!    to write and their timing. The server writes them: this crate opens no socket.
//! 5. A test later queries the journal with [`Journal::page`] or [`Journal::verify`], which select
//!    requests with the same `when` language.
//!
//! Each action is one module of `then/actions/`, whose `mod.rs` lists them and says how to add one.
//! A [`Fault`] is a ready-made set of actions for the fuzzer and for `--chaos`. All randomness
//! comes from [`derive_rng`], so a seed reproduces a run.

mod chaos;
mod delivery;
mod error;
mod journal;
pub mod json;
mod matcher;
mod parameter;
mod parse;
mod path;
mod pattern;
mod plan;
mod reply_editor;
mod reply_fields;
mod rng;
mod rule;
mod rule_set;
mod size;
mod then;
mod validation;
mod verification;
mod when;

pub use delivery::{Delivery, Disconnect};
pub use error::RuleError;
pub use journal::{EntryView, Journal, JournalEntry, JournalPage, without_long_strings};
pub use matcher::{MatchInput, Matcher};
pub use parse::read_json;
pub use plan::{AppliedPlan, Plan};
pub use reply_fields::field_paths;
pub use rng::{Rng, derive_rng};
pub use rule::{Rule, RulesFile};
pub use rule_set::{RuleListing, RuleSet, RuleStatus};
pub use then::Then;
pub use then::fault::Fault;
pub use verification::{Expectation, NearMiss, Verdict};
pub use when::{Clock, Event, Port, PortKind, RequestTypes, When};
