//! `--chaos`: one fault for each client run, chosen before the run shows what it will ask.

use rand::Rng;
use rand::seq::SliceRandom;

use crate::faults::Fault;
use crate::{Dice, Rule, When, dice};

#[derive(Debug, Clone)]
pub struct Chaos {
    dice: Dice,
    /// Every fault comes once before any comes again.
    deck: Vec<Fault>,
    runs: u64,
    requests: u64,
    /// Of any run so far. The fault strikes within that many.
    most_requests: u64,
    pub rule_id: Option<u64>,
}

impl Chaos {
    pub fn new(seed: u64) -> Self {
        Self {
            dice: dice::roll(seed, 0, 0),
            deck: Vec::new(),
            runs: 0,
            requests: 0,
            most_requests: 2,
            rule_id: None,
        }
    }

    pub fn count_request(&mut self) {
        self.requests += 1;
        self.most_requests = self.most_requests.max(self.requests);
    }

    pub fn next_rule(&mut self) -> Rule {
        if self.deck.is_empty() {
            // There has to be a server for the next run.
            self.deck
                .extend(Fault::all().filter(|fault| *fault != Fault::Exit));
            self.deck.shuffle(&mut self.dice);
        }
        let fault = self.deck.pop().unwrap_or(Fault::Drop);
        (self.runs, self.requests) = (self.runs + 1, 0);
        Rule {
            name: Some(format!("chaos run {}: {}", self.runs, fault.name())),
            when: When {
                nth: Some(self.dice.random_range(1..=self.most_requests)),
                ..When::default()
            },
            times: Some(1),
            then: fault.actions(None, &mut self.dice),
        }
    }
}
