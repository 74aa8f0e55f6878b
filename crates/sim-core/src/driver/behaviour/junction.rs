//! Who goes first at a junction. A driver claims its way through, and of two that cross, the longer
//! waiting one goes.

use glam::DVec2;

use super::lookout::{Lead, Outlook, sight_m};
use crate::driver::planning::Plan;
use crate::driver::{Car, Intent, Scene, Sighting};
use crate::roads::Light;

/// Junctions with less room than this between them are claimed as one, so that nobody waits inside
/// one.
const WAITING_ROOM_M: f64 = 14.0;
const STOP_LINE_M: f64 = 1.5;
/// A junction whose node lies farther than this beyond the search is taken to begin beyond it too.
const LARGEST_JUNCTION_M: f64 = 40.0;

/// A way through a junction, or through some that follow each other closely.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::driver) struct Claim {
    junctions: [Option<u32>; 4],
    entry: DVec2,
    heading: DVec2,
    /// Whether the way leaves oncoming traffic its lane.
    spares_oncoming: bool,
    waited_s: f64,
    is_granted: bool,
}

impl Claim {
    /// The first claim within `sight_m` on a plan's route, and how far along the line it begins and
    /// ends.
    fn first_on(plan: &Plan, own: &Sighting, sight_m: f64) -> Option<(Self, [f64; 2])> {
        /// The junction that a car is crossing may lie this many steps behind it.
        const STEPS_BEHIND: usize = 4;
        let (steps, next) = (&plan.route.steps, plan.next_step());
        let to_next = steps[next].position.truncate() - own.front();
        let front_m = steps[next].along_m
            - steps[next]
                .link
                .map_or(to_next.length(), |link| to_next.dot(link.heading()));

        let mut found: Option<(Self, [f64; 2])> = None;
        for (index, step) in steps
            .iter()
            .enumerate()
            .skip(next.saturating_sub(STEPS_BEHIND))
        {
            let last_m = found.map_or(front_m + sight_m, |(_, [_, exit_m])| {
                exit_m + WAITING_ROOM_M
            });
            if let (Some(stop_line_m), Some(link)) = (step.stop_line_m, step.link) {
                let (entry_m, exit_m) = (step.along_m - stop_line_m, step.along_m + stop_line_m);
                let junction = Some(step.node as u32);
                if entry_m > last_m {
                    break;
                } else if let Some((claim, span_m)) = &mut found {
                    let Some(slot) = claim.junctions.iter_mut().find(|slot| slot.is_none()) else {
                        break;
                    };
                    *slot = junction;
                    claim.spares_oncoming = false;
                    span_m[1] = exit_m;
                } else if exit_m + own.half_m.x > front_m {
                    let heading = link.heading();
                    let leaving = plan
                        .route
                        .link_after(index)
                        .map_or(heading, |link| link.heading());
                    let claim = Self {
                        junctions: [junction, None, None, None],
                        entry: link.kerb_lane(1.0).truncate() - heading * stop_line_m,
                        heading,
                        spares_oncoming: leaving.dot(link.towards_kerb()) > -0.3
                            && leaving.dot(heading) > -0.5,
                        waited_s: 0.0,
                        is_granted: false,
                    };
                    found = Some((claim, [entry_m, exit_m]));
                }
            } else if step.along_m > last_m + LARGEST_JUNCTION_M {
                break;
            }
        }
        found.map(|(claim, span_m)| {
            (
                claim,
                span_m.map(|along_m| along_m - front_m + plan.front_m()),
            )
        })
    }

    fn shares_junction(&self, other: &Self) -> bool {
        self.junctions
            .iter()
            .flatten()
            .any(|junction| other.junctions.contains(&Some(*junction)))
    }

    fn crosses(&self, other: &Self) -> bool {
        const SAME_ENTRY_M: f64 = 4.5;
        let alike = self.heading.dot(other.heading);
        let follows = alike > 0.95
            && self.entry.distance(other.entry) < SAME_ENTRY_M
            && self.heading.perp_dot(other.entry - self.entry).abs() < 1.0;
        self.shares_junction(other)
            && !follows
            && !(alike < -0.95 && self.spares_oncoming && other.spares_oncoming)
    }
}

/// Each junction that has been claimed in this step, with the claimant's index. It is far smaller
/// than the sightings.
#[derive(Default)]
pub(crate) struct Claimants(Vec<[u32; 2]>);

impl Claimants {
    pub fn add(&mut self, index: usize, intent: &Intent) {
        let junctions = intent
            .claim
            .iter()
            .flat_map(|claim| claim.junctions.iter().flatten());
        self.0
            .extend(junctions.map(|junction| [*junction, index as u32]));
    }

    /// At least all whose claims share a junction with that one.
    fn of(&self, claim: &Claim) -> impl Iterator<Item = usize> {
        let at = |wanted: u32| {
            self.0
                .iter()
                .filter(move |[junction, _]| *junction == wanted)
        };
        claim
            .junctions
            .into_iter()
            .flatten()
            .flat_map(at)
            .map(|[_, index]| *index as usize)
    }
}

/// How a driver comes up to a junction.
pub(super) struct Approach<'a> {
    pub braking_mps2: f64,
    /// Whether the driver minds other vehicles.
    pub yields: bool,
    pub obeys_lights: bool,
    /// The first vehicle on the line.
    pub lead: Option<(Lead, &'a Sighting)>,
}

impl Outlook {
    /// Sets the stop line and the claim. Tells whether a light holds the driver up.
    pub(super) fn mind_junction(
        &mut self,
        plan: &Plan,
        car: &Car,
        approach: Approach,
        scene: &Scene,
        dt_s: f64,
    ) -> bool {
        /// The hardest braking that a driver accepts for a light that changes.
        const HARD_BRAKING_MPS2: f64 = 4.0;
        const STUCK_S: f64 = 30.0;
        const CLAIMED_FROM_M: f64 = 10.0;
        let Approach {
            braking_mps2,
            yields,
            obeys_lights,
            lead,
        } = approach;
        let (front_m, speed_mps) = (plan.front_m(), car.speed_mps);
        let (old, own) = (self.claim.take(), scene.own);
        self.stop_line_m = None;
        let Some((mut claim, [entry_m, exit_m])) =
            Claim::first_on(plan, own, sight_m(speed_mps, braking_mps2))
        else {
            return false;
        };
        let (old, room_m) = (
            old.filter(|old| old.shares_junction(&claim)),
            entry_m - front_m,
        );
        let needs_m = |braking_mps2: f64| speed_mps * speed_mps / (2.0 * braking_mps2);
        let signals = &scene.land.signals;
        let signal = signals
            .facing(claim.entry, claim.heading)
            .filter(|_| obeys_lights);
        let is_held = signal.is_some_and(|signal| match signals.light(signal, scene.time_s) {
            Light::Green => false,
            Light::Yellow => {
                room_m > needs_m(braking_mps2) || old.is_none_or(|old| !old.is_granted)
            }
            Light::Red => room_m > needs_m(HARD_BRAKING_MPS2),
        }) && room_m > 0.0;
        if !is_held && (room_m <= 0.0 || old.is_some_and(|old| old.is_granted)) {
            // One that is stuck must not close the junction for ever. The others still see it in
            // their way.
            self.claim = Some(Claim {
                is_granted: true,
                ..old.unwrap_or(claim)
            })
            .filter(|_| self.stood_s < STUCK_S);
            return false;
        }
        self.stop_line_m = Some(entry_m - STOP_LINE_M).filter(|_| yields || is_held);
        // A claim from behind one that waits would hold up the very vehicles that it waits for.
        let is_granted = |other: &Sighting| {
            other
                .intent
                .claim
                .is_some_and(|theirs| theirs.is_granted && theirs.shares_junction(&claim))
        };
        let is_next = lead.is_none_or(|(lead, other)| {
            lead.rear_m > entry_m
                || is_granted(other)
                || (!other.intent.is_under_way && room_m < CLAIMED_FROM_M)
        });
        let is_jammed = lead.is_some_and(|(lead, other)| {
            other.stands()
                && other.intent.is_under_way
                && lead.rear_m < exit_m + 2.0 * own.half_m.x
                && !is_granted(other)
        });
        if is_held
            || !is_next
            || is_jammed
            || room_m > needs_m(braking_mps2) + speed_mps + CLAIMED_FROM_M
        {
            return is_held;
        }
        claim.waited_s = old.map_or(0.0, |old| old.waited_s + dt_s);
        let goes_first = |other: &Sighting| {
            let theirs = other
                .intent
                .claim
                .filter(|theirs| other.id != own.id && theirs.crosses(&claim));
            theirs.is_some_and(|theirs| {
                theirs.is_granted || (theirs.waited_s, own.id) > (claim.waited_s + dt_s, other.id)
            })
        };
        claim.is_granted = !yields
            || !scene
                .claimants
                .of(&claim)
                .any(|index| goes_first(&scene.others[index]));
        self.stop_line_m.take_if(|_| claim.is_granted);
        self.claim = Some(claim);
        false
    }
}
