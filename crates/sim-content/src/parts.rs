//! Vehicle parts, derived from a model's configurations.
//!
//! The data files hold no parts. Instead, a slot stands for a group of a vehicle's parameters, and
//! the parts that fit it are the different values that the model's configurations give that group.
//! Fitting a part copies the group from the configuration that the part is named after.
//! Of the game's own parts, only a [`GearboxPart`] has an effect.

use std::collections::BTreeMap;
use std::sync::Arc;

use sim_core::vehicle::VehicleIdentity;
use sim_core::{Drive, VehicleSpec};
use tcom_protocol::{Dialect, Table, Value, table};

use crate::data_files::VehicleModel;
use crate::gearbox_part::GearboxPart;

/// A group of parameters that one part decides.
struct SlotKind {
    name: &'static str,
    /// Copies the group's parameters from the second vehicle to the first.
    copy: fn(&mut VehicleSpec, &VehicleSpec),
    /// Applies the effect of an empty slot. This is `None` if a vehicle needs the part.
    remove: Option<fn(&mut VehicleSpec)>,
}

/// Makes a [`SlotKind::copy`] function for the listed fields of `VehicleSpec`.
macro_rules! copy_fields {
    ($($field:ident),+) => {
        |to, from| { $(to.$field.clone_from(&from.$field);)+ }
    };
}

/// The kinds of slot, in the order in which their parts are fitted.
///
/// The body is first, and is the only slot of a model that is never driven. The engine is last,
/// since a vehicle without one is not driven, whatever its differential.
const SLOT_KINDS: [SlotKind; 8] = [
    SlotKind {
        name: "body",
        copy: copy_fields!(
            mass_kg,
            length_m,
            width_m,
            height_m,
            body,
            wheelbase_m,
            front_weight_share,
            cog_height_m,
            track_width_m,
            suspension_frequency_hz,
            reference_behind_front_share,
            reference_right_m,
            reference_height_m,
            drag_area_m2,
            steering_wheel_lock_deg,
            road_wheel_lock_deg,
            trailer
        ),
        remove: None,
    },
    SlotKind {
        name: "tires",
        copy: copy_fields!(
            tyre_radius_m,
            grip,
            rear_grip_ratio,
            traction_share,
            understeer_s2_per_m
        ),
        remove: None,
    },
    SlotKind {
        name: "brakes",
        copy: copy_fields!(brake_g, front_brake_share, abs),
        remove: Some(|spec| spec.brake_g = 0.0),
    },
    SlotKind {
        name: "ESC",
        copy: copy_fields!(esc, esc_brake_g, esc_wheelspin_ratio),
        remove: Some(|spec| spec.esc = false),
    },
    SlotKind {
        name: "lightbar",
        copy: copy_fields!(siren),
        remove: Some(|spec| spec.siren = false),
    },
    SlotKind {
        name: "differential",
        copy: copy_fields!(drive, differential_lock, final_drive),
        remove: None,
    },
    SlotKind {
        name: "transmission",
        copy: copy_fields!(gearbox, lever, gear_ratios, reverse_ratio, shift_time_s),
        remove: None,
    },
    SlotKind {
        name: "engine",
        copy: copy_fields!(
            fuel,
            fuel_capacity,
            torque_curve,
            idle_rpm,
            max_rpm,
            max_boost_psi
        ),
        remove: Some(|spec| spec.drive = Drive::None),
    },
];

/// A slot of one model.
struct Slot<'a> {
    /// The name that clients know the slot by, such as `etk800_engine`.
    id: String,
    kind: &'static SlotKind,
    /// The parts that fit the slot.
    parts: Vec<Part<'a>>,
}

struct Part<'a> {
    name: String,
    /// The first configuration that has the part, after which the part is named.
    donor: &'a VehicleSpec,
}

/// The result of [`assemble`].
pub(crate) struct Assembly {
    pub spec: Arc<VehicleSpec>,
    /// Messages about the parts and tuning variables that have no effect.
    pub warnings: Vec<String>,
    /// The name of the fitted gearbox, if its ratios had to be made up.
    pub estimated_gearbox: Option<String>,
}

impl SlotKind {
    /// Returns whether two vehicles have the same part in this slot.
    fn is_same_in(&self, one: &VehicleSpec, other: &VehicleSpec) -> bool {
        let mut mixed = one.clone();
        (self.copy)(&mut mixed, other);
        mixed == *one
    }

    /// Returns whether a vehicle has no part in this slot.
    fn is_empty_in(&self, spec: &VehicleSpec) -> bool {
        let Some(remove) = self.remove else {
            return false;
        };
        let mut stripped = spec.clone();
        remove(&mut stripped);
        stripped == *spec
    }
}

impl<'a> Slot<'a> {
    /// Collects the different parts that the model's configurations have in a slot.
    fn new(model: &'a VehicleModel, kind: &'static SlotKind) -> Self {
        let id = format!("{}_{}", model.key, kind.name);
        let mut parts: Vec<Part> = Vec::new();
        for config in model.config_names_default_first() {
            let spec = &*model.configs[config];
            if kind.is_empty_in(spec) || parts.iter().any(|part| kind.is_same_in(part.donor, spec))
            {
                continue;
            }
            parts.push(Part {
                name: format!("{id}_{config}"),
                donor: spec,
            });
        }
        Self { id, kind, parts }
    }

    /// Returns the part that a vehicle has in this slot, if any.
    fn fitted_part(&self, spec: &VehicleSpec) -> Option<&Part<'a>> {
        if self.kind.is_empty_in(spec) {
            return None;
        }
        self.parts
            .iter()
            .find(|part| self.kind.is_same_in(part.donor, spec))
    }
}

/// Returns the model's slots that have at least one part.
fn slots(model: &VehicleModel) -> impl Iterator<Item = Slot<'_>> {
    let is_driven = model.configs.values().any(|spec| spec.drive != Drive::None);
    let kinds = if is_driven {
        &SLOT_KINDS[..]
    } else {
        &SLOT_KINDS[..1]
    };
    kinds
        .iter()
        .map(|kind| Slot::new(model, kind))
        .filter(|slot| !slot.parts.is_empty())
}

/// Fits the parts that `identity` has chosen into the configuration `base`.
///
/// If the parts together make an invalid vehicle, none of them is fitted.
pub(crate) fn assemble(
    model: &VehicleModel,
    base: &Arc<VehicleSpec>,
    identity: &VehicleIdentity,
) -> Assembly {
    let mut warnings = Vec::new();
    let mut warn_of_unknown = |what: &str, names: Vec<String>| {
        if !names.is_empty() {
            let names = names.join("', '");
            warnings.push(format!("{} has no {what} '{names}'", model.key));
        }
    };
    let mut unused_tuning = identity.tuning.clone();
    if identity.parts.is_empty() {
        warn_of_unknown("tuning variable", unused_tuning.into_keys().collect());
        return Assembly {
            spec: base.clone(),
            warnings,
            estimated_gearbox: None,
        };
    }

    let mut remaining_choices = identity.parts.clone();
    let gearbox = take_gearbox_part(model, base, &mut remaining_choices);
    let mut spec = VehicleSpec::clone(base);
    let mut unknown_parts = Vec::new();
    for Slot { id, kind, parts } in slots(model) {
        let Some(wanted) = remaining_choices.remove(&id) else {
            continue;
        };
        if let Some(part) = parts.iter().find(|part| part.name == wanted) {
            (kind.copy)(&mut spec, part.donor);
        } else if !wanted.is_empty() {
            unknown_parts.push(wanted);
        } else if let Some(remove) = kind.remove {
            remove(&mut spec);
        } else {
            unknown_parts.push(format!("empty {id}"));
        }
    }

    // The game's gearbox comes last, since a configuration that was read back names the mock's too.
    let mut estimated_gearbox = None;
    if let Some((name, gearbox)) = gearbox {
        let are_ratios_known = gearbox.fit(&mut spec, model, &mut unused_tuning);
        estimated_gearbox = (!are_ratios_known).then_some(name);
    }
    warn_of_unknown("tuning variable", unused_tuning.into_keys().collect());
    warn_of_unknown("slot", remaining_choices.into_keys().collect());
    warn_of_unknown("part", unknown_parts);

    if let Err(error) = spec.validate() {
        warnings.push(format!(
            "these parts of {} do not fit, as {} must be {}",
            model.key, error.key, error.requirement
        ));
        return Assembly {
            spec: base.clone(),
            warnings,
            estimated_gearbox: None,
        };
    }
    Assembly {
        spec: Arc::new(spec),
        warnings,
        estimated_gearbox,
    }
}

/// Takes the first of the game's own gearboxes out of `choices`, and returns it with its name.
fn take_gearbox_part(
    model: &VehicleModel,
    base: &VehicleSpec,
    choices: &mut BTreeMap<String, String>,
) -> Option<(String, GearboxPart)> {
    if !GearboxPart::fits(base) {
        return None;
    }
    let (slot, gearbox) = choices.iter().find_map(|(slot, part)| {
        let gearbox = GearboxPart::parse(model, slot, part)?;
        // A part that is named after a configuration, such as `5M`, is the model's own.
        let is_models_own = part
            .strip_prefix(&format!("{}_transmission_", model.key))
            .is_some_and(|config| model.configs.contains_key(config));
        (!is_models_own).then(|| (slot.clone(), gearbox))
    })?;
    Some((choices.remove(&slot)?, gearbox))
}

/// Returns the names of the parts that fit each of the model's slots.
pub fn options_by_slot(model: &VehicleModel) -> BTreeMap<String, Vec<String>> {
    let mut names_by_slot = BTreeMap::new();
    for slot in slots(model) {
        let names = slot.parts.into_iter().map(|part| part.name).collect();
        names_by_slot.insert(slot.id, names);
    }
    names_by_slot
}

/// Returns a vehicle's part configuration, as a flat map or as a tree, depending on `dialect`.
///
/// The parts that a client has chosen are reported even where they have no effect.
pub(crate) fn describe(
    model: &VehicleModel,
    base: &VehicleSpec,
    identity: &VehicleIdentity,
    dialect: &Dialect,
) -> Table {
    let mut chosen = BTreeMap::new();
    for slot in slots(model) {
        let name = slot.fitted_part(base).map(|part| part.name.clone());
        chosen.insert(slot.id, name.unwrap_or_default());
    }
    chosen.extend(identity.parts.clone());

    let vars = identity.tuning.iter().map(|(name, value)| (name, *value));
    let mut config = table! {
        "model" => &identity.model,
        "partConfigFilename" => format!("vehicles/{}/{}.pc", identity.model, identity.config),
        "licenseName" => identity.license.as_ref(),
        "paints" => identity.paint.map(|paint| [table! { "baseColor" => paint }]),
        "vars" => vars.collect::<Table>(),
    };
    if dialect.has_part_trees {
        config.push("partsTree", parts_tree(model, identity, &chosen));
    } else {
        config.push("parts", chosen.into_iter().collect::<Table>());
    }
    config
}

/// Returns the tree of parts: a root for the model, with a child for each slot in `chosen`.
fn parts_tree(
    model: &VehicleModel,
    identity: &VehicleIdentity,
    chosen: &BTreeMap<String, String>,
) -> Table {
    let mut names_by_slot = options_by_slot(model);
    let children = chosen.iter().map(|(slot, part)| {
        let path = format!("/{slot}/");
        let suitable_parts = names_by_slot.remove(slot).unwrap_or_default();
        let is_user_choice = identity.parts.contains_key(slot);
        let node = tree_node(slot, &path, part, suitable_parts, is_user_choice);
        (slot, node)
    });

    let main_part = &identity.model;
    let mut root = tree_node("main", "/", main_part, vec![main_part.clone()], false);
    root.push("children", children.collect::<Table>());
    root
}

fn tree_node(
    slot: &str,
    path: &str,
    part: &String,
    suitable_parts: Vec<String>,
    is_user_choice: bool,
) -> Table {
    let decision_method = match (is_user_choice, part.is_empty()) {
        (false, false) => "default",
        (false, true) => "default-empty",
        (true, false) => "user",
        (true, true) => "user-empty",
    };
    table! {
        "id" => slot.to_owned(),
        "path" => path.to_owned(),
        "partPath" => (!part.is_empty()).then(|| format!("{path}{part}")),
        "chosenPartName" => part,
        "suitablePartNames" => suitable_parts.into_iter().collect::<Value>(),
        "unsuitablePartNames" => table! {},
        "decisionMethod" => decision_method,
    }
}
