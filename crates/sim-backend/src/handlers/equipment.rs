//! Driving aids, couplers and tyres.

use backend_api::{Notice, NoticeKind};
use sim_core::vehicle::Coupler;
use tcom_protocol::messages::EquipmentMessage;
use tcom_protocol::requests::{Count, Couplers, DeflateTire, LoadAcc, Vid};
use tcom_protocol::{Failure, table};

use super::{Context, Handled, Handler, HandlerResult};

/// The tag of the only coupler that a vehicle has.
const HITCH: &str = "tow_hitch";
/// The modes of the stability control. The game's keys differ by model, and `off` is the one that
/// programs use.
const ESC_MODES: [&str; 3] = ["comfort", "sport", "off"];
/// How long a coupler that is toggled on searches for a partner (vehicle/beamstate.lua).
const TOGGLED_SEARCH_S: f64 = 60.0;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("LoadACC", |context| {
        set_cruise(context, Some(context.parse::<LoadAcc>()?.speed.0))
    }),
    ("UnloadACC", |context| set_cruise(context, None)),
    ("ChangeACCSpeed", |context| {
        let LoadAcc { speed } = context.parse()?;
        if context.port_vehicle()?.driver.cruise_speed_mps.is_none() {
            return Err(Failure::error("The cruise control is not on."));
        }
        set_cruise(context, Some(speed.0))
    }),
    ("LoadUltrasonicADAS", load_parking_assist),
    ("LoadUSSADAS", load_parking_assist),
    ("UnloadUltrasonicADAS", unload_parking_assist),
    ("UnloadUSSADAS", unload_parking_assist),
    ("GetESCMode", |context| {
        let has_esc = context.port_vehicle()?.spec.esc;
        let mode_index = context.port_session()?.esc_mode;
        Ok(table! { "data" => if has_esc { ESC_MODES[mode_index] } else { "none" } })
    }),
    ("CycleESCMode", |context| {
        let next_index = (context.port_session()?.esc_mode + 1) % ESC_MODES.len();
        set_esc_mode(context, next_index)
    }),
    ("SetESCMode", |context| {
        let wanted: &str = context.field("mode")?;
        let Some(mode_index) = ESC_MODES.iter().position(|mode| *mode == wanted) else {
            let known = ESC_MODES.join(", ");
            let message = format!("there is no ESC mode '{wanted}', only {known}");
            context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
            return Ok(table! {});
        };
        set_esc_mode(context, mode_index)
    }),
    ("AttachCouplers", |context| {
        change_coupler(context, |old| match old.partner() {
            Some(_) => old,
            None => Coupler::Searching {
                remaining_s: f64::INFINITY,
            },
        })
    }),
    ("DetachCouplers", |context| {
        change_coupler(context, |_| Coupler::Idle)
    }),
    ("ToggleCouplers", |context| {
        change_coupler(context, |old| match old {
            Coupler::Idle => Coupler::Searching {
                remaining_s: TOGGLED_SEARCH_S,
            },
            _ => Coupler::Idle,
        })
    }),
    ("DeflateTire", |context| {
        let DeflateTire {
            wheel_id: Count(wheel),
        } = context.parse()?;
        context.port_vehicle()?.damage.is_flat[wheel as usize] = true;
        Ok(table! {})
    }),
];

/// Sets the speed of the cruise control. `None` switches it off.
fn set_cruise(context: &mut Context, speed_mps: Option<f64>) -> HandlerResult {
    context.port_vehicle()?.set_cruise_control(speed_mps);
    Ok(table! {})
}

fn load_parking_assist(context: &mut Context) -> HandlerResult {
    let (id, _) = context.named_vehicle(context.parse::<Vid>()?.vid)?;
    let is_on = context.field("parkAssist")?;
    if let Some(vehicle) = context.game.world.vehicle_mut(id) {
        vehicle.equipment.has_parking_assist = is_on;
    }
    Ok(table! {})
}

/// Switches the parking assist off in all vehicles, since the request names none.
fn unload_parking_assist(context: &mut Context) -> HandlerResult {
    for vehicle in context.game.world.vehicles_mut() {
        vehicle.equipment.has_parking_assist = false;
    }
    Ok(table! {})
}

fn set_esc_mode(context: &mut Context, mode_index: usize) -> HandlerResult {
    context.port_session()?.esc_mode = mode_index;
    context.port_vehicle()?.equipment.is_esc_on = ESC_MODES[mode_index] != "off";
    Ok(table! {})
}

/// Moves the vehicle's coupler to the state that `next_state` gives for its current one.
fn change_coupler(context: &mut Context, next_state: fn(Coupler) -> Coupler) -> HandlerResult {
    let Couplers { tag } = context.parse()?;
    if let Some(tag) = tag
        && tag != HITCH
    {
        let message = format!("there is no coupler '{tag}'; a vehicle has only '{HITCH}'");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
        return Ok(table! {});
    }

    let id = context.port_vehicle_id()?;
    let coupler = next_state(context.port_vehicle()?.coupler);
    if coupler.partner().is_none() {
        // The other vehicle has to let go too.
        context.game.world.uncouple(id);
    }
    context.port_vehicle()?.coupler = coupler;
    Ok(table! {})
}

pub(super) fn handle(context: &mut Context, _: EquipmentMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
