//! The form in which older clients list scenarios.

use sim_content::Scenario;
use tcom_protocol::messages::{ScenarioListing, ScenariosReply};

use crate::handlers::scenarios::describe_scenario;

/// Answers a `GetScenarios` that names no levels. The clients that send it expect a list (BeamNGpy
/// 1.25.1, api/beamng/scenario.py).
pub fn list_all(scenarios: &[Scenario]) -> ScenariosReply {
    let list = scenarios.iter().map(describe_scenario).collect();
    ScenariosReply {
        scenarios: ScenarioListing::List(list),
    }
}
