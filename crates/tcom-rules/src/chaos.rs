//! The `--chaos` option, which adds one random fault to each client run.
//!
//! The fault is chosen when the run begins, before its requests are known.

use rand::Rng as _;
use rand::seq::SliceRandom;

use crate::{Fault, Rng, Rule, When, derive_rng};

/// Generates the rule for each client run.
#[derive(Debug, Clone)]
pub struct Chaos {
    rng: Rng,
    /// The shuffled faults that are left in this round. Every fault occurs once before any repeats.
    remaining_faults: Vec<&'static Fault>,
    run_count: u64,
    requests_in_run: u64,
    /// The number of requests in the longest run so far. A fault hits one of that many requests.
    max_requests_in_run: u64,
    /// The id of the current run's rule in the rule set.
    pub rule_id: Option<u64>,
}

impl Chaos {
    pub fn new(seed: u64) -> Self {
        Self {
            rng: derive_rng(seed, 0, 0),
            remaining_faults: Vec::new(),
            run_count: 0,
            requests_in_run: 0,
            max_requests_in_run: 2,
            rule_id: None,
        }
    }

    pub fn count_request(&mut self) {
        self.requests_in_run += 1;
        self.max_requests_in_run = self.max_requests_in_run.max(self.requests_in_run);
    }

    /// Begins a new run, and returns the rule that injects its fault.
    pub fn next_rule(&mut self) -> Rule {
        if self.remaining_faults.is_empty() {
            // The next run needs a server.
            let faults = Fault::all().filter(|fault| !fault.ends_server);
            self.remaining_faults.extend(faults);
            self.remaining_faults.shuffle(&mut self.rng);
        }
        let fault = self
            .remaining_faults
            .pop()
            .expect("a round has at least one fault");

        self.run_count += 1;
        self.requests_in_run = 0;
        Rule {
            name: Some(format!("chaos run {}: {}", self.run_count, fault.name)),
            when: When {
                nth: Some(self.rng.random_range(1..=self.max_requests_in_run)),
                ..When::default()
            },
            times: Some(1),
            then: fault.actions(None, &mut self.rng),
        }
    }
}
