//! Driving aids, couplers and tyres.

use backend_api::{Notice, NoticeKind};
use sim_core::CruiseLaw;
use sim_core::vehicle::{Coupler, EscMode};
use tcom_protocol::Failure;
use tcom_protocol::messages::{
    Ack, CouplersArgs, CruiseControlArgs, Data, DeflateTireArgs, EquipmentMessage,
    LoadParkingAssistArgs, NoArgs, SetEscModeArgs,
};

use super::{Context, Handled};

/// The tag of the only coupler that a vehicle has.
const HITCH: &str = "tow_hitch";
/// The modes of the stability control.
const ESC_MODES: [EscMode; 3] = [EscMode::Comfort, EscMode::Sport, EscMode::Off];
/// How long a coupler that is toggled on searches for a partner (vehicle/beamstate.lua).
const TOGGLED_SEARCH_S: f64 = 60.0;

pub(super) fn handle(context: &mut Context, message: EquipmentMessage) -> Handled {
    use EquipmentMessage::*;
    match message {
        DeflateTire(message) => context.serve(message, deflate_tyre),
        GetESCMode(message) => context.serve(message, get_esc_mode),
        SetESCMode(message) => context.serve(message, set_esc_mode),
        CycleESCMode(message) => context.serve(message, cycle_esc_mode),
        AttachCouplers(message) => context.serve(message, attach_couplers),
        DetachCouplers(message) => context.serve(message, detach_couplers),
        ToggleCouplers(message) => context.serve(message, toggle_couplers),
        LoadACC(message) => context.serve(message, load_cruise_control),
        UnloadACC(message) => context.serve(message, unload_cruise_control),
        ChangeACCSpeed(message) => context.serve(message, change_cruise_speed),
        LoadUSSADAS(message) => context.serve(message, load_parking_assist),
        UnloadUSSADAS(message) => context.serve(message, unload_parking_assist),
        LoadUltrasonicADAS(message) => context.serve(message, load_parking_assist),
        UnloadUltrasonicADAS(message) => context.serve(message, unload_parking_assist),
    }
}

fn deflate_tyre(context: &mut Context, args: DeflateTireArgs) -> Result<Ack, Failure> {
    if context.game.world.release.deflates_all_tyres && !context.is_from_lua {
        let message = "this release of the game ignores the wheel, and deflates all tyres";
        context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
        context.port_vehicle()?.damage.is_flat.fill(true);
        return Ok(Ack);
    }

    let Ok(wheel @ 0..=3) = usize::try_from(args.wheel_id) else {
        return Err(context.bad_field("wheelId", "must be from 0 to 3"));
    };
    context.port_vehicle()?.damage.is_flat[wheel] = true;
    Ok(Ack)
}

/// Returns the name of a mode of the stability control. The game's names differ by model, and `off`
/// is the one that programs use.
fn esc_mode_name(mode: EscMode) -> &'static str {
    match mode {
        EscMode::Comfort => "comfort",
        EscMode::Sport => "sport",
        EscMode::Off => "off",
    }
}

fn get_esc_mode(context: &mut Context, _: NoArgs) -> Result<Data<&'static str>, Failure> {
    let vehicle = context.port_vehicle()?;
    let name = esc_mode_name(vehicle.equipment.esc_mode);
    Ok(Data(if vehicle.spec.esc { name } else { "none" }))
}

fn set_esc_mode(context: &mut Context, args: SetEscModeArgs) -> Result<Ack, Failure> {
    if !context.port_vehicle()?.spec.esc {
        return report_missing_esc(context);
    }
    let names = ESC_MODES.map(esc_mode_name);
    let Some(index) = names.iter().position(|name| *name == args.mode) else {
        let known = names.join(", ");
        let message = format!("there is no ESC mode '{}', only {known}", args.mode);
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
        return Ok(Ack);
    };
    context.port_vehicle()?.equipment.esc_mode = ESC_MODES[index];
    Ok(Ack)
}

fn cycle_esc_mode(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    if !context.port_vehicle()?.spec.esc {
        return report_missing_esc(context);
    }
    let mode = &mut context.port_vehicle()?.equipment.esc_mode;
    *mode = match mode {
        EscMode::Comfort => EscMode::Sport,
        EscMode::Sport => EscMode::Off,
        EscMode::Off => EscMode::Comfort,
    };
    Ok(Ack)
}

/// Acknowledges a change of mode in a vehicle without stability control, as the game does.
fn report_missing_esc(context: &mut Context) -> Result<Ack, Failure> {
    let name = &context.port_vehicle()?.identity.name;
    let message = format!("'{name}' has no ESC, so it has no mode to change");
    context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    Ok(Ack)
}

fn attach_couplers(context: &mut Context, args: CouplersArgs) -> Result<Ack, Failure> {
    change_coupler(context, args.tag, |old| match old.partner() {
        Some(_) => old,
        None => Coupler::Searching {
            remaining_s: f64::INFINITY,
        },
    })
}

fn detach_couplers(context: &mut Context, args: CouplersArgs) -> Result<Ack, Failure> {
    change_coupler(context, args.tag, |_| Coupler::Idle)
}

/// Toggles a coupler as the game does (vehicle/beamstate.lua).
fn toggle_couplers(context: &mut Context, args: CouplersArgs) -> Result<Ack, Failure> {
    const TIMED_SEARCH: Coupler = Coupler::Searching {
        remaining_s: TOGGLED_SEARCH_S,
    };
    let is_latched = context.port_vehicle()?.coupler.partner().is_some();
    if args.tag.is_some() && !args.force_auto_coupling {
        return if is_latched {
            detach_couplers(context, args)
        } else {
            attach_couplers(context, args)
        };
    }
    if is_latched && args.tag.is_none() {
        return detach_couplers(context, args);
    }

    // A toggle ends only a timed search, and not the endless one of an attach.
    change_coupler(context, args.tag, |old| match old {
        Coupler::Latched { .. } => old,
        Coupler::Searching { remaining_s } if remaining_s.is_finite() => Coupler::Idle,
        Coupler::Searching { .. } | Coupler::Idle => TIMED_SEARCH,
    })
}

/// Moves the vehicle's coupler to the state that `next_state` gives for its current one.
fn change_coupler(
    context: &mut Context,
    tag: Option<&str>,
    next_state: fn(Coupler) -> Coupler,
) -> Result<Ack, Failure> {
    if let Some(tag) = tag
        && tag != HITCH
    {
        let message = format!("there is no coupler '{tag}'; a vehicle has only '{HITCH}'");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
        return Ok(Ack);
    }

    let id = context.port_vehicle_id()?;
    let coupler = next_state(context.port_vehicle()?.coupler);
    if coupler.partner().is_none() {
        // The other vehicle has to let go too.
        context.game.world.uncouple(id);
    }
    context.port_vehicle()?.coupler = coupler;
    Ok(Ack)
}

/// Acknowledges a request that the game ignores, and tells the user why nothing happens.
pub(super) fn ignore(context: &mut Context, reason: &str) -> Result<Ack, Failure> {
    let request_type = context.call.request.kind().unwrap_or_default();
    let message = format!("{request_type} has no effect, since {reason}");
    context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    Ok(Ack)
}

fn load_cruise_control(context: &mut Context, args: CruiseControlArgs) -> Result<Ack, Failure> {
    let law = context.game.world.release.cruise_law;
    let vehicle = context.port_vehicle()?;
    if law == CruiseLaw::TimeGap && vehicle.is_cruising() {
        return ignore(
            context,
            "the cruise control is on already; use change_speed",
        );
    }

    let speed_mps = match args.speed {
        Some(speed) => speed.0.max(0.0),
        None => vehicle.velocity_mps().truncate().length(),
    };
    vehicle.start_cruise_control(law, speed_mps);
    if law == CruiseLaw::FollowOnly {
        let message = "the cruise control of this release ignores its speed, and acts only within \
                       50 m behind another vehicle";
        context.raise_notices([Notice::harmless(NoticeKind::Message, message)])?;
    }
    Ok(Ack)
}

fn unload_cruise_control(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.port_vehicle()?.stop_cruise_control();
    Ok(Ack)
}

fn change_cruise_speed(context: &mut Context, args: CruiseControlArgs) -> Result<Ack, Failure> {
    let vehicle = context.port_vehicle()?;
    if !vehicle.is_cruising() {
        return ignore(context, "the cruise control is off");
    }
    vehicle.change_cruise_speed(args.speed.map_or(0.0, |speed| speed.0.max(0.0)));
    Ok(Ack)
}

fn load_parking_assist(context: &mut Context, args: LoadParkingAssistArgs) -> Result<Ack, Failure> {
    let (id, _) = context.named_vehicle(args.vid)?;
    let world = &mut context.game.world;
    if !world.start_parking_assistant(id, args.park_assist, args.crawl) {
        return ignore(
            context,
            "the game has one parking assistant, which is on already",
        );
    }
    Ok(Ack)
}

fn unload_parking_assist(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    context.game.world.stop_parking_assistant();
    Ok(Ack)
}
