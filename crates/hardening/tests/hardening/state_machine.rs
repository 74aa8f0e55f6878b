//! Sends valid and mutated requests of every type to a whole server, from several clients in turn.
//! The sequences are random, under a fixed seed.

use std::cell::RefCell;

use beamng_mock::NoticeKind;
use hardening::{ScriptLine, USER_FILES};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use tcom_protocol::messages::{MessageType, Port, ReplyKind};
use tcom_protocol::{Request, Table, Value, error_text, ports, table};

use crate::corpus::seed_scripts;
use crate::session::{CLIENT_VERSIONS, Response, Session};

/// The only request that may close its connection without ending the game.
const CLOSING_REQUEST: &str = "QueueLuaCommandVE";

/// A change that makes a valid request wrong.
#[derive(Debug, Clone)]
enum Mutation {
    /// Replaces one of the request's values, at any depth. `Value::Nil` leaves the value out.
    ReplaceValue(Index, Value),
    /// Sends a vehicle's request to the game engine, or the other way round.
    WrongPort,
}

/// One step of a test case: a client sends a request.
#[derive(Debug, Clone)]
struct Action {
    client: usize,
    line: ScriptLine,
}

/// The server's response and state after one action.
#[derive(Debug)]
struct Observation {
    /// The response with its ports set to 0, or `None` if the request's vehicle does not exist.
    response: Option<Response>,
    /// The body of `GET /state`.
    state: Table,
}

impl Observation {
    /// Returns a text to compare, since a roads sensor's NaN does not equal itself as a number.
    fn to_text(&self) -> String {
        format!("{:?}\n{:?}", self.response, self.state)
    }
}

/// Returns the values that a mutation may put into a request.
fn edge_case_values() -> Vec<Value> {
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
    let containers = [
        table! {}.into(),
        table! { 1 => 1 }.into(),
        [0; 3].into(),
        [0; 4].into(),
        Value::Binary(vec![0xff]),
    ];
    // Nil is listed twice, so that a missing field is tried more often.
    let others = [Value::Nil, Value::Nil, true.into(), false.into()];
    numbers
        .into_iter()
        .map(Value::from)
        .chain(texts)
        .chain(containers)
        .chain(others)
        .collect()
}

/// Counts `value` and all values inside it.
fn count_values(value: &Value) -> usize {
    let mut count = 1;
    for item in value.as_list().unwrap_or_default() {
        count += count_values(item);
    }
    for (_, item) in value.entries() {
        count += count_values(item);
    }
    count
}

/// Returns a copy of `value` in which `new` replaces the value at position `target`, counted depth
/// first. `visited` is the number of values that precede `value`, and is advanced.
fn replace_value(value: &Value, target: usize, visited: &mut usize, new: &Value) -> Value {
    let position = *visited;
    *visited += 1;
    if position == target {
        return new.clone();
    }
    match value {
        Value::List(items) => items
            .iter()
            .map(|item| replace_value(item, target, visited, new))
            .collect(),
        Value::Table(table) => table
            .entries()
            .iter()
            .map(|(key, item)| (key.clone(), replace_value(item, target, visited, new)))
            .collect::<Table>()
            .into(),
        other => other.clone(),
    }
}

fn mutate(mut line: ScriptLine, mutation: Option<Mutation>) -> ScriptLine {
    match mutation {
        None => {}
        Some(Mutation::WrongPort) => {
            line.vehicle = match line.vehicle {
                Some(_) => None,
                None => Some("ego".to_owned()),
            };
        }
        Some(Mutation::ReplaceValue(index, new)) => {
            let whole = Value::Table(line.request.table().clone());
            // Position 0 is the request itself, which has to stay a table.
            let target = 1 + index.index(count_values(&whole) - 1);
            let mutated = replace_value(&whole, target, &mut 0, &new);
            line.request = Request::new(mutated.as_table().unwrap().clone());
        }
    }
    line
}

/// Returns a script with a bare request of each type that the mock refuses.
fn refused_requests_script() -> Vec<ScriptLine> {
    MessageType::all()
        .map(MessageType::declaration)
        .filter(|entry| entry.is_refused())
        .map(|entry| ScriptLine {
            vehicle: None,
            request: Request::new(table! { "type" => entry.name }),
        })
        .collect()
}

/// Generates the actions of one test case by interleaving a few scripts, and mutating some lines.
/// Each script keeps its own order, so that a sensor is open by the time that it is polled.
fn actions() -> impl Strategy<Value = Vec<Action>> {
    let mut scripts = seed_scripts();
    scripts.push(refused_requests_script());

    let replace = (any::<Index>(), select(edge_case_values()))
        .prop_map(|(index, new)| Some(Mutation::ReplaceValue(index, new)));
    let mutation = prop_oneof![
        12 => Just(None),
        6 => replace,
        1 => Just(Some(Mutation::WrongPort)),
    ];
    // A turn picks one of the chosen scripts, the client that sends its next line, and a mutation.
    let turn = (any::<Index>(), 0..CLIENT_VERSIONS.len(), mutation);
    let turns = prop::collection::vec(turn, 40..120);
    let chosen_scripts = prop::collection::vec(any::<Index>(), 1..5);

    (chosen_scripts, turns).prop_map(move |(chosen_scripts, turns)| {
        let mut cursors: Vec<_> = chosen_scripts
            .iter()
            .map(|index| index.get(&scripts).iter().cycle())
            .collect();
        let mut actions = Vec::new();
        for (script, client, mutation) in turns {
            let line = script.get_mut(&mut cursors).next().unwrap().clone();
            actions.push(Action {
                client,
                line: mutate(line, mutation),
            });
        }
        actions
    })
}

fn plays_capture(action: &Action) -> bool {
    let chunk = action.line.request["chunk"].as_text();
    chunk.is_some_and(|chunk| chunk.contains("playCapture"))
}

/// Whether the last of `actions` may end the game: a `Quit`, or a `Step` while a capture that may
/// hold an earlier `Quit` is being played.
fn may_quit(actions: &[Action]) -> bool {
    let is_quit = |action: &Action| action.line.request.kind() == Some("Quit");
    let Some((last, earlier)) = actions.split_last() else {
        return false;
    };
    let may_play_quit = earlier.iter().any(is_quit) && earlier.iter().any(plays_capture);
    is_quit(last) || (last.line.request.kind() == Some("Step") && may_play_quit)
}

/// Checks that a request has got either one error, or the replies that are declared for it.
fn check_against_declaration(line: &ScriptLine, response: &Response) {
    let request = &line.request;
    let replies = &response.replies[..];
    let may_hold_nan = hardening::may_reply_with_nan(request);
    assert!(
        replies
            .iter()
            .all(|reply| (may_hold_nan || reply.is_finite()) && reply["_id"] == request["_id"]),
        "{response:?}"
    );
    if let [only] = replies
        && error_text(only).is_some()
        && only["type"] == Value::Nil
    {
        return;
    }

    let port = match line.vehicle {
        Some(_) => Port::Vehicle,
        None => Port::Ge,
    };
    let entry = request
        .declaration()
        .filter(|entry| !entry.is_refused() && [port, Port::Both].contains(&entry.port))
        .unwrap_or_else(|| panic!("{request:?} is not to be served, and got {response:?}"));

    // The game answers a Lua chunk that does not compile with nothing but its `_id`.
    let bare_reply = table! { "_id" => request["_id"].clone() };
    if entry.name.starts_with("QueueLua") && *replies == [bare_reply] {
        return;
    }

    let actual_types: Vec<_> = replies
        .iter()
        .map(|reply| reply["type"].as_text())
        .collect();
    let expected_types: Vec<_> = entry
        .reply_kinds(&response.dialect)
        .map(|kind| match kind {
            ReplyKind::Typed(name) => Some(name),
            _ => None,
        })
        .collect();
    assert_eq!(actual_types, expected_types, "{request:?}");
}

/// Carries out `actions`, and returns what could be seen after each. Checks that the replies fit
/// the declarations, that time never runs backwards, and that no handler panics.
fn run_actions(session: &mut Session, actions: &[Action]) -> Vec<Observation> {
    for (name, bytes) in USER_FILES {
        session.http(&format!("PUT /files/{name}"), bytes);
    }

    let mut observations = Vec::new();
    let mut previous_s = 0.0;
    for (id, action) in (0_u32..).zip(actions) {
        let mut line = action.line.clone();
        let mut fields = line.request.into_table();
        fields.set("_id", id);
        line.request = Request::new(fields);
        let may_quit = may_quit(&actions[..=id as usize]);
        let mut response = session.request(action.client, line.vehicle.as_deref(), &line.request);
        if let Some(response) = &mut response {
            // A step that the game's end cuts off gets no reply.
            let is_cut_off = response.has_closed
                && response.replies.is_empty()
                && line.request.kind() == Some("Step");
            if !is_cut_off {
                check_against_declaration(&line, response);
            }
            assert!(
                !response.has_closed || may_quit || line.request.kind() == Some(CLOSING_REQUEST),
                "{line:?} closed its socket"
            );
            // Ports differ from one server to the next.
            for reply in &mut response.replies {
                ports::replace_ports(reply, |_, _, _| Some(0.0));
            }
        }

        let state = session.http("GET /state", b"");
        let now_s = state["time"].as_number().unwrap();
        assert!(now_s >= previous_s || may_quit, "time ran back at {line:?}");
        previous_s = now_s;
        observations.push(Observation { response, state });
    }

    // A panic in a handler becomes an `internal` notice.
    let notices = session.server.notices().report_since_reset().counts;
    assert!(
        notices
            .iter()
            .all(|(notice, _)| notice.kind != NoticeKind::Internal),
        "{notices:?}"
    );
    observations
}

/// Returns the test's configuration. Proptest's usual variables override the case count and the
/// seed.
fn proptest_config() -> ProptestConfig {
    let mut config = ProptestConfig {
        max_shrink_time: 5_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 120;
    }
    if std::env::var_os("PROPTEST_RNG_SEED").is_none() {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

#[test]
fn every_request_is_answered_as_declared_and_a_reset_equals_a_fresh_start() {
    // Each case runs on a fresh server, and on this one, which has served all earlier cases.
    let reused = RefCell::new(Session::start());
    let result = TestRunner::new(proptest_config()).run(&actions(), |actions| {
        let after_start = run_actions(&mut Session::start(), &actions);

        let reused = &mut *reused.borrow_mut();
        reused.http("POST /reset", b"");
        let after_reset = run_actions(reused, &actions);

        for ((actual, expected), action) in after_reset.into_iter().zip(after_start).zip(&actions) {
            prop_assert_eq!(actual.to_text(), expected.to_text(), "at {:?}", action);
        }
        Ok(())
    });
    if let Err(failure) = result {
        panic!("{failure}");
    }
}
