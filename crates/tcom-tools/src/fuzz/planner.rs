//! Chooses the faults of each run: first the exchanges, the kinds of fault and the fields that were
//! tried least.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use rand::seq::IndexedRandom;
use tcom_protocol::Table;
use tcom_rules::faults::Fault;
use tcom_rules::{Dice, Journal, Port, PortKind, Rule, Types, When};

/// Every run of this number has several faults, since some bugs need two.
const COMBINE_EVERY: u64 = 5;
/// The requests of one type may have replies of many shapes.
const MAX_SHAPES: usize = 8;
/// What is legal is done to this many requests in a row, since one alone seldom shows.
const LEGAL_SPAN: u64 = 5;

/// A fault, and the rule that makes it.
#[derive(Debug, Clone)]
pub struct Injection {
    pub fault: Fault,
    pub rule: Rule,
}

/// The requests of one type on one port, whose replies have one shape.
struct Site {
    when: When,
    /// Which of that type and port they are.
    nths: Vec<u64>,
    reply: Option<Table>,
    has_id: bool,
    tries: u32,
}

struct Candidate {
    site: usize,
    fault: Fault,
    /// The shallowest first; `None` for a fault of the whole reply.
    fields: Option<Vec<String>>,
    tries: u32,
}

pub struct Planner {
    dice: Dice,
    sites: Vec<Site>,
    candidates: Vec<Candidate>,
    tries: BTreeMap<Fault, u32>,
    runs: u64,
}

fn sites(journal: &Journal) -> Vec<Site> {
    let mut by_type = BTreeMap::<_, (u64, Vec<(Option<Vec<String>>, Site)>)>::new();
    // The name of an only vehicle tells nothing, and may be new in each run.
    let has_several = journal
        .entries()
        .filter_map(|entry| entry.vehicle.as_ref())
        .collect::<BTreeSet<_>>()
        .len()
        > 1;
    for entry in journal.entries() {
        let (request, reply) = (entry.request(), entry.reply());
        let Some(kind) = request["type"].as_text() else {
            continue;
        };
        let (count, sites) = by_type
            .entry((kind.to_owned(), entry.vehicle.clone()))
            .or_default();
        *count += 1;
        let shape = reply.as_ref().and_then(|reply| Fault::Remove.fields(reply));
        if let Some((_, site)) = sites.iter_mut().find(|(known, _)| *known == shape) {
            site.nths.push(*count);
        } else if sites.len() < MAX_SHAPES {
            let vehicle = entry
                .vehicle
                .as_deref()
                .map(str::to_owned)
                .filter(|_| has_several);
            let port = Some(Port::Kind(if entry.vehicle.is_some() {
                PortKind::Vehicle
            } else {
                PortKind::Ge
            }));
            let when = When {
                kind: Some(Types::One(kind.to_owned())),
                port,
                vehicle,
                ..When::default()
            };
            sites.push((
                shape,
                Site {
                    when,
                    nths: vec![*count],
                    reply,
                    has_id: request.get("_id").is_some(),
                    tries: 0,
                },
            ));
        }
    }
    by_type
        .into_values()
        .flat_map(|(_, sites)| sites)
        .map(|(_, site)| site)
        .collect()
}

impl Planner {
    /// `None` if the journal has no exchange that a fault fits.
    pub fn new(journal: &Journal, seed: u64, is_legal: bool) -> Option<Self> {
        let (sites, mut candidates) = (sites(journal), Vec::new());
        for (index, site) in sites.iter().enumerate() {
            for fault in Fault::all().filter(|fault| fault.is_legal() || !is_legal) {
                let fields = site.reply.as_ref().and_then(|reply| fault.fields(reply));
                let fits = match fault {
                    Fault::Close
                    | Fault::Reset
                    | Fault::Exit
                    | Fault::Error
                    | Fault::ValueError => true,
                    Fault::Id(_) | Fault::Reorder => site.has_id && site.reply.is_some(),
                    _ => {
                        site.reply.is_some()
                            && fields.as_ref().is_none_or(|fields| !fields.is_empty())
                    }
                };
                candidates.extend(fits.then_some(Candidate {
                    site: index,
                    fault,
                    fields,
                    tries: 0,
                }));
            }
        }
        let dice = tcom_rules::roll(seed, 0, 0);
        (!candidates.is_empty()).then(|| Self {
            dice,
            sites,
            candidates,
            tries: BTreeMap::new(),
            runs: 0,
        })
    }

    pub fn next(&mut self) -> Vec<Injection> {
        self.runs += 1;
        if self.runs.is_multiple_of(COMBINE_EVERY) {
            // One may hide another, so these count as no try.
            let count = self.candidates.len() as u32;
            let picks = [(); 3].map(|()| {
                (
                    self.dice.random_range(0..count) as usize,
                    self.dice.random(),
                )
            });
            return picks.map(|(index, turn)| self.inject(index, turn)).into();
        }
        let mut rank = |(
            index,
            Candidate {
                site,
                fault,
                fields,
                tries,
            },
        ): (usize, &Candidate)| {
            // A fault with several fields has that many more first tries, up to a point.
            let round = tries
                / fields
                    .as_ref()
                    .map_or(1, |fields| fields.len().min(8) as u32);
            let wear = self.tries.get(fault).unwrap_or(&0) + self.sites[*site].tries;
            (round, wear, self.dice.random::<u32>(), index)
        };
        let (.., index) = self
            .candidates
            .iter()
            .enumerate()
            .map(&mut rank)
            .min()
            .unwrap_or_default();
        let Candidate {
            site, fault, tries, ..
        } = &mut self.candidates[index];
        let turn = std::mem::replace(tries, *tries + 1);
        self.sites[*site].tries += 1;
        *self.tries.entry(*fault).or_default() += 1;
        vec![self.inject(index, turn)]
    }

    fn inject(&mut self, index: usize, turn: u32) -> Injection {
        let Candidate {
            site,
            fault,
            fields,
            ..
        } = &self.candidates[index];
        let field = fields
            .as_ref()
            .map(|fields| fields[turn as usize % fields.len()].as_str());
        let Site { when, nths, .. } = &self.sites[*site];
        let nth = if turn == 0 {
            nths.first()
        } else {
            nths.choose(&mut self.dice)
        }
        .copied();
        let times = Some(if fault.is_legal() && *fault != Fault::Delay {
            LEGAL_SPAN
        } else {
            1
        });
        let then = fault.actions(field, &mut self.dice);
        Injection {
            fault: *fault,
            rule: Rule {
                name: None,
                when: When {
                    nth,
                    ..when.clone()
                },
                times,
                then,
            },
        }
    }
}
