//! Checks on a rule that its types cannot express: ranges, and which actions go together.

use std::ops::RangeInclusive;

use tcom_protocol::messages::{MessageType, Port};
use tcom_protocol::msgpack::MAX_DEPTH;
use tcom_protocol::{Request, printable};

use crate::{Event, Matcher, Patch, PortKind, Rule, RuleError, Then, When, json, path};

const MAX_DELAY_MS: u32 = 3_600_000;
/// The actions that answer a request instead of the backend. A rule may have only one.
const STUB_ACTIONS: [&str; 5] = ["reply", "error", "value_error", "ignore", "stale"];
/// The actions that withhold the reply. A rule may have only one.
const WITHHOLDING_ACTIONS: [&str; 3] = ["drop", "close", "reset"];
/// The actions that still have an effect when no byte of the reply is sent.
const ACTIONS_WITHOUT_REPLY: [&str; 5] =
    ["ignore", "delay_ms", "jitter_ms", "inject", "close_port"];

/// Maximum number of request types in one `when` that are compared with the catalogue.
const MAX_CHECKED_TYPES: usize = 16;
/// Maximum number of characters of a request type that are compared with the catalogue.
const MAX_COMPARED_CHARS: usize = 64;
/// An unknown request type within this edit distance of a known one counts as a typo.
const MAX_TYPO_DISTANCE: usize = 2;

impl Rule {
    /// Refuses a rule that could not do what it says.
    pub fn check(&self) -> Result<(), RuleError> {
        Matcher::new(&self.when).map_err(|error| error.within("when"))?;
        if self.times == Some(0) {
            return Err(RuleError::new("times", "must be at least 1"));
        }
        let event = self.when.event.unwrap_or(Event::Request);
        self.then.check(event).map_err(|error| error.within("then"))
    }
}

impl When {
    /// Returns a warning for each request type that is allowed, but is probably a mistake.
    pub fn warnings(&self) -> Vec<String> {
        let Some(kinds) = &self.kind else {
            return Vec::new();
        };
        let is_for_vehicle =
            self.vehicle.is_some() || self.port == Some(crate::Port::Kind(PortKind::Vehicle));
        kinds
            .as_slice()
            .iter()
            .filter(|kind| !kind.contains('*'))
            .take(MAX_CHECKED_TYPES)
            .filter_map(|kind| request_type_warning(kind, is_for_vehicle))
            .collect()
    }
}

/// Warns about a misspelt request type, or about a game-engine request that a rule expects on a
/// vehicle's port.
fn request_type_warning(kind: &str, is_for_vehicle: bool) -> Option<String> {
    let lowercase: String = kind
        .to_lowercase()
        .chars()
        .take(MAX_COMPARED_CHARS)
        .collect();
    let distance = |known: &str| strsim::osa_distance(&known.to_lowercase(), &lowercase);
    // An exact match sorts before a name that differs only in case.
    let nearest = MessageType::all()
        .map(MessageType::declaration)
        .min_by_key(|entry| (entry.name != kind, distance(entry.name)))?;

    let is_known = nearest.name == kind;
    if is_known && is_for_vehicle && nearest.port == Port::Ge {
        Some(format!(
            "{kind} goes to the game engine, not to a vehicle's port; name the vehicle in fields"
        ))
    } else if !is_known && distance(nearest.name) <= MAX_TYPO_DISTANCE {
        Some(format!(
            "'{}' is no known request type; is it {}?",
            printable(kind),
            nearest.name
        ))
    } else {
        None
    }
}

impl Then {
    /// Checks that the actions suit the event and each other, and that their values are valid.
    fn check(&self, event: Event) -> Result<(), RuleError> {
        let actions = self.action_names();
        let actions: Vec<_> = actions.iter().map(String::as_str).collect();
        if actions.is_empty() {
            return Err(RuleError::new(
                "",
                "it has no action; give one, such as reply, error, delay_ms or drop",
            ));
        }

        match event {
            Event::Request => {}
            Event::Connect => allow_only(&actions, "the event connect", &|action| {
                ["close", "reset", "exit"].contains(&action)
            })?,
            Event::Start => {
                allow_only(&actions, "the event start", &|action| action == "delay_ms")?
            }
        }

        for exclusive in [&STUB_ACTIONS[..], &WITHHOLDING_ACTIONS] {
            if let Some(&first) = actions.iter().find(|action| exclusive.contains(action)) {
                allow_only(&actions, first, &|action| {
                    action == first || !exclusive.contains(&action)
                })?;
            }
        }

        // With `truncate_bytes`, `close` and `reset` still send a part of the reply.
        let withholds_whole_reply = self.drop || self.truncate_bytes.is_none();
        let withholding = actions
            .iter()
            .find(|action| WITHHOLDING_ACTIONS.contains(action));
        if withholds_whole_reply && let Some(&withholding) = withholding {
            allow_only(&actions, withholding, &|action| {
                action == withholding || ACTIONS_WITHOUT_REPLY.contains(&action)
            })?;
        }

        if self.exit_status().is_some() {
            allow_only(&actions, "exit", &|action| action == "exit")?;
        }
        self.check_values()
    }

    fn check_values(&self) -> Result<(), RuleError> {
        check_range("delay_ms", self.delay_ms, 0..=MAX_DELAY_MS)?;
        check_range("jitter_ms", self.jitter_ms, 0..=MAX_DELAY_MS)?;
        check_range("corrupt_bytes", self.corrupt_bytes, 1..=1_000_000)?;
        check_range("split_bytes", self.split_bytes, 1..=u32::MAX)?;
        check_range(
            "throttle_bytes_per_s",
            self.throttle_bytes_per_s,
            1..=u32::MAX,
        )?;

        if let Some(reply) = &self.reply {
            json::to_table(reply).map_err(|cause| RuleError::new("reply", cause))?;
        }
        if let Some(fields) = &self.inject {
            let table = json::to_table(fields).map_err(|cause| RuleError::new("inject", cause))?;
            let request = Request::new(table);
            if request.kind().is_none() || request.intended_port() == Port::Vehicle {
                return Err(RuleError::new(
                    "inject.type",
                    "must be a request of the game-engine port",
                ));
            }
            if request.kind() == Some("Step") {
                return Err(RuleError::new(
                    "inject.type",
                    "a Step would still run when the request is served",
                ));
            }
        }
        if let Some(patch) = &self.patch {
            patch.check().map_err(|error| error.within("patch"))?;
        }
        Ok(())
    }
}

impl Patch {
    fn check(&self) -> Result<(), RuleError> {
        if *self == Self::default() {
            return Err(RuleError::new("", "it needs set, remove or mutate"));
        }
        for (path, value) in &self.set {
            json::to_value(value).map_err(|cause| RuleError::new(format!("set.{path}"), cause))?;
        }
        let paths = self
            .set
            .keys()
            .chain(&self.remove)
            .chain(self.mutate.keys());
        for path in paths {
            if path.is_empty() || path::split(path).len() > MAX_DEPTH {
                return Err(RuleError::new(
                    "",
                    format_args!("'{path}' is no path; join 1 to 64 keys by dots"),
                ));
            }
        }
        Ok(())
    }
}

/// Fails for the first of `actions` that is not allowed. `conflict` names the event or the action
/// that forbids it.
fn allow_only(
    actions: &[&str],
    conflict: &str,
    is_allowed: &dyn Fn(&str) -> bool,
) -> Result<(), RuleError> {
    for &action in actions {
        if !is_allowed(action) {
            return Err(RuleError::new(
                action,
                format_args!("cannot go with {conflict}"),
            ));
        }
    }
    Ok(())
}

fn check_range(
    field: &str,
    value: Option<u32>,
    range: RangeInclusive<u32>,
) -> Result<(), RuleError> {
    if let Some(value) = value
        && !range.contains(&value)
    {
        return Err(RuleError::new(
            field,
            format_args!(
                "must be from {} to {}, not {value}",
                range.start(),
                range.end()
            ),
        ));
    }
    Ok(())
}
