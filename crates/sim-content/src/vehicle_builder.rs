//! Matches a vehicle that has been asked for to the models and configurations of the data files.

use std::sync::Arc;

use backend_api::{Notice, NoticeKind};
use sim_core::VehicleSpec;
use sim_core::vehicle::VehicleIdentity;
use tcom_protocol::{Dialect, Table};

use crate::data_files::{Content, VehicleModel};
use crate::parts;
use crate::spawn_request::{SpawnRequest, config_name};

impl SpawnRequest {
    /// Matches the request to the data files. Returns the vehicle's identity and parameters, and a
    /// notice for each way in which it differs from the vehicle that was asked for.
    pub fn build_vehicle(
        &self,
        content: &Content,
    ) -> (VehicleIdentity, Arc<VehicleSpec>, Vec<Notice>) {
        let model = content.model_or_stand_in(&self.model);
        let wanted_config = match self.config.as_deref().map(str::trim) {
            None | Some("") => model.default_config.as_str(),
            Some(config) => config_name(config),
        };
        let identity = VehicleIdentity {
            name: self.name.clone(),
            model: self.model.clone(),
            config: wanted_config.to_owned(),
            parts: self.parts.clone(),
            tuning: self.tuning.clone(),
            shows_parts: false,
            license: self.license.clone(),
            paint: self.paint,
        };

        let used_config = closest_config(model, wanted_config);
        let mut notices = Vec::new();
        if content.model(&self.model).is_none() {
            let message = content.missing_model_message(&self.model);
            notices.push(Notice::new(NoticeKind::Model, message));
        } else if !self.is_config_resolved && !used_config.eq_ignore_ascii_case(wanted_config) {
            let message = format!("configuration '{wanted_config}' is in no data file");
            notices.push(Notice::new(NoticeKind::Config, message));
        }

        let assembly = parts::assemble(model, &model.configs[used_config], &identity);
        for warning in assembly.warnings {
            let message = format!("stored, to no effect: {warning}");
            notices.push(Notice::new(NoticeKind::Config, message));
        }
        if let Some(part) = assembly.estimated_gearbox {
            let message = format!(
                "the ratios of '{part}' are estimated, since no configuration of {} has such a \
                 gearbox",
                model.key
            );
            notices.push(Notice::new(NoticeKind::Config, message));
        }
        (identity, assembly.spec, notices)
    }
}

/// Returns a vehicle's part configuration in the form that a client of `dialect` expects.
pub fn describe_config(identity: &VehicleIdentity, content: &Content, dialect: &Dialect) -> Table {
    let model = content.model_or_stand_in(&identity.model);
    let base = &model.configs[closest_config(model, &identity.config)];
    parts::describe(model, base, identity, dialect)
}

/// Returns the name of the model's configuration that serves `wanted`: the one of that name, or
/// else one with the same kind of gearbox, or else the default.
fn closest_config<'a>(model: &'a VehicleModel, wanted: &str) -> &'a String {
    let mut names = model.configs.keys();
    if let Some(exact) = names.find(|name| name.eq_ignore_ascii_case(wanted)) {
        return exact;
    }
    // Names end in the kind of gearbox, such as `_M` or `_A`, which decides what `gear` means.
    let Some(suffix_start) = wanted.rfind('_') else {
        return &model.default_config;
    };
    model
        .config_names_default_first()
        .find(|name| name.ends_with(&wanted[suffix_start..]))
        .unwrap_or(&model.default_config)
}
