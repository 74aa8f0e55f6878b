//! The index of a recorded run: 16 bytes in memory for each exchange, which itself is in the store.
//!
//! The exchanges that could answer the same request form a [`Group`], which is found by its
//! [`GroupKey`]. Within a group, a checksum rules out most entries before any is read.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use backend_api::Matching;
use tcom_capture::{Comparison, ExchangeHandle};
use tcom_protocol::messages::{ReplyKind, SensorRequest, StepWithAck, StepWithoutAck};
use tcom_protocol::{Request, Value};

use crate::streams::Streams;

/// The index's record of one exchange.
#[derive(Debug, Clone, Copy)]
pub(crate) struct IndexEntry {
    /// Where the store keeps the exchange. Handles compare in recorded order.
    pub handle: ExchangeHandle,
    /// The sum of the request's [`Checksum`].
    pub sum: f32,
    /// The step count in the low 30 bits, and the flags `EVER_USED` and `USED` above them.
    packed: u32,
}

impl IndexEntry {
    const USED: u32 = 1 << 31;
    const EVER_USED: u32 = 1 << 30;
    const MAX_STEPS: u32 = Self::EVER_USED - 1;

    /// Creates an unused entry for an exchange that was recorded after `steps` stepped frames.
    pub fn new(handle: ExchangeHandle, checksum: Checksum, steps: u64) -> Self {
        Self {
            handle,
            sum: checksum.sum as f32,
            packed: steps.min(Self::MAX_STEPS.into()) as u32,
        }
    }

    /// The number of frames that were stepped before the exchange in its run.
    pub fn steps(self) -> u64 {
        (self.packed & Self::MAX_STEPS).into()
    }

    /// Whether the exchange has been used since its run last began.
    pub fn is_used(self) -> bool {
        self.packed & Self::USED != 0
    }

    /// Whether the exchange has been used in any pass through its run.
    pub fn was_ever_used(self) -> bool {
        self.packed & Self::EVER_USED != 0
    }

    pub fn mark_used(&mut self) {
        self.packed |= Self::USED | Self::EVER_USED;
    }
}

/// A request's values condensed into one number, as in a [`tcom_capture::Fingerprint`].
///
/// The default, zero, stands for a request whose values are unknown or do not count.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Checksum {
    pub sum: f64,
    /// How far the sum of an equal request can be from `sum`.
    slack: f64,
}

impl Checksum {
    /// Whether the request of `entry` can be equal to the request with this checksum.
    pub fn may_match(self, entry: IndexEntry) -> bool {
        self.distance_to(entry) <= self.slack
    }

    /// The difference between the two sums, which is small for similar requests.
    pub fn distance_to(self, entry: IndexEntry) -> f64 {
        (f64::from(entry.sum) - self.sum).abs()
    }
}

/// Identifies a [`Group`] within its run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GroupKey {
    /// The vehicle whose port the exchanges are on, or `None` for the game engine.
    pub vehicle: Option<Arc<str>>,
    /// A hash of the message type. Zero under `--match sequence`.
    kind_hash: u64,
    /// A hash of the request's keys, flags and types. The lane under `--match sequence`.
    variant: u64,
}

impl GroupKey {
    fn new(vehicle: Option<&Arc<str>>, kind_hash: u64, variant: u64) -> Self {
        Self {
            vehicle: vehicle.cloned(),
            kind_hash,
            variant,
        }
    }

    /// The key under `--match sequence`. A lane holds the connections to one port that follow each
    /// other without overlapping.
    pub fn of_lane(vehicle: Option<&Arc<str>>, lane: usize) -> Self {
        Self::new(vehicle, 0, lane as u64)
    }

    /// The key and the checksum of a request under `--match request` or `--match time`.
    pub fn of_request(
        comparison: &Comparison,
        matching: Matching,
        vehicle: Option<&Arc<str>>,
        request: &Request,
    ) -> (Self, Checksum) {
        let kind = request.kind().unwrap_or_default();
        // Under `--match time`, steps may be split or joined, so their fields do not count.
        if matching == Matching::Time && is_step(request) {
            return (Self::new(vehicle, hash(kind), 0), Checksum::default());
        }
        let fingerprint = comparison.fingerprint(request.table());
        let checksum = Checksum {
            sum: fingerprint.sum,
            slack: fingerprint.sum_tolerance,
        };
        (Self::new(vehicle, hash(kind), fingerprint.shape), checksum)
    }

    /// The key of a reply of type `kind` in a recording without requests. For a sensor poll,
    /// `sensors` is a table keyed by the sensors' names.
    pub fn of_reply(vehicle: Option<&Arc<str>>, kind: &str, sensors: &Value) -> Self {
        let poll_reply = SensorRequest::TYPE.declaration().reply;
        let variant = if matches!(poll_reply, ReplyKind::Typed(name) if name == kind) {
            hash(sensor_names(sensors))
        } else {
            0
        };
        Self::new(vehicle, hash(kind), variant)
    }

    /// The range of all keys with this key's port and message type.
    pub fn all_variants(&self) -> RangeInclusive<Self> {
        let with_variant = |variant| Self::new(self.vehicle.as_ref(), self.kind_hash, variant);
        with_variant(0)..=with_variant(u64::MAX)
    }
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Whether `request` is a `Step`, with or without an ack.
pub(crate) fn is_step(request: &Request) -> bool {
    request.is(StepWithAck::TYPE) || request.is(StepWithoutAck::TYPE)
}

/// Returns the keys of a table of sensors, sorted.
pub(crate) fn sensor_names(sensors: &Value) -> Vec<&str> {
    let mut names: Vec<_> = sensors
        .entries()
        .iter()
        .filter_map(|(name, _)| name.as_text())
        .collect();
    names.sort_unstable();
    names
}

/// The exchanges that are searched together for a request.
#[derive(Debug, Default)]
pub(crate) struct Group {
    /// The exchanges, in recorded order.
    pub entries: Vec<IndexEntry>,
    /// Whether the requests are setters other than `Step`. Never set under `--match sequence`.
    pub holds_setters: bool,
    /// The index of the first entry that is still to come.
    pub next: usize,
    /// Under `--match sequence`: whether the client may skip the next entry. That is so after a
    /// miss by a request of that entry's type, which may have been meant for it.
    pub may_skip: bool,
    /// Under `--match sequence`: the live socket that last took an entry.
    pub socket: Option<u64>,
}

impl Group {
    /// Returns the indices in `range` of the entries that are still unused.
    pub fn unused_in(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        (range.start.max(self.next)..range.end).filter(|index| !self.entries[*index].is_used())
    }
}

/// The part of a recording between two `Quit`s.
#[derive(Debug, Default)]
pub(crate) struct Run {
    /// Whether the capture holds requests. A response capture of the game holds only replies.
    pub has_requests: bool,
    /// Whether the run comes from the game's own capture format, which leaves some data out.
    pub is_game_format: bool,
    pub streams: Streams,
    pub groups: BTreeMap<GroupKey, Group>,
    /// Under `--match time`: the setters that move, add or remove vehicles. A vehicle poll before
    /// one of these differs from a poll after it, even at the same step.
    pub vehicle_changes: Vec<IndexEntry>,
    /// Under `--match time`: the setters that may change the reply to any other query at the same
    /// step.
    pub world_changes: Vec<IndexEntry>,
    /// How often a client said `Hello` to the game engine.
    pub hello_count: usize,
    /// The vehicles on whose ports something was recorded.
    pub vehicles: BTreeSet<Arc<str>>,
}

impl Run {
    /// Makes all entries unused again, so that the run can be replayed from its start.
    pub fn rewind(&mut self) {
        for group in self.groups.values_mut() {
            for entry in &mut group.entries {
                entry.packed &= !IndexEntry::USED;
            }
            group.next = 0;
            group.may_skip = false;
            group.socket = None;
        }
    }
}
