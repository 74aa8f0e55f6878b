//! The game's own gearbox parts, which are recognised by their names.
//!
//! The name of such a part is that of its slot, followed by the number of gears and the kind of
//! gearbox, and by any further words: `etk_transmission_8A_diesel` or `scintilla_transaxle_6M_SQ`.

use std::collections::BTreeMap;

use sim_core::{Drive, Fuel, GearboxKind, VehicleSpec};

use crate::data_files::VehicleModel;

/// The endings of the names of slots that hold a gearbox.
const SLOT_ENDINGS: [&str; 2] = ["_transmission", "_transaxle"];
/// The most gears that a vehicle may have.
const MAX_GEARS: usize = 24;

/// A gearbox, as the name of a part describes it.
pub(crate) struct GearboxPart {
    kind: GearboxKind,
    gear_count: usize,
    /// Whether tuning variables set the ratios, as they do in racing gearboxes.
    is_adjustable: bool,
}

impl GearboxPart {
    /// Reads the name of the part in a slot. Returns `None` unless the slot holds the gearbox of
    /// `model`, and the name describes a gearbox that fits the slot.
    pub fn parse(model: &VehicleModel, slot: &str, part: &str) -> Option<Self> {
        // A slot is named after its model or its make, as `etk_transmission` is in an `etk800`.
        let (owner, _) = slot.split_once('_')?;
        let mut model_names = std::iter::once(&model.key).chain(&model.aliases);
        if !model_names.any(|name| name.starts_with(owner))
            || !SLOT_ENDINGS.iter().any(|ending| slot.ends_with(ending))
        {
            return None;
        }

        let description = part.strip_prefix(slot)?.strip_prefix('_')?;
        let words: Vec<&str> = description.split('_').collect();
        let has_word = |wanted: &str| words.iter().any(|word| word.eq_ignore_ascii_case(wanted));
        let kind_start = words[0].find(|letter: char| !letter.is_ascii_digit())?;
        let (digits, letters) = words[0].split_at(kind_start);
        let kind = match letters {
            "M" if has_word("sq") => GearboxKind::Sequential,
            "M" => GearboxKind::Manual,
            "A" => GearboxKind::Automatic,
            "DCT" => GearboxKind::DualClutch,
            _ => return None,
        };
        let gear_count = digits.parse().ok()?;
        (2..=MAX_GEARS).contains(&gear_count).then_some(Self {
            kind,
            gear_count,
            is_adjustable: has_word("sq") || has_word("race"),
        })
    }

    /// Whether a vehicle has a combustion engine for the gearbox to follow.
    pub fn fits(spec: &VehicleSpec) -> bool {
        spec.drive != Drive::None && spec.fuel != Fuel::Electric
    }

    /// Fits the gearbox, and takes the variables that set its ratios out of `tuning`.
    ///
    /// The other figures come from the model's most similar gearbox. Returns whether the ratios are
    /// known, either from a gearbox of the same kind and size or from `tuning`.
    pub fn fit(
        &self,
        spec: &mut VehicleSpec,
        model: &VehicleModel,
        tuning: &mut BTreeMap<String, f64>,
    ) -> bool {
        let fallback = VehicleSpec::default();
        let donor = self.most_similar(model).unwrap_or(&fallback);
        let is_same_kind = donor.gearbox == self.kind;
        let is_same_size = donor.gear_ratios.len() == self.gear_count;

        spec.gearbox = self.kind;
        spec.reverse_ratio = donor.reverse_ratio;
        spec.gear_ratios = if is_same_size {
            donor.gear_ratios.clone()
        } else {
            spread_ratios(&donor.gear_ratios, self.gear_count)
        };
        if is_same_kind {
            spec.lever.clone_from(&donor.lever);
            spec.shift_time_s = donor.shift_time_s;
        } else {
            spec.lever.clone_from(&fallback.lever);
            spec.shift_time_s = typical_shift_time_s(self.kind);
        }

        let are_all_tuned = self.is_adjustable && take_tuned_ratios(spec, tuning);
        are_all_tuned || (is_same_kind && is_same_size)
    }

    /// Returns the model's configuration whose gearbox is nearest to this one: first in kind, and
    /// then in the number of gears.
    fn most_similar<'a>(&self, model: &'a VehicleModel) -> Option<&'a VehicleSpec> {
        model
            .config_names_default_first()
            .map(|name| &*model.configs[name])
            .filter(|spec| spec.gear_ratios.len() > 1)
            .min_by_key(|spec| {
                let size_difference = spec.gear_ratios.len().abs_diff(self.gear_count);
                (spec.gearbox != self.kind, size_difference)
            })
    }
}

/// Returns `count` ratios in equal steps from the first of `ratios` to the last.
fn spread_ratios(ratios: &[f64], count: usize) -> Vec<f64> {
    let first = ratios[0];
    let last = ratios[ratios.len() - 1];
    (0..count)
        .map(|index| first * libm::pow(last / first, index as f64 / (count - 1) as f64))
        .collect()
}

fn typical_shift_time_s(kind: GearboxKind) -> f64 {
    match kind {
        GearboxKind::Manual => 0.45,
        GearboxKind::Automatic => 0.3,
        GearboxKind::Sequential => 0.15,
        GearboxKind::DualClutch => 0.1,
    }
}

/// Moves the variables `$gear_R`, `$gear_1`, `$gear_2` and so on from `tuning` into `spec`. Returns
/// whether every forward gear had one.
fn take_tuned_ratios(spec: &mut VehicleSpec, tuning: &mut BTreeMap<String, f64>) -> bool {
    if let Some(ratio) = tuning.remove("$gear_R") {
        spec.reverse_ratio = ratio;
    }
    let mut are_all_tuned = true;
    for (gear, ratio) in (1..).zip(&mut spec.gear_ratios) {
        match tuning.remove(&format!("$gear_{gear}")) {
            Some(tuned) => *ratio = tuned,
            None => are_all_tuned = false,
        }
    }
    are_all_tuned
}
