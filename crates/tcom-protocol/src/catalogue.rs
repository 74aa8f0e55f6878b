//! Every request type, with its port, its replies and how far the simulation supports it.
//!
//! The table itself is `catalogue.txt`.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Dialect, Origin, Reply, Request, Table, error_text};

/// Where the game takes a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// On the game-engine port.
    Ge,
    /// On a vehicle's port.
    Vehicle,
    /// On either.
    Both,
}

impl Port {
    /// Whether a request for this port may come from `origin`.
    pub fn admits(self, origin: Origin) -> bool {
        self == Self::Both || (self == Self::Ge) == (origin == Origin::Ge)
    }
}

/// How far the simulation supports a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// It acts on the world, or reads it.
    Modelled,
    /// What it sets can be read back.
    Stored,
    /// It has no effect that the game's protocol shows either.
    Acknowledged,
    /// It gets the game's "not handled" error.
    Refused,
}

/// The reply to a request that succeeds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyKind {
    /// There is none.
    Silent,
    /// It has no `type`.
    Untyped,
    /// It has this `type`.
    Typed(&'static str),
}

/// One row of the catalogue.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    /// The request's `type`.
    pub request: &'static str,
    /// The field whose presence selects this row, for types that have two.
    pub when_set: Option<&'static str>,
    /// Where the game takes it.
    pub port: Port,
    /// How far the simulation supports it.
    pub support: Support,
    /// Its reply.
    pub reply: ReplyKind,
    /// The further ack of dialects with [`Dialect::second_acks`].
    pub second_ack: Option<&'static str>,
    /// Why it is only acknowledged, or refused.
    pub reason: Option<&'static str>,
    /// The heading under which it stands.
    pub family: &'static str,
}

impl Entry {
    /// The `type` of each reply that a client of that dialect waits for, in order.
    pub fn reply_kinds(&self, dialect: &Dialect) -> impl Iterator<Item = ReplyKind> + use<> {
        // Games up to 0.33 send no ack here. A surplus one is harmless unless replies are paired by
        // order.
        let unawaited = dialect.pairs_by_order && self.may_go_unanswered();
        let first = Some(self.reply).filter(|reply| *reply != ReplyKind::Silent && !unawaited);
        first.into_iter().chain(
            self.second_ack
                .filter(|_| dialect.second_acks)
                .map(ReplyKind::Typed),
        )
    }

    /// The replies that carry `results` to a client of that dialect.
    pub fn replies(&self, mut results: Table, dialect: &Dialect) -> Vec<Reply> {
        let reply = |kind| match (kind, std::mem::take(&mut results)) {
            (ReplyKind::Typed(kind), results) => Reply::new(kind, results),
            (_, results) => Reply(results),
        };
        self.reply_kinds(dialect).map(reply).collect()
    }

    /// Whether some releases of the game send no reply to it.
    pub fn may_go_unanswered(&self) -> bool {
        self.request == "SetLicensePlate"
    }

    /// Whether `reply` can be the first answer to this request. An error can answer any.
    pub fn is_answered_by(&self, reply: &Table) -> bool {
        match (self.reply, reply["type"].as_text()) {
            (ReplyKind::Typed(expected), Some(kind)) => expected == kind,
            (ReplyKind::Untyped, None) => true,
            (_, kind) => kind.is_none() && error_text(reply).is_some(),
        }
    }

    fn parse(line: &'static str, family: &'static str) -> Option<Self> {
        let (line, reason) = line
            .split_once("# ")
            .map_or((line, None), |(line, reason)| (line, Some(reason)));
        let mut columns = line.split_whitespace();
        let name = columns.next()?;
        let (request, when_set) = name
            .split_once('?')
            .map_or((name, None), |(request, field)| (request, Some(field)));
        let port = match columns.next()? {
            "ge" => Port::Ge,
            "vehicle" => Port::Vehicle,
            "both" => Port::Both,
            _ => return None,
        };
        let support = match columns.next()? {
            "modelled" => Support::Modelled,
            "stored" => Support::Stored,
            "acknowledged" => Support::Acknowledged,
            "refused" => Support::Refused,
            _ => return None,
        };
        let reply = match columns.next()? {
            "-" => ReplyKind::Silent,
            "untyped" => ReplyKind::Untyped,
            kind => ReplyKind::Typed(kind),
        };
        Some(Self {
            request,
            when_set,
            port,
            support,
            reply,
            second_ack: columns.next(),
            reason,
            family,
        })
    }
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let families = include_str!("catalogue.txt")
        .split("\n# ")
        .filter_map(|family| family.split_once('\n'));
    let rows =
        families.flat_map(|(family, rows)| rows.lines().map(move |line| (line, family.trim())));
    let rows = rows.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    rows.map(|(line, family)| Entry::parse(line, family).expect("every test reads this table"))
        .collect()
});

static BY_TYPE: LazyLock<FxHashMap<&str, &[Entry]>> = LazyLock::new(|| {
    ENTRIES
        .chunk_by(|one, next| one.request == next.request)
        .map(|rows| (rows[0].request, rows))
        .collect()
});

/// All rows, by family.
pub fn entries() -> &'static [Entry] {
    &ENTRIES
}

/// The row for a request, if its type is known.
pub fn lookup(request: &Request) -> Option<&'static Entry> {
    let rows = BY_TYPE.get(request.kind()?)?;
    rows.iter().find(|row| {
        row.when_set
            .is_none_or(|field| request.0[field].is_truthy())
    })
}

/// Whether the client goes on without waiting for a reply to this request.
pub fn is_unawaited(request: &Request) -> bool {
    lookup(request).is_some_and(|row| row.reply == ReplyKind::Silent)
}

/// Whether a reply of that `type` is only the further ack of [`Dialect::second_acks`].
pub fn is_second_ack(kind: &str) -> bool {
    static KINDS: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| ENTRIES.iter().filter_map(|row| row.second_ack).collect());
    KINDS.contains(kind)
}

/// What a request is sent for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Its reply.
    Query,
    /// Its effect. The reply, if any, holds nothing but its `type`.
    Setter,
    /// Its effect, and something in its reply.
    Both,
}

/// What a request is sent for, as its name tells. An unknown one counts as a query.
pub fn purpose(request: &Request) -> Purpose {
    const QUERIES: &str = "Get Poll Is Find List Collect Fetch SendAdHoc Unpack Sync Echo SensorRequest GameState \
        UpdateScenario CameraWorld StartVehicleConnection WaitFor";
    const WITH_RESULTS: &str = "CreateScenario SpawnVehicle Teleport AddDebug StopRecording CreatePlatoon SplitPlatoon \
        SetTrafficSignal";
    let Some(Entry { request: kind, .. }) = lookup(request) else {
        return Purpose::Query;
    };
    let is_among = |prefixes: &str| prefixes.split(' ').any(|prefix| kind.starts_with(prefix));
    match kind.starts_with("QueueLua") {
        true if request.0["resp"].is_truthy() => Purpose::Query,
        _ if is_among(QUERIES) => Purpose::Query,
        _ if is_among(WITH_RESULTS) => Purpose::Both,
        _ => Purpose::Setter,
    }
}

/// The port for which a request is meant, as far as its type and fields tell.
pub fn intended_port(request: &Request) -> Port {
    if request.kind() == Some("SensorRequest") {
        // Clients name the vehicle only in what they ask of the game engine.
        let sensors = request.0["sensors"].entries();
        let names_vehicle = sensors
            .iter()
            .any(|(_, sensor)| sensor["vehicle"].is_truthy());
        return if names_vehicle {
            Port::Ge
        } else {
            Port::Vehicle
        };
    }
    lookup(request).map_or(Port::Both, |entry| entry.port)
}
