//! Checks a whole rule, and warns about request types that are probably mistakes.

use tcom_protocol::messages::{MessageType, Port};
use tcom_protocol::printable;

use crate::{Event, Matcher, PortKind, Rule, RuleError, When};

/// Maximum number of request types in one `when` that are compared with the declared ones.
const MAX_CHECKED_TYPES: usize = 16;
/// Maximum number of characters of a request type that are compared with the declared ones.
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
