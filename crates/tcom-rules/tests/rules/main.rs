//! Table tests of the rule language. Rules are written as JSON, and time is passed in.

mod actions;
mod faults;
mod journal;
mod matching;
mod priority;
mod validation;

use serde_json::{Value as Json, json};
use tcom_protocol::{Dialect, Frame, Framing, Request, Table, msgpack, table};
use tcom_rules::{AppliedPlan, Event, MatchInput, Plan, Rule, RuleSet, read_json};

const GAME_PORT: u16 = 25252;

fn rule(json: &Json) -> Rule {
    read_json(json.to_string().as_bytes()).unwrap()
}

/// Describes a request that comes to the game engine at time zero.
fn input(request: &Table) -> MatchInput<'_> {
    MatchInput {
        event: Event::Request,
        request,
        vehicle: None,
        port: GAME_PORT,
        wall_s: 0.0,
        world_s: 0.0,
    }
}

fn frame(message: &Table) -> Frame {
    Frame {
        framing: Framing::Binary,
        payload: msgpack::encode(message, &Dialect::default()).into(),
    }
}

fn decode(frame: &Frame) -> Json {
    tcom_rules::json::from_table(&msgpack::decode(&frame.payload).unwrap())
}

fn sample_request() -> Table {
    table! { "type" => "Pause", "_id" => 7 }
}

fn sample_reply() -> Table {
    let data = table! { "name" => "ego", "pos" => [1, 2] };
    table! { "type" => "Paused", "_id" => 7, "data" => data }
}

/// Returns one rule for each `then` of a JSON list, oldest first. Every request fires them all.
fn rules_with(thens: &Json, seed: u64) -> RuleSet {
    let thens = thens.as_array().unwrap().iter();
    let rules: Vec<_> = thens.map(|then| rule(&json!({ "then": then }))).collect();
    RuleSet::new(&rules, seed, false).unwrap()
}

/// Returns the plan that these `then`s make for the sample request.
fn plan(thens: &Json) -> Box<Plan> {
    let mut rules = rules_with(thens, 0);
    rules.evaluate(&input(&sample_request())).unwrap()
}

/// Applies these `then`s to the sample reply.
fn apply(thens: &Json) -> AppliedPlan {
    plan(thens).apply(vec![frame(&sample_reply())], &Dialect::default())
}

/// Returns the replies with which a plan answers `request` as a JSON list, or null if it does not.
fn stub(plan: &mut Plan, request: Table) -> Json {
    let Some(replies) = plan.stub_replies(&Request::new(request), &Dialect::default()) else {
        return Json::Null;
    };
    let tables = replies.iter().map(|reply| &reply.0);
    tables.map(tcom_rules::json::from_table).collect()
}
