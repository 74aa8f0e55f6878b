//! Driving aids, couplers and tyres.

use sim_core::vehicle::Coupler;
use tcom_protocol::requests::{Count, Couplers, DeflateTire, LoadAcc, Vid};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::{Context, Handler, Results};

/// The tag of the only coupler that a vehicle has.
const HITCH: &str = "tow_hitch";
/// The keys of the game's differ by model. The last is the one that programs use.
const ESC_MODES: [&str; 3] = ["comfort", "sport", "off"];
const TOGGLED_SEARCH_S: f64 = 60.0;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("LoadACC", |context| {
        set_cruise(context, Some(context.parse::<LoadAcc>()?.speed.0))
    }),
    ("UnloadACC", |context| set_cruise(context, None)),
    ("ChangeACCSpeed", |context| {
        let LoadAcc { speed } = context.parse()?;
        context
            .own_vehicle()?
            .1
            .driver
            .cruise_mps
            .ok_or_else(|| Failure::error("The cruise control is not on."))?;
        set_cruise(context, Some(speed.0))
    }),
    ("LoadUltrasonicADAS", load_parking_assist),
    ("LoadUSSADAS", load_parking_assist),
    ("UnloadUltrasonicADAS", unload_parking_assist),
    ("UnloadUSSADAS", unload_parking_assist),
    ("GetESCMode", |context| {
        let (has_esc, mode) = (
            context.own_vehicle()?.1.spec.esc,
            context.own_fittings()?.esc_mode,
        );
        Ok(table! { "data" => if has_esc { ESC_MODES[mode] } else { "none" } })
    }),
    ("CycleESCMode", |context| {
        let next = (context.own_fittings()?.esc_mode + 1) % ESC_MODES.len();
        set_esc_mode(context, next)
    }),
    ("SetESCMode", |context| {
        let wanted: &str = context.field("mode")?;
        let Some(mode) = ESC_MODES.iter().position(|mode| *mode == wanted) else {
            let message = format!(
                "there is no ESC mode '{wanted}', only {}",
                ESC_MODES.join(", ")
            );
            return context
                .raise([Notice::new(NoticeKind::Message, message)])
                .map(|()| table! {});
        };
        set_esc_mode(context, mode)
    }),
    ("AttachCouplers", |context| {
        couple(context, |old| {
            old.partner().map_or(
                Coupler::Searching {
                    left_s: f64::INFINITY,
                },
                |_| old,
            )
        })
    }),
    ("DetachCouplers", |context| {
        couple(context, |_| Coupler::Idle)
    }),
    ("ToggleCouplers", |context| {
        couple(context, |old| {
            if old == Coupler::Idle {
                Coupler::Searching {
                    left_s: TOGGLED_SEARCH_S,
                }
            } else {
                Coupler::Idle
            }
        })
    }),
    ("DeflateTire", |context| {
        let DeflateTire {
            wheel_id: Count(wheel),
        } = context.parse()?;
        context.own_vehicle()?.1.damage.is_flat[wheel as usize] = true;
        Ok(table! {})
    }),
];

fn set_cruise(context: &mut Context, speed_mps: Option<f64>) -> Results {
    context.own_vehicle()?.1.set_cruise(speed_mps);
    Ok(table! {})
}

fn load_parking_assist(context: &mut Context) -> Results {
    let ((id, _), is_on) = (
        context.named_vehicle(context.parse::<Vid>()?.vid)?,
        context.field("parkAssist")?,
    );
    context
        .game
        .world
        .vehicle_mut(id)
        .into_iter()
        .for_each(|vehicle| vehicle.equipment.has_parking_assist = is_on);
    Ok(table! {})
}

/// The request names no vehicle.
fn unload_parking_assist(context: &mut Context) -> Results {
    context
        .game
        .world
        .vehicles_mut()
        .for_each(|vehicle| vehicle.equipment.has_parking_assist = false);
    Ok(table! {})
}

fn set_esc_mode(context: &mut Context, mode: usize) -> Results {
    context.own_fittings()?.esc_mode = mode;
    context.own_vehicle()?.1.equipment.is_esc_on = ESC_MODES[mode] != "off";
    Ok(table! {})
}

fn couple(context: &mut Context, change: fn(Coupler) -> Coupler) -> Results {
    let Couplers { tag } = context.parse()?;
    if let Some(tag) = tag.filter(|tag| *tag != HITCH) {
        let message = format!("there is no coupler '{tag}'; a vehicle has only '{HITCH}'");
        return context
            .raise([Notice::new(NoticeKind::Message, message)])
            .map(|()| table! {});
    }
    let (id, new) = context
        .own_vehicle()
        .map(|(id, vehicle)| (id, change(vehicle.coupler)))?;
    if new.partner().is_none() {
        context.game.world.uncouple(id);
    }
    context.own_vehicle()?.1.coupler = new;
    Ok(table! {})
}
