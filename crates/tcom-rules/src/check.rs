//! What the types of a rule cannot say: ranges, and which actions go together.

use std::ops::RangeInclusive;

use tcom_protocol::catalogue::{self, Port};
use tcom_protocol::{Request, printable};

use crate::{Event, Matcher, Patch, PortKind, Rule, RuleError, Then, When, json, path};

const MAX_DELAY_MS: u32 = 3_600_000;
const ANSWERS: [&str; 5] = ["reply", "error", "value_error", "ignore", "stale"];
const ENDINGS: [&str; 3] = ["drop", "close", "reset"];
/// What still means something when no byte of the reply is sent.
const WITHOUT_REPLY: [&str; 4] = ["delay_ms", "jitter_ms", "inject", "close_port"];

impl Rule {
    /// Refuses a rule that could not do what it says.
    pub fn check(&self) -> Result<(), RuleError> {
        Matcher::new(&self.when).map_err(|error| error.within("when"))?;
        if self.times == Some(0) {
            return Err(RuleError::new("times", "must be at least 1"));
        }
        self.then
            .check(self.when.event.unwrap_or(Event::Request))
            .map_err(|error| error.within("then"))
    }
}

impl When {
    /// What is allowed, and may still be a slip.
    pub fn warnings(&self) -> Vec<String> {
        let is_for_vehicle =
            self.vehicle.is_some() || self.port == Some(crate::Port::Kind(PortKind::Vehicle));
        let warn = |kind: &String| {
            let start: String = kind.to_lowercase().chars().take(64).collect();
            let distance = |known: &str| {
                (
                    known != kind,
                    strsim::osa_distance(&known.to_lowercase(), &start),
                )
            };
            let nearest = catalogue::entries()
                .iter()
                .min_by_key(|entry| distance(entry.request))?;
            match distance(nearest.request) {
                (false, _) if is_for_vehicle && nearest.port == Port::Ge => Some(format!(
                    "{kind} goes to the game engine, not to a vehicle's port; name the vehicle in fields"
                )),
                (true, ..=2) => Some(format!(
                    "'{}' is no known request type; is it {}?",
                    printable(kind),
                    nearest.request
                )),
                _ => None,
            }
        };
        let kinds = self.kind.iter().flat_map(|kinds| kinds.as_slice());
        kinds
            .filter(|kind| !kind.contains('*'))
            .take(16)
            .filter_map(warn)
            .collect()
    }
}

impl Then {
    fn check(&self, event: Event) -> Result<(), RuleError> {
        let actions = self.actions();
        let actions: Vec<_> = actions.iter().map(String::as_str).collect();
        let only = |is_allowed: &dyn Fn(&str) -> bool, beside: &str| {
            let other = actions.iter().find(|action| !is_allowed(action));
            other.map_or(Ok(()), |action| {
                Err(RuleError::new(
                    *action,
                    format_args!("cannot go with {beside}"),
                ))
            })
        };
        if actions.is_empty() {
            return Err(RuleError::new(
                "",
                "it has no action; give one, such as reply, error, delay_ms or drop",
            ));
        }
        match event {
            Event::Request => {}
            Event::Connect => only(
                &|action| ["close", "reset", "exit"].contains(&action),
                "the event connect",
            )?,
            Event::Start => only(&|action| action == "delay_ms", "the event start")?,
        }
        for group in [&ANSWERS[..], &ENDINGS] {
            if let Some(first) = actions.iter().find(|action| group.contains(action)) {
                only(
                    &|action| action == *first || !group.contains(&action),
                    first,
                )?;
            }
        }
        let is_mute = self.drop || self.truncate_bytes.is_none();
        if let Some(ending) = actions
            .iter()
            .find(|action| ENDINGS.contains(action))
            .filter(|_| is_mute)
        {
            only(
                &|action| {
                    action == *ending || action == "ignore" || WITHOUT_REPLY.contains(&action)
                },
                ending,
            )?;
        }
        if self.exit_status().is_some() {
            only(&|action| action == "exit", "exit")?;
        }
        self.check_values()
    }

    fn check_values(&self) -> Result<(), RuleError> {
        within("delay_ms", self.delay_ms, 0..=MAX_DELAY_MS)?;
        within("jitter_ms", self.jitter_ms, 0..=MAX_DELAY_MS)?;
        within("corrupt_bytes", self.corrupt_bytes, 1..=1_000_000)?;
        within("split_bytes", self.split_bytes, 1..=u32::MAX)?;
        within(
            "throttle_bytes_per_s",
            self.throttle_bytes_per_s,
            1..=u32::MAX,
        )?;
        if let Some(reply) = &self.reply {
            json::to_table(reply).map_err(|cause| RuleError::new("reply", cause))?;
        }
        if let Some(request) = &self.inject {
            let request =
                Request(json::to_table(request).map_err(|cause| RuleError::new("inject", cause))?);
            if request.kind().is_none() || catalogue::intended_port(&request) == Port::Vehicle {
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
        self.patch
            .iter()
            .try_for_each(Patch::check)
            .map_err(|error| error.within("patch"))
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
        let mut paths = self
            .set
            .keys()
            .chain(&self.remove)
            .chain(self.mutate.keys());
        let bad = paths.find(|path| {
            path.is_empty() || path::split(path).len() > tcom_protocol::msgpack::MAX_DEPTH
        });
        bad.map_or(Ok(()), |path| {
            Err(RuleError::new(
                "",
                format_args!("'{path}' is no path; join 1 to 64 keys by dots"),
            ))
        })
    }
}

fn within(field: &str, value: Option<u32>, range: RangeInclusive<u32>) -> Result<(), RuleError> {
    match value.filter(|value| !range.contains(value)) {
        Some(value) => Err(RuleError::new(
            field,
            format_args!(
                "must be from {} to {}, not {value}",
                range.start(),
                range.end()
            ),
        )),
        None => Ok(()),
    }
}
