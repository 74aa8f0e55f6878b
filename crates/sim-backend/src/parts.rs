//! Parts. A slot is a group of a vehicle's figures, and its parts are the values that the model's
//! configurations give them.

use std::collections::BTreeMap;
use std::sync::Arc;

use sim_core::vehicle::VehicleIdentity;
use sim_core::{Drive, VehicleSpec};
use tcom_protocol::{Dialect, Table, Value, table};

use crate::content::Model;

struct Kind {
    name: &'static str,
    copy: fn(&mut VehicleSpec, &VehicleSpec),
    /// What an empty slot does, if a vehicle can do without the part.
    remove: Option<fn(&mut VehicleSpec)>,
}

macro_rules! copy {
    ($($field:ident)+) => {
        |to, from| { $(to.$field.clone_from(&from.$field);)+ }
    };
}

/// The engine is last, since a vehicle without one is not driven, whatever its differential.
const KINDS: [Kind; 8] = [
    Kind {
        name: "body",
        copy: copy!(mass_kg length_m width_m height_m body wheelbase_m front_weight_share reference_behind_front_share
            reference_right_m reference_height_m drag_area_m2 steering_wheel_lock_deg road_wheel_lock_deg trailer),
        remove: None,
    },
    Kind {
        name: "tires",
        copy: copy!(tyre_radius_m grip traction_share understeer_s2_per_m),
        remove: None,
    },
    Kind {
        name: "brakes",
        copy: copy!(brake_g abs),
        remove: Some(|spec| spec.brake_g = 0.0),
    },
    Kind {
        name: "ESC",
        copy: copy!(esc),
        remove: Some(|spec| spec.esc = false),
    },
    Kind {
        name: "lightbar",
        copy: copy!(siren),
        remove: Some(|spec| spec.siren = false),
    },
    Kind {
        name: "differential",
        copy: copy!(drive final_drive),
        remove: None,
    },
    Kind {
        name: "transmission",
        copy: copy!(gearbox lever gear_ratios reverse_ratio shift_time_s),
        remove: None,
    },
    Kind {
        name: "engine",
        copy: copy!(fuel fuel_capacity torque_curve idle_rpm max_rpm max_boost_psi),
        remove: Some(|spec| spec.drive = Drive::None),
    },
];

struct Slot<'a> {
    id: String,
    kind: &'static Kind,
    /// Each with the first configuration that has it, after which it is named.
    parts: Vec<(String, &'a VehicleSpec)>,
}

impl Kind {
    fn is_alike(&self, one: &VehicleSpec, other: &VehicleSpec) -> bool {
        let mut mixed = one.clone();
        (self.copy)(&mut mixed, other);
        mixed == *one
    }

    fn is_empty_in(&self, spec: &VehicleSpec) -> bool {
        let mut stripped = spec.clone();
        self.remove.map(|remove| remove(&mut stripped)).is_some() && stripped == *spec
    }
}

fn slots(model: &Model) -> impl Iterator<Item = Slot<'_>> {
    let is_driven = model.configs.values().any(|spec| spec.drive != Drive::None);
    let slot = |kind: &'static Kind| {
        let mut slot = Slot {
            id: format!("{}_{}", model.key, kind.name),
            kind,
            parts: Vec::new(),
        };
        for config in [&model.default_config]
            .into_iter()
            .chain(model.configs.keys())
        {
            let spec = &*model.configs[config];
            if !kind.is_empty_in(spec)
                && slot
                    .parts
                    .iter()
                    .all(|(_, known)| !kind.is_alike(known, spec))
            {
                slot.parts.push((format!("{}_{config}", slot.id), spec));
            }
        }
        slot
    };
    KINDS[..if is_driven { KINDS.len() } else { 1 }]
        .iter()
        .map(slot)
        .filter(|slot| !slot.parts.is_empty())
}

/// The figures of `base` with those parts in it, and a line on whatever has no effect.
pub fn assemble(
    model: &Model,
    base: &Arc<VehicleSpec>,
    identity: &VehicleIdentity,
) -> (Arc<VehicleSpec>, Vec<String>) {
    let mut vain = Vec::new();
    let mut report = |what: &str, names: Vec<&str>| {
        vain.extend(
            (!names.is_empty())
                .then(|| format!("{} has no {what} '{}'", model.key, names.join("', '"))),
        )
    };
    report(
        "tuning variable",
        identity.tuning.keys().map(String::as_str).collect(),
    );
    if identity.parts.is_empty() {
        return (base.clone(), vain);
    }
    let (mut spec, mut unslotted, mut unknown) =
        (VehicleSpec::clone(base), identity.parts.clone(), Vec::new());
    for Slot { id, kind, parts } in slots(model) {
        let Some(wanted) = unslotted.remove(&id) else {
            continue;
        };
        match (parts.iter().find(|(name, _)| *name == wanted), kind.remove) {
            (Some((_, donor)), _) => (kind.copy)(&mut spec, donor),
            (None, Some(remove)) if wanted.is_empty() => remove(&mut spec),
            (None, _) => unknown.push(if wanted.is_empty() {
                format!("empty {id}")
            } else {
                wanted
            }),
        }
    }
    report("slot", unslotted.keys().map(String::as_str).collect());
    report("part", unknown.iter().map(String::as_str).collect());
    match spec.validate() {
        Ok(()) => (Arc::new(spec), vain),
        Err(error) => {
            vain.push(format!(
                "these parts of {} do not fit, as {} must be {}",
                model.key, error.key, error.requirement
            ));
            (base.clone(), vain)
        }
    }
}

/// For each slot, the parts that fit it.
pub fn options(model: &Model) -> BTreeMap<String, Vec<String>> {
    slots(model)
        .map(|slot| {
            (
                slot.id,
                slot.parts.into_iter().map(|(name, _)| name).collect(),
            )
        })
        .collect()
}

/// A vehicle's configuration. What was asked for reads back, even where it has no effect.
pub fn describe(
    model: &Model,
    base: &VehicleSpec,
    identity: &VehicleIdentity,
    dialect: &Dialect,
) -> Table {
    let fitted = |slot: Slot| {
        let is_it = |(_, donor): &(_, &VehicleSpec)| {
            !slot.kind.is_empty_in(base) && slot.kind.is_alike(donor, base)
        };
        (
            slot.id,
            slot.parts
                .into_iter()
                .find(is_it)
                .map(|(name, _)| name)
                .unwrap_or_default(),
        )
    };
    let defaults: BTreeMap<_, _> = slots(model).map(fitted).collect();
    let mut chosen = defaults.clone();
    chosen.extend(identity.parts.clone());
    let mut config = table! {
        "model" => &identity.model,
        "partConfigFilename" => format!("vehicles/{}/{}.pc", identity.model, identity.config),
        "licenseName" => identity.license.as_ref(),
        "paints" => identity.paint.map(|paint| [table! { "baseColor" => paint }]),
        "vars" => identity.tuning.iter().map(|(name, value)| (name, *value)).collect::<Table>(),
    };
    if !dialect.has_part_trees {
        config.push("parts", chosen.into_iter().collect::<Table>());
        return config;
    }
    let mut options = options(model);
    let children = chosen.iter().map(|(slot, part)| {
        let is_own = identity.parts.contains_key(slot);
        (
            slot,
            node(
                slot,
                &format!("/{slot}/"),
                part,
                options.remove(slot).unwrap_or_default(),
                is_own,
            ),
        )
    });
    let mut root = node(
        "main",
        "/",
        &identity.model,
        vec![identity.model.clone()],
        false,
    );
    root.push("children", children.collect::<Table>());
    config.push("partsTree", root);
    config
}

fn node(id: &str, path: &str, part: &String, suitable: Vec<String>, is_own: bool) -> Table {
    let method = [["default", "default-empty"], ["user", "user-empty"]][usize::from(is_own)];
    table! {
        "id" => id.to_owned(),
        "path" => path.to_owned(),
        "partPath" => (!part.is_empty()).then(|| format!("{path}{part}")),
        "chosenPartName" => part,
        "suitablePartNames" => suitable.into_iter().collect::<Value>(),
        "unsuitablePartNames" => table! {},
        "decisionMethod" => method[usize::from(part.is_empty())],
    }
}

/// The parts that a configuration of either form names, if it names any. The error says what is
/// wrong with it.
pub fn chosen(config: &Value) -> Result<Option<BTreeMap<String, String>>, String> {
    const MAX_SLOTS: usize = 4096;
    let mut pairs: Vec<_> = config["parts"]
        .entries()
        .iter()
        .map(|(slot, part)| (slot, part))
        .collect();
    let mut nodes = vec![&config["partsTree"]];
    while let Some(node) = nodes.pop() {
        let children = node["children"].entries();
        pairs.extend(
            children
                .iter()
                .map(|(slot, child)| (slot, &child["chosenPartName"])),
        );
        nodes.extend(children.iter().map(|(_, child)| child));
    }
    if pairs.len() > MAX_SLOTS {
        return Err(format!("must name at most {MAX_SLOTS} slots"));
    }
    let text = |value: &Value| {
        value
            .as_text()
            .map(str::to_owned)
            .ok_or("must name its slots and parts by text")
    };
    let named = pairs.into_iter().filter(|(_, part)| **part != Value::Nil);
    let parts = named
        .map(|(slot, part)| Ok((text(slot)?, text(part)?)))
        .collect::<Result<_, String>>()?;
    Ok((config["parts"].is_truthy() || config["partsTree"].is_truthy()).then_some(parts))
}
