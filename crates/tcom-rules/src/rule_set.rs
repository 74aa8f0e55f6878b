//! The rules of one server, with their counters.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use tcom_protocol::{Dialect, Table, Value, msgpack};

use crate::chaos::Chaos;
use crate::matcher::Draw;
use crate::plan::{CacheKey, FiredRule};
use crate::rng::{derive_rng, stream_id};
use crate::size::RuleSize;
use crate::then::actions::ActionKind;
use crate::{Event, MatchInput, Matcher, Plan, Rule, RuleError};

/// Maximum number of requests whose replies are cached for the `stale` action.
const MAX_CACHED_REQUESTS: usize = 256;
/// Maximum total size of the replies that are cached for the `stale` action.
const MAX_CACHED_BYTES: usize = 128 << 20;

/// A rule, and how it has fared.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Listed")]
pub struct RuleStatus {
    /// Counts from 1, since the start or the last reset.
    pub id: u64,
    /// The rule itself.
    #[serde(flatten)]
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub rule: Rule,
    /// How many requests have fitted the rule.
    pub matched: u64,
    /// How many requests the rule has acted on.
    pub fired: u64,
}

/// All rules, oldest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "Listing")]
pub struct RuleListing {
    /// The rules that are in force.
    pub rules: Vec<RuleStatus>,
    /// The rules whose `times` are used up.
    pub spent: Vec<RuleStatus>,
}

/// A rule that has been added to a rule set, with its matcher and its counters.
#[derive(Debug, Clone)]
struct InstalledRule {
    id: u64,
    rule: Arc<Rule>,
    matcher: Matcher,
    /// The random stream of the rule's actions. The id depends on the actions alone, so a rule
    /// behaves the same when other rules are removed.
    stream_id: u64,
    size: RuleSize,
    /// Whether the rule has the action `stale`, which needs earlier replies.
    needs_reply_cache: bool,
    fire_count: u64,
}

impl InstalledRule {
    fn status(&self) -> RuleStatus {
        RuleStatus {
            id: self.id,
            rule: (*self.rule).clone(),
            matched: self.matcher.match_count,
            fired: self.fire_count,
        }
    }

    /// Whether the rule has a `times` limit and can never fire again.
    fn is_spent(&self) -> bool {
        self.rule
            .times
            .is_some_and(|times| self.fire_count >= times || self.matcher.is_exhausted())
    }
}

fn cache_key(input: &MatchInput) -> CacheKey {
    let mut request = input.request.clone();
    request.set("_id", Value::Nil);
    let encoded = msgpack::encode(&request, &Dialect::plain());
    BuildHasherDefault::<DefaultHasher>::new().hash_one((input.vehicle, encoded))
}

/// The last real replies to a request, which the `stale` action sends again.
#[derive(Debug, Clone)]
struct CachedReplies {
    key: CacheKey,
    payloads: Vec<Bytes>,
}

/// The rules of one server, which decide what happens to each request.
#[derive(Debug, Clone, Default)]
pub struct RuleSet {
    seed: u64,
    /// The rules that can still fire, oldest first.
    active: Vec<InstalledRule>,
    /// The rules that are kept only to be listed, in the order in which they were retired.
    spent: VecDeque<InstalledRule>,
    last_id: u64,
    /// The replies for the `stale` action, oldest first.
    reply_cache: VecDeque<CachedReplies>,
    chaos: Option<Chaos>,
}

impl RuleSet {
    /// Creates the rule set that a server starts with. With `has_chaos`, each client run gets one
    /// more rule, which injects a random fault.
    pub fn new(rules: &[Rule], seed: u64, has_chaos: bool) -> Result<Self, RuleError> {
        let mut rule_set = Self {
            seed,
            chaos: has_chaos.then(|| Chaos::new(seed)),
            ..Self::default()
        };
        for rule in rules {
            rule_set.install(rule.clone(), 0.0)?;
        }
        Ok(rule_set)
    }

    /// Adds a rule to a running server. The rule's wall clock starts at `wall_s`.
    pub fn add(&mut self, rule: Rule, wall_s: f64) -> Result<RuleStatus, RuleError> {
        if rule.when.event == Some(Event::Start) {
            return Err(RuleError::new(
                "when.event",
                "the start is over; give this rule in --rules",
            ));
        }
        self.install(rule, wall_s)
    }

    /// Validates a rule, gives it the next id and makes it active.
    fn install(&mut self, rule: Rule, wall_s: f64) -> Result<RuleStatus, RuleError> {
        rule.check()?;
        let size = RuleSize::of(&rule);
        let sizes = self.active.iter().map(|active| active.size).chain([size]);
        if let Some(limit) = RuleSize::exceeded_limit(sizes) {
            return Err(RuleError::new(
                "",
                format_args!("there is room for {limit} in all; delete some"),
            ));
        }
        for warning in rule.when.warnings() {
            tracing::warn!("rule {}: {warning}", self.last_id + 1);
        }

        let mut matcher = Matcher::new(&rule.when)?;
        matcher.wall_start_s = wall_s;
        matcher.nth_span = rule.times.unwrap_or(1);

        self.last_id += 1;
        let installed = InstalledRule {
            id: self.last_id,
            stream_id: stream_id(&rule.then),
            size,
            needs_reply_cache: rule.then.contains(ActionKind::Stale),
            rule: rule.into(),
            matcher,
            fire_count: 0,
        };
        let status = installed.status();
        self.active.push(installed);
        Ok(status)
    }

    /// Removes an active or spent rule. Returns false if no rule has this id.
    pub fn remove(&mut self, id: u64) -> bool {
        let count_before = self.active.len() + self.spent.len();
        self.active.retain(|rule| rule.id != id);
        self.spent.retain(|rule| rule.id != id);
        self.active.len() + self.spent.len() < count_before
    }

    /// Restores the rules of `initial`.
    ///
    /// The sequence of chaos faults continues. Otherwise each test that follows a reset would meet
    /// the same fault.
    pub fn reset(&mut self, initial: &Self) {
        *self = Self {
            chaos: self.chaos.take(),
            ..initial.clone()
        };
        if let Some(chaos) = &mut self.chaos {
            chaos.rule_id = None;
        }
    }

    /// Removes all rules.
    pub fn clear(&mut self) {
        self.active = Vec::new();
        self.spent = VecDeque::new();
        self.reply_cache = VecDeque::new();
    }

    /// Returns the rules with their counters.
    pub fn listing(&self) -> RuleListing {
        RuleListing {
            rules: self.active.iter().map(InstalledRule::status).collect(),
            spent: self.spent.iter().map(InstalledRule::status).collect(),
        }
    }

    /// Fires the rules for the `start` event. Returns how long the game-engine ports stay closed.
    pub fn fire_start_rules(&mut self) -> Duration {
        let input = MatchInput {
            event: Event::Start,
            request: &Table::default(),
            vehicle: None,
            port: 0,
            wall_s: 0.0,
            world_s: 0.0,
        };
        match self.evaluate(&input) {
            Some(plan) => plan.apply(Vec::new(), &Dialect::default()).delivery.delay,
            None => Duration::ZERO,
        }
    }

    /// Whether the rule set adds a random fault to each client run.
    pub fn has_chaos(&self) -> bool {
        self.chaos.is_some()
    }

    /// Replaces the chaos rule, if chaos is on. The server calls this when a client says `Hello`
    /// while no other client is connected.
    pub fn begin_client_run(&mut self, wall_s: f64) {
        let Some(chaos) = &mut self.chaos else { return };
        let rule = chaos.next_rule();
        let previous_id = chaos.rule_id;
        tracing::info!("chaos: {}", serde_json::json!({ "rules": [rule] }));

        self.retire(|rule| Some(rule.id) == previous_id);
        let new_id = self.install(rule, wall_s).ok().map(|status| status.id);
        if let Some(chaos) = &mut self.chaos {
            chaos.rule_id = new_id;
        }
    }

    /// Matches an event against all active rules and updates their counters. Returns a plan if a
    /// rule fires, or if a `stale` rule may later need the replies to this request.
    pub fn evaluate(&mut self, input: &MatchInput) -> Option<Box<Plan>> {
        if input.event == Event::Request
            && let Some(chaos) = &mut self.chaos
        {
            chaos.count_request();
        }

        // The newest rule that fires determines the plan's random numbers.
        let mut fired = Vec::new();
        let mut plan_stream_id = 0;
        let mut plan_draw_index = 0;
        for active in &mut self.active {
            if !active.matcher.selects(input, self.seed) {
                continue;
            }
            active.fire_count += 1;
            fired.push(FiredRule {
                id: active.id,
                rule: active.rule.clone(),
            });
            let draw = active.matcher.last_draw.unwrap_or(Draw {
                series_id: 0,
                index: active.fire_count,
            });
            plan_stream_id = active.stream_id ^ draw.series_id;
            plan_draw_index = draw.index;
        }

        let needs_cache = self
            .active
            .iter()
            .any(|active| active.needs_reply_cache && active.matcher.matches(input));
        if self.active.iter().any(InstalledRule::is_spent) {
            self.retire(InstalledRule::is_spent);
        }
        if fired.is_empty() && !needs_cache {
            return None;
        }

        let cache_key = needs_cache.then(|| cache_key(input));
        let cached_replies = self
            .reply_cache
            .iter()
            .find(|cached| Some(cached.key) == cache_key)
            .map(|cached| cached.payloads.clone());
        let rng = derive_rng(self.seed, plan_stream_id, plan_draw_index);
        Some(Box::new(Plan::new(fired, rng, cache_key, cached_replies)))
    }

    /// Caches the real replies to the request of `plan`, if a `stale` rule may want them again.
    /// `payloads` is called only in that case.
    pub fn cache_replies(&mut self, plan: &mut Plan, payloads: impl FnOnce() -> Vec<Bytes>) {
        let Some(key) = plan.cache_key.take() else {
            return;
        };
        self.reply_cache.retain(|cached| cached.key != key);
        self.reply_cache.push_back(CachedReplies {
            key,
            payloads: payloads(),
        });
        while self.reply_cache.len() > MAX_CACHED_REQUESTS || self.cached_bytes() > MAX_CACHED_BYTES
        {
            self.reply_cache.pop_front();
        }
    }

    fn cached_bytes(&self) -> usize {
        let payloads = self.reply_cache.iter().flat_map(|cached| &cached.payloads);
        payloads.map(Bytes::len).sum()
    }

    /// Moves the selected rules from the active list to the spent list, and forgets the oldest
    /// spent rules while that list is over a size limit.
    fn retire(&mut self, should_retire: impl Fn(&InstalledRule) -> bool) {
        let retired = self.active.extract_if(.., |rule| should_retire(rule));
        self.spent.extend(retired);
        while RuleSize::exceeded_limit(self.spent.iter().map(|rule| rule.size)).is_some() {
            self.spent.pop_front();
        }
    }
}
