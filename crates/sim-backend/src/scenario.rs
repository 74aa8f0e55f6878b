//! A scenario, wherever it came from, and how a vehicle that it asks for is matched to a data file.

use std::collections::BTreeSet;
use std::sync::Arc;

use sim_core::vehicle::Identity;
use sim_core::{Placement, Pose, VehicleSpec};
use tcom_protocol::{Notice, NoticeKind, Table};

use crate::Content;
use crate::maps::Scenery;

/// The most vehicles in one world.
pub const MAX_VEHICLES: usize = 4096;

/// A scenario that is ready to be loaded.
#[derive(Debug, Clone, Default)]
pub struct Scenario {
    /// Of its info file, as clients name it.
    pub path: String,
    pub level: String,
    /// The contents of its info file.
    pub info: Table,
    /// Whether it only sets up a level, and counts as no scenario.
    pub is_freeroam: bool,
    pub vehicles: Vec<VehiclePlan>,
    pub scenery: Scenery,
    /// What programs have written into the level itself.
    pub level_items: Scenery,
    /// What loading it has to own up to.
    pub notices: Vec<Notice>,
}

impl Scenario {
    /// The name of the vehicle that the player starts in.
    pub fn player(&self) -> Option<&str> {
        let names = || self.vehicles.iter().map(|plan| plan.order.name.as_str());
        names().find(|name| self.info["vehicles"][name]["startFocus"].is_truthy()).or_else(|| names().next())
    }
}

/// A vehicle and its place.
#[derive(Debug, Clone)]
pub struct VehiclePlan {
    pub order: VehicleOrder,
    pub pose: Pose,
    pub placement: Placement,
}

/// Finds the first vehicle that cannot join those before it, and says why.
pub fn check_names(plans: &[VehiclePlan]) -> Result<(), (usize, String)> {
    let mut taken = BTreeSet::new();
    plans.iter().map(|plan| &plan.order.name).enumerate().try_for_each(|(index, name)| match taken.insert(name) {
        _ if index == MAX_VEHICLES => Err((index, format!("a world holds at most {MAX_VEHICLES} vehicles"))),
        _ if name.is_empty() => Err((index, "a vehicle has no name".to_owned())),
        false => Err((index, format!("two vehicles are named '{name}'"))),
        true => Ok(()),
    })
}

/// A vehicle as a client or a file asks for it.
#[derive(Debug, Clone)]
pub struct VehicleOrder {
    pub name: String,
    pub model: String,
    /// A configuration's name, the path of its `.pc` file, or a Lua table as text.
    pub config: Option<String>,
    pub license: Option<String>,
    pub paint: Option<[f64; 4]>,
}

impl VehicleOrder {
    /// The vehicle that serves this order, and a notice if it is not the one asked for.
    pub fn fill(&self, content: &Content) -> (Identity, Arc<VehicleSpec>, Option<Notice>) {
        let known = content.model(&self.model);
        let model = known.unwrap_or_else(|| content.stand_in_model());
        let asked = self.config.as_deref().map(str::trim).filter(|config| !config.is_empty());
        let is_table = asked.is_some_and(|config| config.starts_with('{'));
        let wanted = asked.filter(|_| !is_table).map_or(model.default_config.as_str(), config_name);

        let exact = model.configs.keys().find(|name| name.eq_ignore_ascii_case(wanted));
        // Names end in the kind of gearbox, which decides what `gear` means.
        let suffix = wanted.rfind('_').map_or("\0", |start| &wanted[start..]);
        let alike =
            || [&model.default_config].into_iter().chain(model.configs.keys()).find(|name| name.ends_with(suffix));
        let served = exact.or_else(alike).unwrap_or(&model.default_config);

        let (kind, unknown) = match (known, exact) {
            (None, _) => (NoticeKind::Model, Some(format!("model '{}' has no data file", self.model))),
            _ if is_table => (NoticeKind::Config, Some("a part configuration given as a table is ignored".to_owned())),
            (_, None) => (NoticeKind::Config, Some(format!("configuration '{wanted}' is in no data file"))),
            _ => (NoticeKind::Config, None),
        };
        let notice = unknown.map(|unknown| Notice::new(kind, format!("{unknown}; {} {served} stands in", model.key)));
        let identity = Identity {
            name: self.name.clone(),
            model: self.model.clone(),
            config: wanted.to_owned(),
            license: self.license.clone(),
            paint: self.paint,
        };
        (identity, model.configs[served].clone(), notice)
    }
}

/// `854_police_A` for `vehicles/etk800/854_police_A.pc`.
fn config_name(path: &str) -> &str {
    let file = path.rsplit(['/', '\\']).next().unwrap_or(path);
    file.strip_suffix(".pc").unwrap_or(file)
}
