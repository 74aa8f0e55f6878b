//! Good and spoilt requests of every type, from several clients in turn, under a fixed seed.

use std::cell::RefCell;

use beamng_mock::NoticeKind;
use hardening::{Line, NAMED_FILES};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use tcom_protocol::catalogue::{self, ReplyKind, Support};
use tcom_protocol::{Origin, Request, Table, Value, VehicleKey, error_text, ports, table};

use crate::corpus::scripts;
use crate::session::{Answer, Session, VERSIONS};

/// The only requests after which the time may be earlier.
const NEW_WORLDS: [&str; 1] = ["Quit"];
/// These may close the socket on which they came.
const CLOSING: [&str; 2] = ["Quit", "QueueLuaCommandVE"];

#[derive(Debug, Clone)]
enum Slip {
    /// One of its values, at any depth, is replaced. Nil leaves it out.
    Value(Index, Value),
    OtherPort,
}

#[derive(Debug, Clone)]
struct Move {
    client: usize,
    line: Line,
}

fn odd_values() -> Vec<Value> {
    let numbers = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::MAX,
        1e15,
        -9e6,
        5e-324,
        -1.0,
        0.0,
        0.5,
        2.0,
        99.0,
    ];
    let texts = ["", "../x", "ego", "other", "it", "\u{1b}[2J\n"].map(Value::from);
    let shapes = [
        table! {}.into(),
        table! { 1 => 1 }.into(),
        [0; 3].into(),
        [0; 4].into(),
        Value::Binary(vec![0xff]),
    ];
    let flags = [Value::Nil, Value::Nil, true.into(), false.into()];
    numbers
        .into_iter()
        .map(Value::from)
        .chain(texts)
        .chain(shapes)
        .chain(flags)
        .collect()
}

/// How many values it holds, itself among them.
fn count(value: &Value) -> usize {
    let inner = value
        .as_list()
        .unwrap_or_default()
        .iter()
        .chain(value.entries().iter().map(|(_, inner)| inner));
    1 + inner.map(count).sum::<usize>()
}

/// A copy with `new` for the value that `before` others precede, depth first.
fn replaced(value: &Value, before: &mut usize, new: &Value) -> Value {
    *before = before.wrapping_sub(1);
    match value {
        _ if *before == usize::MAX => new.clone(),
        Value::List(items) => items
            .iter()
            .map(|item| replaced(item, before, new))
            .collect(),
        Value::Table(table) => table
            .entries()
            .iter()
            .map(|(key, item)| (key.clone(), replaced(item, before, new)))
            .collect::<Table>()
            .into(),
        other => other.clone(),
    }
}

fn spoil(Line { vehicle, request }: Line, slip: Option<Slip>) -> Line {
    match slip {
        None => Line { vehicle, request },
        Some(Slip::OtherPort) => Line {
            vehicle: vehicle.is_none().then(|| "ego".to_owned()),
            request,
        },
        Some(Slip::Value(place, new)) => {
            let whole = Value::Table(request.0);
            let spoilt = replaced(&whole, &mut (1 + place.index(count(&whole) - 1)), &new);
            Line {
                vehicle,
                request: Request(spoilt.as_table().unwrap().clone()),
            }
        }
    }
}

/// A few scripts, so that sensors are open when they are polled. They are woven together, and some
/// lines are spoilt.
fn moves() -> impl Strategy<Value = Vec<Move>> {
    let refused = catalogue::entries()
        .iter()
        .filter(|row| row.support == Support::Refused);
    let bare = |kind| Line {
        vehicle: None,
        request: Request(table! { "type" => kind }),
    };
    let all: Vec<Vec<_>> = scripts()
        .into_iter()
        .chain([refused.map(|row| bare(row.request)).collect()])
        .collect();
    let slip = prop_oneof![
        12 => Just(None),
        6 => (any::<Index>(), select(odd_values())).prop_map(|(place, new)| Some(Slip::Value(place, new))),
        1 => Just(Some(Slip::OtherPort)),
    ];
    let turns = prop::collection::vec((any::<Index>(), 0..VERSIONS.len(), slip), 40..120);
    (prop::collection::vec(any::<Index>(), 1..5), turns).prop_map(move |(chosen, turns)| {
        let mut scripts: Vec<_> = chosen
            .iter()
            .map(|index| index.get(&all).iter().cycle())
            .collect();
        let next = |(script, client, slip): (Index, _, _)| Move {
            client,
            line: spoil(script.get_mut(&mut scripts).next().unwrap().clone(), slip),
        };
        turns.into_iter().map(next).collect()
    })
}

/// One error, or else the replies of the request's row.
fn check_against_the_catalogue(Line { vehicle, request }: &Line, answer: &Answer) {
    let Answer {
        replies,
        dialect,
        has_closed,
    } = answer;
    assert!(
        replies
            .iter()
            .all(|reply| reply.is_finite() && reply["_id"] == request.0["_id"]),
        "{answer:?}"
    );
    assert!(
        !has_closed || CLOSING.contains(&request.kind().unwrap_or_default()),
        "{request:?} closed its socket"
    );
    let origin = if vehicle.is_some() {
        Origin::Vehicle(VehicleKey(0))
    } else {
        Origin::Ge
    };
    let row = catalogue::lookup(request)
        .filter(|row| row.support != Support::Refused && row.port.admits(origin));
    if matches!(&replies[..], [only] if error_text(only).is_some() && only["type"] == Value::Nil) {
        return;
    }
    let row = row.unwrap_or_else(|| panic!("{request:?} is not to be served, and got {answer:?}"));
    // The game's answer to a chunk that does not compile.
    if row.request.starts_with("QueueLua")
        && replies[..] == [table! { "_id" => request.0["_id"].clone() }]
    {
        return;
    }
    let name = |kind| {
        if let ReplyKind::Typed(name) = kind {
            Some(name)
        } else {
            None
        }
    };
    let kinds: Vec<_> = replies
        .iter()
        .map(|reply| reply["type"].as_text())
        .collect();
    assert_eq!(
        kinds,
        row.reply_kinds(dialect).map(name).collect::<Vec<_>>(),
        "{request:?}"
    );
}

/// All that the clients and the API have seen, ports aside.
fn play(session: &mut Session, moves: &[Move]) -> Vec<(Option<Answer>, Table)> {
    NAMED_FILES
        .iter()
        .for_each(|(name, bytes)| _ = session.http(&format!("PUT /files/{name}"), bytes));
    let mut last_s = 0.0;
    let mut make = |(id, Move { client, line }): (u32, &Move)| {
        let mut line = line.clone();
        line.request.0.set("_id", id);
        let mut answer = session.ask(*client, line.vehicle.as_deref(), &line.request);
        if let Some(answer) = &mut answer {
            check_against_the_catalogue(&line, answer);
            answer
                .replies
                .iter_mut()
                .for_each(|reply| _ = ports::replace_ports(reply, |_, _, _| Some(0.0)));
        }
        let state = session.http("GET /state", b"");
        let now_s = state["time"].as_number().unwrap();
        let is_new = NEW_WORLDS.contains(&line.request.kind().unwrap_or_default());
        assert!(
            now_s >= std::mem::replace(&mut last_s, now_s) || is_new,
            "time ran back at {line:?}"
        );
        (answer, state)
    };
    let seen = (0..).zip(moves).map(&mut make).collect();
    let notices = session.server.notices().report().counted;
    assert!(
        notices
            .iter()
            .all(|(notice, _)| notice.kind != NoticeKind::Internal),
        "{notices:?}"
    );
    seen
}

#[test]
fn every_request_is_answered_as_the_catalogue_says_and_a_reset_equals_a_fresh_start() {
    // The usual variables ask for more cases, or others.
    let (usual, is_set) = (ProptestConfig::default(), |name| {
        std::env::var_os(name).is_some()
    });
    let config = ProptestConfig {
        cases: if is_set("PROPTEST_CASES") {
            usual.cases
        } else {
            120
        },
        rng_seed: if is_set("PROPTEST_RNG_SEED") {
            usual.rng_seed
        } else {
            RngSeed::Fixed(1)
        },
        max_shrink_time: 5_000,
        failure_persistence: None,
        ..usual
    };
    let veteran = RefCell::new(Session::start());
    let outcome = TestRunner::new(config).run(&moves(), |moves| {
        let (fresh, veteran) = (
            play(&mut Session::start(), &moves),
            &mut *veteran.borrow_mut(),
        );
        veteran.http("POST /reset", b"");
        for ((seen, expected), made) in play(veteran, &moves).into_iter().zip(fresh).zip(&moves) {
            prop_assert_eq!(seen, expected, "at {:?}", made);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
