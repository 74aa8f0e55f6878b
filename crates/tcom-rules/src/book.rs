//! The rules of one server, with their counts.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use tcom_protocol::{Dialect, Table, Value, msgpack};

use crate::chaos::Chaos;
use crate::size::Size;
use crate::{Event, Matcher, Plan, Rule, RuleError, Seen, dice};

/// The replies that are kept for `stale`, and their bytes.
const MAX_KEPT: (usize, usize) = (256, 128 << 20);

/// A rule, and how it has fared.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Listed {
    /// Counts from 1, since the start or the last reset.
    pub id: u64,
    /// The rule itself.
    #[serde(flatten)]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub rule: Rule,
    /// How many requests have fitted it.
    pub matched: u64,
    /// How many it has acted on.
    pub fired: u64,
}

/// All rules, oldest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Listing {
    /// Those that are in force.
    pub rules: Vec<Listed>,
    /// Those whose `times` are used up.
    pub spent: Vec<Listed>,
}

#[derive(Debug, Clone)]
struct Live {
    id: u64,
    rule: Arc<Rule>,
    matcher: Matcher,
    /// That of its actions alone, so that a rule does the same when its neighbours are taken away.
    subject: u64,
    size: Size,
    fired: u64,
}

impl Live {
    fn listed(&self) -> Listed {
        Listed {
            id: self.id,
            rule: (*self.rule).clone(),
            matched: self.matcher.count,
            fired: self.fired,
        }
    }

    fn is_spent(&self) -> bool {
        self.rule
            .times
            .is_some_and(|times| self.fired >= times || self.matcher.is_past())
    }
}

/// A hash of whose port it is, and of the request without its `_id`.
pub(crate) type StaleKey = u64;

/// It decides what happens to each request.
#[derive(Debug, Clone, Default)]
pub struct RuleBook {
    seed: u64,
    live: Vec<Live>,
    spent: VecDeque<Live>,
    last_id: u64,
    kept: VecDeque<(StaleKey, Vec<Bytes>)>,
    chaos: Option<Chaos>,
}

impl RuleBook {
    /// The rules of a server's start. With `has_chaos`, each client run gets one more.
    pub fn new(rules: &[Rule], seed: u64, has_chaos: bool) -> Result<Self, RuleError> {
        let mut book = Self {
            seed,
            chaos: has_chaos.then(|| Chaos::new(seed)),
            ..Self::default()
        };
        rules
            .iter()
            .try_for_each(|rule| book.push(rule.clone(), 0.0).map(drop))?;
        Ok(book)
    }

    /// Adds a rule to a running server, at that wall time.
    pub fn add(&mut self, rule: Rule, wall_s: f64) -> Result<Listed, RuleError> {
        if rule.when.event == Some(Event::Start) {
            return Err(RuleError::new(
                "when.event",
                "the start is over; give this rule in --rules",
            ));
        }
        self.push(rule, wall_s)
    }

    fn push(&mut self, rule: Rule, wall_s: f64) -> Result<Listed, RuleError> {
        rule.check()?;
        let size = Size::of(&rule);
        if let Some(room) = Size::exceeded(self.live.iter().map(|live| live.size).chain([size])) {
            return Err(RuleError::new(
                "",
                format_args!("there is room for {room} in all; delete some"),
            ));
        }
        rule.when
            .warnings()
            .iter()
            .for_each(|warning| tracing::warn!("rule {}: {warning}", self.last_id + 1));
        let mut matcher = Matcher::new(&rule.when)?;
        (matcher.since_s, matcher.span) = (wall_s, rule.times.unwrap_or(1));
        self.last_id += 1;
        let live = Live {
            id: self.last_id,
            subject: dice::subject(&rule.then),
            size,
            rule: rule.into(),
            matcher,
            fired: 0,
        };
        Ok(self.live.push_mut(live).listed())
    }

    /// False if there is no such rule.
    pub fn remove(&mut self, id: u64) -> bool {
        let count = self.live.len() + self.spent.len();
        self.live.retain(|live| live.id != id);
        self.spent.retain(|live| live.id != id);
        self.live.len() + self.spent.len() < count
    }

    /// Back to the rules of the start. Chaos goes on, or each test after a reset would meet the
    /// same fault.
    pub fn reset(&mut self, start: &Self) {
        *self = Self {
            chaos: self.chaos.take(),
            ..start.clone()
        };
        self.chaos.iter_mut().for_each(|chaos| chaos.rule_id = None);
    }

    /// Removes all rules.
    pub fn clear(&mut self) {
        (self.live, self.spent, self.kept) = Default::default();
    }

    /// The rules with their counts.
    pub fn listing(&self) -> Listing {
        Listing {
            rules: self.live.iter().map(Live::listed).collect(),
            spent: self.spent.iter().map(Live::listed).collect(),
        }
    }

    /// Fires the rules of the start. Gives how long the game-engine ports stay closed.
    pub fn start(&mut self) -> Duration {
        let request = &Table::default();
        let seen = Seen {
            event: Event::Start,
            request,
            vehicle: None,
            port: 0,
            wall_s: 0.0,
            world_s: 0.0,
        };
        self.decide(&seen)
            .map(|mut plan| plan.delay())
            .unwrap_or_default()
    }

    /// Whether the book adds a fault of its own to each client run.
    pub fn has_chaos(&self) -> bool {
        self.chaos.is_some()
    }

    /// A new client has greeted the server, with no other there.
    pub fn begin_client_run(&mut self, wall_s: f64) {
        let Some(chaos) = &mut self.chaos else { return };
        let (rule, last_id) = (chaos.next_rule(), chaos.rule_id);
        tracing::info!("chaos: {}", serde_json::json!({ "rules": [rule] }));
        self.retire(|live| Some(live.id) == last_id);
        let id = self.push(rule, wall_s).ok().map(|listed| listed.id);
        self.chaos.iter_mut().for_each(|chaos| chaos.rule_id = id);
    }

    /// Counts an event. Gives what the rules do to it, if anything.
    pub fn decide(&mut self, seen: &Seen) -> Option<Box<Plan>> {
        if let Some(chaos) = self.chaos.as_mut().filter(|_| seen.event == Event::Request) {
            chaos.count_request();
        }
        let (mut fired, mut subject, mut count) = (Vec::new(), 0, 0);
        for live in &mut self.live {
            if live.matcher.selects(seen, self.seed) {
                live.fired += 1;
                fired.push((live.id, live.rule.clone()));
                let (series, number) = live.matcher.last_draw.unwrap_or((0, live.fired));
                (subject, count) = (live.subject ^ series, number);
            }
        }
        let may_go_stale = self
            .live
            .iter()
            .any(|live| live.rule.then.stale && live.matcher.fits(seen));
        if self.live.iter().any(Live::is_spent) {
            self.retire(Live::is_spent);
        }
        if fired.is_empty() && !may_go_stale {
            return None;
        }
        let stale_key = may_go_stale.then(|| {
            let mut request = seen.request.clone();
            request.set("_id", Value::Nil);
            BuildHasherDefault::<DefaultHasher>::new()
                .hash_one((seen.vehicle, msgpack::encode(&request, &Dialect::plain())))
        });
        let last_replies = self
            .kept
            .iter()
            .find(|(key, _)| Some(key) == stale_key.as_ref());
        let last_replies = last_replies.map(|(_, replies)| replies.clone());
        Some(Box::new(Plan {
            fired,
            dice: dice::roll(self.seed, subject, count),
            stale_key,
            last_replies,
        }))
    }

    /// Keeps the true replies to a request, if a rule may want them again.
    pub fn remember(&mut self, plan: &mut Plan, replies: impl FnOnce() -> Vec<Bytes>) {
        let Some(key) = plan.stale_key.take() else {
            return;
        };
        self.kept.retain(|(other, _)| *other != key);
        self.kept.push_back((key, replies()));
        let bytes = |kept: &VecDeque<(_, Vec<Bytes>)>| {
            kept.iter().flat_map(|(_, all)| all).map(Bytes::len).sum()
        };
        while self.kept.len() > MAX_KEPT.0 || MAX_KEPT.1 < bytes(&self.kept) {
            self.kept.pop_front();
        }
    }

    fn retire(&mut self, is_over: impl Fn(&Live) -> bool) {
        self.spent
            .extend(self.live.extract_if(.., |live| is_over(live)));
        while Size::exceeded(self.spent.iter().map(|live| live.size)).is_some() {
            self.spent.pop_front();
        }
    }
}
