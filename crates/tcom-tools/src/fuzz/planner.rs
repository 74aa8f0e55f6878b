//! Chooses the faults of each trial. The exchanges, kinds of fault and fields that have been tried
//! least often come first.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng as _;
use rand::seq::IndexedRandom;
use tcom_protocol::Table;
use tcom_rules::{Fault, Journal, Port, PortKind, RequestTypes, Rng, Rule, When, field_paths};

/// Every so many runs, one has several faults, since some bugs need two.
const COMBINED_RUN_INTERVAL: u64 = 5;
const FAULTS_PER_COMBINED_RUN: usize = 3;
/// Requests of one type may get replies of many shapes. At most this many shapes get faults.
const MAX_SHAPES: usize = 8;
/// A fault that applies to several fields is tried once for each, up to this many, before the other
/// candidates get their next try.
const MAX_TRIES_PER_ROUND: usize = 8;
/// A fault that seldom has an effect on one request alone applies to this many in a row.
const FAULT_REPEATS: u64 = 5;

/// A fault, and the rule that injects it.
#[derive(Debug, Clone)]
pub struct Injection {
    pub fault: &'static Fault,
    pub rule: Rule,
}

/// A place to inject faults: the requests of one type on one port whose replies have one shape.
struct Site {
    /// The condition that matches the requests of this type on this port.
    when: When,
    /// The positions of this site's requests among all that `when` matches, counted from 1.
    nths: Vec<u64>,
    /// The reply to the first of the requests, if it had one.
    reply: Option<Table>,
    /// The paths of the reply's fields.
    shape: Option<Vec<String>>,
    /// Whether the requests have an `_id`.
    has_id: bool,
    /// The number of single-fault runs at this site so far.
    tries: u32,
}

/// A fault that can be injected at a site.
struct Candidate {
    site_index: usize,
    fault: &'static Fault,
    /// The fields that the fault can apply to, the shallowest first. A fault of the whole reply has
    /// `None`.
    fields: Option<Vec<String>>,
    /// The number of single-fault runs of this candidate so far.
    tries: u32,
}

/// Plans the trials of a campaign. The same journal and seed give the same plans.
pub struct Planner {
    rng: Rng,
    sites: Vec<Site>,
    candidates: Vec<Candidate>,
    /// The number of single-fault runs of each fault so far, by the fault's name.
    tries_by_fault: BTreeMap<&'static str, u32>,
    planned_runs: u64,
}

/// The sites among the requests of one type on one port.
#[derive(Default)]
struct SiteGroup {
    request_count: u64,
    sites: Vec<Site>,
}

/// Groups the exchanges of the clean run into sites.
fn find_sites(journal: &Journal) -> Vec<Site> {
    // A rule names its vehicle only if there are several, since the name may be new in each run.
    let vehicles: BTreeSet<_> = journal
        .entries()
        .filter_map(|entry| entry.vehicle.as_ref())
        .collect();
    let names_vehicles = vehicles.len() > 1;

    let mut groups = BTreeMap::<_, SiteGroup>::new();
    for entry in journal.entries() {
        let request = entry.request();
        let reply = entry.reply();
        let Some(kind) = request["type"].as_text() else {
            continue;
        };
        let group = groups
            .entry((kind.to_owned(), entry.vehicle.clone()))
            .or_default();
        group.request_count += 1;

        let shape = reply.as_ref().map(|reply| field_paths(reply, &|_| true));
        if let Some(site) = group.sites.iter_mut().find(|site| site.shape == shape) {
            site.nths.push(group.request_count);
        } else if group.sites.len() < MAX_SHAPES {
            let port_kind = match entry.vehicle {
                Some(_) => PortKind::Vehicle,
                None => PortKind::Ge,
            };
            let mut when = When {
                kind: Some(RequestTypes::One(kind.to_owned())),
                port: Some(Port::Kind(port_kind)),
                ..When::default()
            };
            if names_vehicles {
                when.vehicle = entry.vehicle.as_deref().map(str::to_owned);
            }
            group.sites.push(Site {
                when,
                nths: vec![group.request_count],
                reply,
                shape,
                has_id: request.get("_id").is_some(),
                tries: 0,
            });
        }
    }
    groups.into_values().flat_map(|group| group.sites).collect()
}

impl Planner {
    /// Learns the sites from the clean run's `journal`. Returns `None` if no fault fits any of
    /// them.
    pub fn new(journal: &Journal, seed: u64, legal_only: bool) -> Option<Self> {
        let sites = find_sites(journal);
        let mut candidates = Vec::new();
        for (site_index, site) in sites.iter().enumerate() {
            for fault in Fault::all() {
                if legal_only && !fault.is_legal {
                    continue;
                }
                let reply = site.reply.as_ref();
                if fault.can_affect(reply, site.has_id) {
                    candidates.push(Candidate {
                        site_index,
                        fault,
                        fields: reply.and_then(|reply| fault.target_fields(reply)),
                        tries: 0,
                    });
                }
            }
        }
        if candidates.is_empty() {
            return None;
        }
        Some(Self {
            rng: tcom_rules::derive_rng(seed, 0, 0),
            sites,
            candidates,
            tries_by_fault: BTreeMap::new(),
            planned_runs: 0,
        })
    }

    /// Returns the faults of the next trial.
    pub fn plan_next_run(&mut self) -> Vec<Injection> {
        self.planned_runs += 1;
        if self.planned_runs.is_multiple_of(COMBINED_RUN_INTERVAL) {
            return self.plan_combined_run();
        }

        let index = self.pick_candidate();
        let candidate = &mut self.candidates[index];
        let attempt = candidate.tries;
        candidate.tries += 1;
        self.sites[candidate.site_index].tries += 1;
        *self.tries_by_fault.entry(candidate.fault.name).or_default() += 1;
        vec![self.build_injection(index, attempt)]
    }

    /// Picks several faults at random. One may hide another, so none of them counts as tried.
    fn plan_combined_run(&mut self) -> Vec<Injection> {
        let candidate_count = self.candidates.len() as u32;
        let mut picks = Vec::new();
        for _ in 0..FAULTS_PER_COMBINED_RUN {
            let index = self.rng.random_range(0..candidate_count) as usize;
            let attempt: u32 = self.rng.random();
            picks.push((index, attempt));
        }
        picks
            .into_iter()
            .map(|(index, attempt)| self.build_injection(index, attempt))
            .collect()
    }

    /// Returns the index of the candidate that has had the fewest rounds of tries. Ties go to the
    /// one whose fault and site have been tried least often, and then to chance.
    fn pick_candidate(&mut self) -> usize {
        let ranks = self
            .candidates
            .iter()
            .enumerate()
            .map(|(index, candidate)| {
                let tries_per_round = match &candidate.fields {
                    Some(fields) => fields.len().min(MAX_TRIES_PER_ROUND) as u32,
                    None => 1,
                };
                let round = candidate.tries / tries_per_round;
                let fault_tries = self.tries_by_fault.get(candidate.fault.name).unwrap_or(&0);
                let site_tries = self.sites[candidate.site_index].tries;
                let tie_breaker: u32 = self.rng.random();
                (round, fault_tries + site_tries, tie_breaker, index)
            });
        ranks.min().map_or(0, |(.., index)| index)
    }

    /// Builds the rule for a candidate. `attempt` goes through the candidate's fields in turn.
    /// Attempt 0 strikes the site's first request, and any other strikes a random one.
    fn build_injection(&mut self, candidate_index: usize, attempt: u32) -> Injection {
        let candidate = &self.candidates[candidate_index];
        let site = &self.sites[candidate.site_index];
        let fault = candidate.fault;

        let field = candidate
            .fields
            .as_ref()
            .map(|fields| fields[attempt as usize % fields.len()].as_str());
        let nth = if attempt == 0 {
            site.nths.first()
        } else {
            site.nths.choose(&mut self.rng)
        };
        let times = if fault.needs_repeats {
            FAULT_REPEATS
        } else {
            1
        };

        let rule = Rule {
            name: None,
            when: When {
                nth: nth.copied(),
                ..site.when.clone()
            },
            times: Some(times),
            then: fault.actions(field, &mut self.rng),
        };
        Injection { fault, rule }
    }
}
