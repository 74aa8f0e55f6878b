//! Driving aids, couplers and tyres.

use serde::Deserialize;

use super::declaration::{Port, query, setter};
use super::{Ack, Arguments, Data, NameOrId, NoArgs, VehicleArgs, Within};
use crate::{Failure, Request};

messages! {
    /// A message about a vehicle's driving aids, couplers or tyres.
    pub enum EquipmentMessage: "Equipment and driver assistance";

    /// Lets the air out of one tyre.
    DeflateTire(DeflateTireArgs) -> Ack = setter(Port::Vehicle)
        .since(21)
        .keys(&["wheelId"])
        .reply("CompletedDeflateTire");

    /// Reads the mode of the stability control, which is `none` if the vehicle has none.
    GetESCMode(NoArgs) -> Data<&'static str> = query(Port::Vehicle)
        .since(26)
        .reply("ESCMode")
        .stored();

    /// Chooses the mode of the stability control.
    SetESCMode(SetEscModeArgs<'a>) -> Ack = setter(Port::Vehicle)
        .since(26)
        .keys(&["mode"])
        .reply("ESCModeSet");

    /// Switches the stability control to its next mode.
    CycleESCMode(NoArgs) -> Ack = setter(Port::Vehicle)
        .since(26)
        .reply("ESCModeCycled");

    /// Lets the couplers latch on to those of another vehicle.
    AttachCouplers(CouplersArgs<'a>) -> Ack = setter(Port::Vehicle)
        .since(22)
        .keys(&["tag"]);

    /// Releases the couplers.
    DetachCouplers(CouplersArgs<'a>) -> Ack = setter(Port::Vehicle)
        .since(22)
        .keys(&["tag"])
        .flags(&["forceLocked", "forceWelded"]);

    /// Lets idle couplers search for a partner, and releases all others.
    ToggleCouplers(CouplersArgs<'a>) -> Ack = setter(Port::Vehicle)
        .since(22)
        .keys(&["tag"])
        .flags(&["forceAutoCoupling", "forceLocked", "forceWelded"]);

    /// Switches the adaptive cruise control on.
    LoadACC(CruiseControlArgs) -> Ack = setter(Port::Vehicle)
        .since(22)
        .keys(&["speed", "vid"])
        .flags(&["debug", "debugFlag"])
        .reply("ACCloaded");

    /// Switches the adaptive cruise control off.
    UnloadACC(NoArgs) -> Ack = setter(Port::Vehicle)
        .since(22)
        .reply("ACCunloaded");

    /// Changes the speed of the adaptive cruise control, if that is on.
    ChangeACCSpeed(CruiseControlArgs) -> Ack = setter(Port::Vehicle)
        .since(27)
        .keys(&["speed"])
        .reply("ACCSpeedChanged");

    /// Does what [`LoadUltrasonicADAS`] does, under its name in protocol v1.23.
    LoadUSSADAS(LoadParkingAssistArgs<'a>) -> Ack = setter(Port::Ge)
        .between(23, 23)
        .keys(&["vid"])
        .flags(&["blindSpot", "crawl", "parkAssist", "visualised"])
        .reply("USSADASloaded");

    /// Does what [`UnloadUltrasonicADAS`] does, under its name in protocol v1.23.
    UnloadUSSADAS(NoArgs) -> Ack = setter(Port::Ge)
        .between(23, 23)
        .reply("USSADASunloaded");

    /// Sets up a vehicle's ultrasonic driving aids.
    LoadUltrasonicADAS(LoadParkingAssistArgs<'a>) -> Ack = setter(Port::Ge)
        .since(24)
        .keys(&["vid"])
        .flags(&["blindSpot", "crawl", "is_visualised", "parkAssist"])
        .reply("UltrasonicADASloaded");

    /// Switches the ultrasonic driving aids off.
    UnloadUltrasonicADAS(NoArgs) -> Ack = setter(Port::Ge)
        .since(24)
        .reply("UltrasonicADASunloaded");
}

/// The arguments of [`DeflateTire`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeflateTireArgs {
    /// The index of the wheel.
    pub wheel_id: i64,
}

/// The arguments of [`SetESCMode`].
#[derive(Debug)]
pub struct SetEscModeArgs<'a> {
    /// The key of the mode, such as `off`.
    pub mode: &'a str,
}

impl<'a> Arguments<'a> for SetEscModeArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            mode: request.field("mode")?,
        })
    }
}

/// The arguments of [`AttachCouplers`], [`DetachCouplers`] and [`ToggleCouplers`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CouplersArgs<'a> {
    /// The tag of the couplers that are meant, or `None` for all couplers.
    pub tag: Option<&'a str>,
    /// Whether a toggle with a tag starts or ends a timed search, as one without a tag does.
    #[serde(default)]
    pub force_auto_coupling: bool,
}

/// The arguments of [`LoadACC`] and [`ChangeACCSpeed`].
#[derive(Debug, Deserialize)]
pub struct CruiseControlArgs {
    /// The speed to hold, in m/s. A negative one counts as 0. Without one, [`LoadACC`] holds the
    /// present speed.
    pub speed: Option<Within<-1000, 1000>>,
}

/// The arguments of [`LoadUltrasonicADAS`] and [`LoadUSSADAS`].
#[derive(Debug)]
pub struct LoadParkingAssistArgs<'a> {
    /// The vehicle's name or id.
    pub vid: NameOrId<'a>,
    /// Whether the parking assist is on.
    pub park_assist: bool,
    /// Whether the gearbox creeps, so that the parking assist has to brake harder.
    pub crawl: bool,
}

impl<'a> Arguments<'a> for LoadParkingAssistArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            vid: VehicleArgs::parse(request)?.vid,
            park_assist: request.field::<Option<bool>>("parkAssist")?.unwrap_or(true),
            crawl: request.field::<Option<bool>>("crawl")?.unwrap_or(true),
        })
    }
}
