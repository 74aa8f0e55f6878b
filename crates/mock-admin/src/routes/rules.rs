//! The routes that list, add and delete rules.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::IgnoredAny;
use tcom_rules::{Rule, RuleListing, RuleStatus, RulesFile, read_json};

use super::JsonResult;
use crate::body::JsonText;
use crate::context::ApiState;
use crate::error::ApiError;
use crate::openapi::Routes;

pub fn add_routes(routes: &mut Routes) {
    routes.tag = "Rules";
    routes
        .add(
            "GET /rules",
            list_rules,
            "The rules, and how often each has fired",
        )
        .returns::<RuleListing>();
    routes
        .add("POST /rules", add_rule, "Add a rule")
        .details(
            "It also takes a whole rules file as JSON, and then adds all of its rules or none.",
        )
        .takes::<Rule>()
        .returns::<AddedRules>();
    routes
        .add("DELETE /rules", clear_rules, "Delete all rules")
        .details("A reset brings back those of `--rules`.")
        .returns::<RuleListing>();
    routes
        .add("DELETE /rules/{id}", delete_rule, "Delete one rule")
        .returns::<RuleListing>();
}

async fn list_rules(api: ApiState) -> JsonResult<RuleListing> {
    Ok(Json(api.context.rules_handle.lock().rules.listing()))
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Added")]
struct AddedRules {
    /// The id of the added rule; for a whole file, the id of its last rule.
    id: Option<u64>,
    rules: Vec<RuleStatus>,
    /// Parts of the rules that are allowed, but may still be mistakes.
    warnings: Vec<String>,
}

async fn add_rule(api: ApiState, JsonText(text): JsonText) -> JsonResult<AddedRules> {
    if text.lines().any(|line| line.starts_with("[[rules")) {
        return Err(ApiError::bad_request(
            "this is TOML; send the rules as JSON, or give the file to --rules",
        ));
    }

    // The body is either one rule, or a rules file with a list of them.
    let is_file = read_json::<BTreeMap<String, IgnoredAny>>(text.as_bytes())?.contains_key("rules");
    let rules = if is_file {
        RulesFile::read(&text)?.rules
    } else {
        vec![read_json::<Rule>(text.as_bytes())?]
    };

    let warnings = rules.iter().flat_map(|rule| rule.when.warnings()).collect();
    let rules = api.context.rules_handle.add_rules(rules)?;
    Ok(Json(AddedRules {
        id: rules.last().map(|listed| listed.id),
        rules,
        warnings,
    }))
}

async fn clear_rules(api: ApiState) -> JsonResult<RuleListing> {
    api.context.rules_handle.lock().rules.clear();
    list_rules(api).await
}

async fn delete_rule(api: ApiState, Path(id): Path<u64>) -> JsonResult<RuleListing> {
    if !api.context.rules_handle.lock().rules.remove(id) {
        return Err(ApiError::not_found(format_args!("rule {id}")));
    }
    list_rules(api).await
}
