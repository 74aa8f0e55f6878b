//! Decides whether the actions of one rule suit its event and each other.

use super::actions::ActionKind;
use super::definition::{Compatibility, Phase};
use crate::{Event, RuleError};

/// Refuses a set of actions that is empty, or in which one would have no effect.
pub fn check(mut actions: Vec<ActionKind>, event: Event) -> Result<(), RuleError> {
    if actions.is_empty() {
        return Err(RuleError::new(
            "",
            "it has no action; give one, such as reply, error, delay_ms or drop",
        ));
    }
    // The error names the conflicting action that comes first in the alphabet.
    actions.sort_by_key(|action| action.key());
    let find = |is_wanted: fn(ActionKind) -> bool| {
        actions.iter().copied().find(|&action| is_wanted(action))
    };

    if event != Event::Request {
        allow_only(&actions, &format!("the event {event}"), &|action| {
            action.facts().usage.other_event == Some(event)
        })?;
    }

    for is_in_group in [answers_request, withholds_reply] {
        if let Some(first) = find(is_in_group) {
            allow_only(&actions, first.key(), &|action| {
                action == first || !is_in_group(action)
            })?;
        }
    }

    if let Some(withholding) = find(withholds_reply) {
        let sends_a_part = compatibility(withholding) == Compatibility::Disconnects
            && find(|action| compatibility(action) == Compatibility::Truncates).is_some();
        if !sends_a_part {
            allow_only(&actions, withholding.key(), &|action| {
                action == withholding || compatibility(action) == Compatibility::WorksWithoutReply
            })?;
        }
    }

    if let Some(only) = find(|action| compatibility(action) == Compatibility::StandsAlone) {
        allow_only(&actions, only.key(), &|action| action == only)?;
    }
    Ok(())
}

fn compatibility(action: ActionKind) -> Compatibility {
    action.facts().usage.compatibility
}

fn answers_request(action: ActionKind) -> bool {
    action.facts().phase == Phase::InsteadOfReply
}

fn withholds_reply(action: ActionKind) -> bool {
    matches!(
        compatibility(action),
        Compatibility::Withholds | Compatibility::Disconnects
    )
}

/// Fails for the first of `actions` that is not allowed. `conflict` names the event or the action
/// that forbids it.
fn allow_only(
    actions: &[ActionKind],
    conflict: &str,
    is_allowed: &dyn Fn(ActionKind) -> bool,
) -> Result<(), RuleError> {
    match actions.iter().find(|&&action| !is_allowed(action)) {
        Some(action) => Err(RuleError::new(
            action.key(),
            format_args!("cannot go with {conflict}"),
        )),
        None => Ok(()),
    }
}
