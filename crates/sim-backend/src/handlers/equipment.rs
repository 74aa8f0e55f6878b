//! Cruise control, couplers and tyres.

use sim_core::vehicle::Coupler;
use tcom_protocol::requests::{Count, Couplers, DeflateTire, LoadAcc};
use tcom_protocol::{Failure, Notice, NoticeKind, table};

use super::{Context, Handler, Results};

/// The tag of the only coupler that a vehicle has.
const HITCH: &str = "tow_hitch";
const TOGGLED_SEARCH_S: f64 = 60.0;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("LoadACC", |context| set_cruise(context, Some(context.parse::<LoadAcc>()?.speed.0))),
    ("UnloadACC", |context| set_cruise(context, None)),
    ("ChangeACCSpeed", |context| {
        let LoadAcc { speed } = context.parse()?;
        context.own_vehicle()?.1.driver.cruise_mps.ok_or_else(|| Failure::error("The cruise control is not on."))?;
        set_cruise(context, Some(speed.0))
    }),
    ("AttachCouplers", |context| {
        couple(context, |old| old.partner().map_or(Coupler::Searching { left_s: f64::INFINITY }, |_| old))
    }),
    ("DetachCouplers", |context| couple(context, |_| Coupler::Idle)),
    ("ToggleCouplers", |context| {
        couple(context, |old| {
            if old == Coupler::Idle { Coupler::Searching { left_s: TOGGLED_SEARCH_S } } else { Coupler::Idle }
        })
    }),
    ("DeflateTire", |context| {
        let DeflateTire { wheel_id: Count(wheel) } = context.parse()?;
        context.own_vehicle()?.1.damage.is_flat[wheel as usize] = true;
        Ok(table! {})
    }),
];

fn set_cruise(context: &mut Context, speed_mps: Option<f64>) -> Results {
    context.own_vehicle()?.1.set_cruise(speed_mps);
    Ok(table! {})
}

fn couple(context: &mut Context, change: fn(Coupler) -> Coupler) -> Results {
    let Couplers { tag } = context.parse()?;
    if let Some(tag) = tag.filter(|tag| *tag != HITCH) {
        let message = format!("there is no coupler '{tag}'; a vehicle has only '{HITCH}'");
        return context.raise([Notice::new(NoticeKind::Message, message)]).map(|()| table! {});
    }
    let (id, new) = context.own_vehicle().map(|(id, vehicle)| (id, change(vehicle.coupler)))?;
    if new.partner().is_none() {
        context.game.world.uncouple(id);
    }
    context.own_vehicle()?.1.coupler = new;
    Ok(table! {})
}
