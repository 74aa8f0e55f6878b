//! The right of way at junctions.
//!
//! A driver that comes up to a junction publishes a [`JunctionClaim`] in its intent, and waits at
//! the stop line until the claim is granted. Of two drivers whose ways cross, the one that has
//! waited longer goes first.

use glam::DVec2;

use super::perception::{Lead, Perception, sight_distance_m};
use crate::roads::LightColour;
use crate::vehicle::driver::planning::Plan;
use crate::vehicle::driver::{CarState, Intent, Neighbour, WorldView};

/// Junctions with less room than this between them are claimed as one, so that nobody waits inside
/// a junction.
const MIN_WAITING_ROOM_M: f64 = 14.0;
/// How far before a junction's stop line a driver aims to stop.
const STOP_MARGIN_M: f64 = 1.5;
/// The assumed greatest distance from a junction's stop line to its node. The search for junctions
/// ends this far beyond its range.
const MAX_JUNCTION_RADIUS_M: f64 = 40.0;

/// A driver's reservation of a way through a junction, or through several that follow each other
/// closely.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::vehicle::driver) struct JunctionClaim {
    /// The node ids of the claimed junctions.
    junctions: [Option<u32>; 4],
    /// The middle of the kerb lane at the first junction's stop line.
    entry: DVec2,
    /// The direction in which the driver enters.
    heading: DVec2,
    /// Whether the way stays clear of the lane of oncoming traffic.
    spares_oncoming_lane: bool,
    /// How long the driver has waited for the claim to be granted.
    waited_s: f64,
    is_granted: bool,
}

/// The next junction on a driver's way: the claim that it needs, and its extent.
struct JunctionAhead {
    claim: JunctionClaim,
    /// The distance along the way at which the junction begins.
    entry_m: f64,
    /// The distance along the way at which the junction ends.
    exit_m: f64,
}

impl JunctionAhead {
    /// Finds the first junction within `range_m` on a plan's route that the car has not yet left.
    /// The result's distances are along the path.
    fn find(plan: &Plan, own: &Neighbour, range_m: f64) -> Option<Self> {
        /// The junction that a car is crossing may lie this many nodes behind it.
        const NODES_BEHIND: usize = 4;
        // The search measures distances along the route, which reaches farther than the path.
        let nodes = &plan.route.nodes;
        let next_index = plan.next_route_index();
        let next = &nodes[next_index];
        let to_next = next.position.truncate() - own.front();
        let to_next_m = next
            .link
            .map_or(to_next.length(), |link| to_next.dot(link.heading()));
        let front_m = next.along_m - to_next_m;

        let mut found: Option<Self> = None;
        for (index, node) in nodes
            .iter()
            .enumerate()
            .skip(next_index.saturating_sub(NODES_BEHIND))
        {
            let search_end_m = match &found {
                Some(junction) => junction.exit_m + MIN_WAITING_ROOM_M,
                None => front_m + range_m,
            };
            let (Some(stop_line_m), Some(link)) = (node.stop_line_m, node.link) else {
                if node.along_m > search_end_m + MAX_JUNCTION_RADIUS_M {
                    break;
                }
                continue;
            };
            let entry_m = node.along_m - stop_line_m;
            let exit_m = node.along_m + stop_line_m;
            if entry_m > search_end_m {
                break;
            }

            let id = node.id as u32;
            if let Some(junction) = &mut found {
                // This junction follows the first so closely that it joins the claim.
                let free_slot = junction
                    .claim
                    .junctions
                    .iter_mut()
                    .find(|slot| slot.is_none());
                let Some(slot) = free_slot else { break };
                *slot = Some(id);
                junction.claim.spares_oncoming_lane = false;
                junction.exit_m = exit_m;
            } else if exit_m + own.half_length_m > front_m {
                let heading = link.heading();
                let exit_heading = plan
                    .route
                    .link_after(index)
                    .map_or(heading, |link| link.heading());
                // Going straight on or turning towards the kerb spares oncoming traffic, but a
                // U-turn does not.
                let spares_oncoming_lane = exit_heading.dot(link.towards_kerb()) > -0.3
                    && exit_heading.dot(heading) > -0.5;
                let claim = JunctionClaim {
                    junctions: [Some(id), None, None, None],
                    entry: link.kerb_lane_middle(1.0).truncate() - heading * stop_line_m,
                    heading,
                    spares_oncoming_lane,
                    waited_s: 0.0,
                    is_granted: false,
                };
                found = Some(Self {
                    claim,
                    entry_m,
                    exit_m,
                });
            }
        }

        let mut junction = found?;
        junction.entry_m = junction.entry_m - front_m + plan.progress_m();
        junction.exit_m = junction.exit_m - front_m + plan.progress_m();
        Some(junction)
    }
}

impl JunctionClaim {
    fn shares_junction(&self, other: &Self) -> bool {
        let mut ids = self.junctions.iter().flatten();
        ids.any(|id| other.junctions.contains(&Some(*id)))
    }

    /// Whether two claims cannot be granted together.
    fn conflicts_with(&self, other: &Self) -> bool {
        const SAME_ENTRY_M: f64 = 4.5;
        let alignment = self.heading.dot(other.heading);
        let is_same_entry = alignment > 0.95
            && self.entry.distance(other.entry) < SAME_ENTRY_M
            && self.heading.perp_dot(other.entry - self.entry).abs() < 1.0;
        let pass_each_other =
            alignment < -0.95 && self.spares_oncoming_lane && other.spares_oncoming_lane;
        self.shares_junction(other) && !is_same_entry && !pass_each_other
    }

    /// Whether no conflicting claim has been granted or has waited longer. On a tie, the vehicle
    /// with the lower id goes first.
    fn has_priority(&self, view: &WorldView, dt_s: f64) -> bool {
        let own_id = view.own.id;
        for index in view.claim_index.vehicles_claiming(self) {
            let other = &view.vehicles[index];
            let Some(theirs) = &other.intent.claim else {
                continue;
            };
            if other.id == own_id || !theirs.conflicts_with(self) {
                continue;
            }
            let has_waited_longer = (theirs.waited_s, own_id) > (self.waited_s + dt_s, other.id);
            if theirs.is_granted || has_waited_longer {
                return false;
            }
        }
        true
    }
}

/// Lists the vehicles that have claimed each junction in this step. The list is much smaller to
/// search than that of all vehicles.
#[derive(Default)]
pub(crate) struct ClaimIndex {
    entries: Vec<ClaimEntry>,
}

/// One junction of one vehicle's claim.
struct ClaimEntry {
    junction: u32,
    vehicle_index: u32,
}

impl ClaimIndex {
    /// Records the claim, if any, of the vehicle at `vehicle_index` in the `WorldView`'s list.
    pub fn add(&mut self, vehicle_index: usize, intent: &Intent) {
        let Some(claim) = &intent.claim else { return };
        for junction in claim.junctions.into_iter().flatten() {
            self.entries.push(ClaimEntry {
                junction,
                vehicle_index: vehicle_index as u32,
            });
        }
    }

    /// The indexes of the vehicles that have claimed any junction of `claim` in this step. An index
    /// may repeat, and its vehicle may have withdrawn its claim since.
    fn vehicles_claiming(&self, claim: &JunctionClaim) -> impl Iterator<Item = usize> {
        let junctions = claim.junctions.into_iter().flatten();
        junctions.flat_map(|junction| {
            let entries = self
                .entries
                .iter()
                .filter(move |entry| entry.junction == junction);
            entries.map(|entry| entry.vehicle_index as usize)
        })
    }
}

/// How a driver comes up to a junction.
pub(super) struct JunctionApproach<'a> {
    /// The deceleration that the driver plans with.
    pub braking_mps2: f64,
    /// Whether the driver gives way to other vehicles.
    pub yields: bool,
    pub obeys_lights: bool,
    /// The first vehicle on the driver's path.
    pub lead: Option<Lead<'a>>,
}

impl Perception {
    /// Updates the stop line and the claim for the next junction. Returns whether a traffic light
    /// holds the driver up.
    pub(super) fn update_junction(
        &mut self,
        plan: &Plan,
        car: &CarState,
        approach: JunctionApproach,
        view: &WorldView,
        dt_s: f64,
    ) -> bool {
        /// The hardest braking that a driver accepts for a light that has turned red.
        const HARD_BRAKING_MPS2: f64 = 4.0;
        /// A driver that has been stationary for this long gives up its granted claim.
        const CLAIM_TIMEOUT_S: f64 = 30.0;
        /// A driver at rest claims a junction from this distance.
        const CLAIM_DISTANCE_M: f64 = 10.0;
        let JunctionApproach {
            braking_mps2,
            yields,
            obeys_lights,
            lead,
        } = approach;
        let speed_mps = car.speed_mps;
        let stopping_distance_m = |braking_mps2: f64| speed_mps * speed_mps / (2.0 * braking_mps2);

        let previous_claim = self.claim.take();
        self.stop_line_m = None;
        let range_m = sight_distance_m(speed_mps, braking_mps2);
        let Some(junction) = JunctionAhead::find(plan, view.own, range_m) else {
            return false;
        };
        let mut claim = junction.claim;
        let previous_claim = previous_claim.filter(|previous| previous.shares_junction(&claim));
        let was_granted = previous_claim.is_some_and(|previous| previous.is_granted);
        let to_entry_m = junction.entry_m - plan.progress_m();

        let signals = &view.scene.signals;
        let mut is_held_by_light = false;
        if obeys_lights
            && to_entry_m > 0.0
            && let Some(signal) = signals.find_signal(claim.entry, claim.heading)
        {
            is_held_by_light = match signals.colour_at(signal, view.time_s) {
                None | Some(LightColour::Green) => false,
                Some(LightColour::Yellow) => {
                    to_entry_m > stopping_distance_m(braking_mps2) || !was_granted
                }
                Some(LightColour::Red) => to_entry_m > stopping_distance_m(HARD_BRAKING_MPS2),
            };
        }

        // A driver that is inside the junction, or has been granted its way, drives on.
        if !is_held_by_light && (to_entry_m <= 0.0 || was_granted) {
            // A stuck driver must not close the junction for ever. The others still see its vehicle
            // in their way.
            if self.stationary_s < CLAIM_TIMEOUT_S {
                self.claim = Some(JunctionClaim {
                    is_granted: true,
                    ..previous_claim.unwrap_or(claim)
                });
            }
            return false;
        }

        if yields || is_held_by_light {
            self.stop_line_m = Some(junction.entry_m - STOP_MARGIN_M);
        }
        if is_held_by_light {
            return true;
        }
        if to_entry_m > stopping_distance_m(braking_mps2) + speed_mps + CLAIM_DISTANCE_M {
            return false;
        }
        if let Some(Lead { vehicle, obstacle }) = lead {
            let is_lead_granted = vehicle
                .intent
                .claim
                .is_some_and(|theirs| theirs.is_granted && theirs.shares_junction(&claim));
            // A claim from behind a waiting vehicle would hold up the very vehicles that it waits
            // for.
            let is_next_in_queue = obstacle.rear_m > junction.entry_m
                || is_lead_granted
                || (!vehicle.intent.is_en_route && to_entry_m < CLAIM_DISTANCE_M);
            // The driver does not enter unless there is room for its car beyond the junction.
            let is_exit_jammed = vehicle.is_stationary()
                && vehicle.intent.is_en_route
                && obstacle.rear_m < junction.exit_m + 2.0 * view.own.half_length_m
                && !is_lead_granted;
            if !is_next_in_queue || is_exit_jammed {
                return false;
            }
        }

        claim.waited_s = previous_claim.map_or(0.0, |previous| previous.waited_s + dt_s);
        claim.is_granted = !yields || claim.has_priority(view, dt_s);
        if claim.is_granted {
            self.stop_line_m = None;
        }
        self.claim = Some(claim);
        false
    }
}
