//! Lists, adds and deletes rules.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::IgnoredAny;
use tcom_rules::{Listed, Listing, Rule, RulesFile, read_json};

use crate::body::JsonText;
use crate::{Error, Reply, Routes, State};

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Rules";
    routes
        .add(
            "GET /rules",
            list_rules,
            "The rules, and how often each has fired",
        )
        .returns::<Listing>();
    routes
        .add("POST /rules", add_rule, "Add a rule")
        .details(
            "It also takes a whole rules file as JSON, and then adds all of its rules or none.",
        )
        .takes::<Rule>()
        .returns::<Added>();
    routes
        .add("DELETE /rules", clear_rules, "Delete all rules")
        .details("A reset brings back those of `--rules`.")
        .returns::<Listing>();
    routes
        .add("DELETE /rules/{id}", delete_rule, "Delete one rule")
        .returns::<Listing>();
}

async fn list_rules(api: State) -> Reply<Listing> {
    Ok(Json(api.parts.steering.lock().rules.listing()))
}

#[derive(Serialize, JsonSchema)]
struct Added {
    /// That of the rule; of a whole file, that of its last.
    id: Option<u64>,
    rules: Vec<Listed>,
    /// What is allowed, and may still be a slip.
    warnings: Vec<String>,
}

async fn add_rule(api: State, JsonText(text): JsonText) -> Reply<Added> {
    if text.lines().any(|line| line.starts_with("[[rules")) {
        return Err(Error::bad(
            "this is TOML; send the rules as JSON, or give the file to --rules",
        ));
    }
    let is_file = read_json::<BTreeMap<String, IgnoredAny>>(text.as_bytes())?.contains_key("rules");
    let rules = if is_file {
        RulesFile::read(&text)?.rules
    } else {
        vec![read_json::<Rule>(text.as_bytes())?]
    };
    let warnings = rules.iter().flat_map(|rule| rule.when.warnings()).collect();
    let rules = api.parts.steering.add_rules(rules)?;
    Ok(Json(Added {
        id: rules.last().map(|listed| listed.id),
        rules,
        warnings,
    }))
}

async fn clear_rules(api: State) -> Reply<Listing> {
    api.parts.steering.lock().rules.clear();
    list_rules(api).await
}

async fn delete_rule(api: State, Path(id): Path<u64>) -> Reply<Listing> {
    if !api.parts.steering.lock().rules.remove(id) {
        return Err(Error::missing(format_args!("rule {id}")));
    }
    list_rules(api).await
}
