//! The action `value_error`, which answers a request with a `bngValueError`.

use tcom_protocol::Failure;

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{ERROR_TEXT, Fault, Needs};

pub const DEFINITION: Definition<String> = Definition {
    description: "A `bngValueError` with this text. The request is not served.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::InsteadOfReply(|text, _| Some(vec![Failure::value_error(text).into()])),
    faults: &[Fault::new("value-error", Needs::Nothing, |_| {
        vec![Action::ValueError(ERROR_TEXT.to_owned())]
    })],
};
