//! The action `error`, which answers a request with a `bngError`.

use tcom_protocol::Failure;

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{ERROR_TEXT, Fault, Needs};

pub const DEFINITION: Definition<String> = Definition {
    description: "A `bngError` with this text. The request is not served.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::InsteadOfReply(|text, _| Some(vec![Failure::error(text).into()])),
    faults: &[Fault::new("error", Needs::Nothing, |_| {
        vec![Action::Error(ERROR_TEXT.to_owned())]
    })],
};
