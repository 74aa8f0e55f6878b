//! Traffic signals.
//!
//! In the game's terms, an instance is one signal, a controller times the signals on one axis of a
//! junction, and a sequence lets the controllers of a junction take turns.

use super::declaration::{Port, query, setter_with_result};
use super::{Arguments, Data, Map, NamedVector, NoArgs};
use crate::{Failure, Request, Table, Value};

messages! {
    /// A message about traffic signals.
    pub enum SignalsMessage: "Traffic signals";

    /// Reads the state of every signal.
    ListTrafficSignalInstances(NoArgs) -> Data<Vec<SignalState>> = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalInstances");

    /// Describes a signal with its controller and its sequence, or all of them if none is named.
    GetTrafficSignalEditorData(SignalEditorDataArgs<'a>) -> Data<SignalEditorData> = query(Port::Ge)
        .since(27)
        .keys(&["instance_name"])
        .reply("TrafficSignalEditorData");

    /// Reads the state of one signal.
    GetTrafficSignalInstanceState(SignalInstanceArgs<'a>) -> Data<SignalState> =
        query(Port::Ge)
        .since(27)
        .keys(&["instance_name"])
        .reply("TrafficSignalInstanceState");

    /// Lists the signals on each link of the navigation graph, by the link's first node and then by
    /// its second (ge/extensions/core/trafficSignals.lua).
    GetTrafficSignalMapNodes(NoArgs) -> Data<Map<Map<Vec<SignalOnLink>>>> = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalMapNodes");

    /// Describes all signals, controllers and sequences, and the progress of the sequences.
    GetTrafficSignalTimingSnapshot(NoArgs) -> Data<SignalTiming> = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalTimingSnapshot");

    /// Changes how long one of a controller's states lasts, and resets the signals' timer.
    SetTrafficSignalControllerDuration(SignalDurationArgs<'a>) -> Data<SignalControllerChange> =
        setter_with_result(Port::Ge)
        .since(27)
        .keys(&["controller_name", "duration_sec", "state_index"])
        .reply("TrafficSignalControllerDuration");

    /// Makes a signal show one light until its controller changes, or releases it if no state is
    /// given.
    SetTrafficSignalStrictState(SignalStrictStateArgs<'a>) -> Data<SignalChange> =
        setter_with_result(Port::Ge)
        .since(27)
        .keys(&["instance_name", "state_index"])
        .reply("TrafficSignalStrictState");
}

/// Reads a name that a request must have. The error's text and kind are the game's own
/// (ge/extensions/tech/techCore.lua), like those of the other arguments here.
fn required_name<'a>(request: &'a Request, key: &'static str) -> Result<&'a str, Failure> {
    if !request[key].is_truthy() {
        return Err(Failure::value_error(format!("{key} is required")));
    }
    request.field(key)
}

/// The arguments of a request about one signal.
#[derive(Debug)]
pub struct SignalInstanceArgs<'a> {
    /// The signal's name.
    pub instance_name: &'a str,
}

impl<'a> Arguments<'a> for SignalInstanceArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        let instance_name = required_name(request, "instance_name")?;
        Ok(Self { instance_name })
    }
}

/// The arguments of [`SetTrafficSignalStrictState`].
#[derive(Debug)]
pub struct SignalStrictStateArgs<'a> {
    /// The signal's name.
    pub instance_name: &'a str,
    /// The number of one of the controller's states, counted from 1. `None` releases the signal.
    pub state_index: Option<f64>,
}

impl<'a> Arguments<'a> for SignalStrictStateArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        let instance_name = required_name(request, "instance_name")?;
        let state_index = match request["state_index"] {
            Value::Nil => None,
            Value::Number(number) if number > 0.0 => Some(number),
            _ => {
                return Err(Failure::value_error(
                    "state_index must be a positive int or nil",
                ));
            }
        };
        Ok(Self {
            instance_name,
            state_index,
        })
    }
}

/// The arguments of [`GetTrafficSignalEditorData`].
#[derive(Debug, serde::Deserialize)]
pub struct SignalEditorDataArgs<'a> {
    /// The signal's name, if the request is about one signal.
    pub instance_name: Option<&'a str>,
}

/// The arguments of [`SetTrafficSignalControllerDuration`].
#[derive(Debug)]
pub struct SignalDurationArgs<'a> {
    /// The controller's name.
    pub controller_name: &'a str,
    /// The number of one of the controller's states, counted from 1.
    pub state_index: f64,
    /// The state's new duration. The state never ends if this is negative.
    pub duration_s: f64,
}

impl<'a> Arguments<'a> for SignalDurationArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        let number_from = |key, min: f64, error: &str| {
            let number = request[key].as_number().filter(|number| *number >= min);
            number.ok_or_else(|| Failure::value_error(error))
        };
        Ok(Self {
            controller_name: required_name(request, "controller_name")?,
            state_index: number_from(
                "state_index",
                1.0,
                "state_index must be a positive int (1-based)",
            )?,
            duration_s: number_from(
                "duration_sec",
                -1.0,
                "duration_sec must be >= -1 (-1 = infinite in editor)",
            )?,
        })
    }
}

wire_struct! {
    /// One signal, and the light that it shows.
    pub struct SignalState {
        name: String,
        state: &'static str,
        /// The name of the action that the light asks of drivers.
        action: &'static str,
        controller_id: f64,
        sequence_id: f64,
        pos: [f64; 3],
        /// The list of all signals has no directions.
        dir: Option<[f64; 3]>,
    }
}

wire_struct! {
    /// One signal as the game's editor stores it.
    pub struct SignalDescription {
        id: f64,
        name: String,
        pos: [f64; 3],
        dir: [f64; 3],
        controller_id as "controllerId": f64,
        sequence_id as "sequenceId": f64,
        starts_disabled as "startDisabled": bool,
    }
}

wire_struct! {
    /// One signal in the result of [`GetTrafficSignalMapNodes`].
    pub struct SignalOnLink {
        name as "instance": String,
        pos: NamedVector,
        state: &'static str,
        /// The action that the light asks of drivers: 0 for none, 1 for alert and 2 for stop.
        action: u8,
    }
}

wire_struct! {
    /// A controller, with the cycle of its states.
    pub struct SignalControllerDescription {
        id: f64,
        name: String,
        kind as "type": &'static str,
        is_simple as "isSimple": bool,
        /// The number of the default state, counted from 1.
        default_index as "defaultIndex": u8,
        states: Vec<SignalControllerState>,
        /// The sum of the states' durations, which only the timing snapshot has.
        total_duration_s as "totalDuration": Option<f64>,
    }
}

wire_struct! {
    /// One state in a controller's cycle.
    pub struct SignalControllerState {
        state: &'static str,
        /// The duration is negative for a state that never ends.
        duration_s as "duration": f64,
    }
}

wire_struct! {
    /// The order in which the controllers of one junction take turns.
    pub struct SignalSequenceDescription {
        id: f64,
        name: String,
        start_time_s as "startTime": f64,
        phases: Vec<SignalPhase>,
        starts_disabled as "startDisabled": bool,
        ignores_timer as "ignoreTimer": bool,
        /// The fields of [`SignalSequenceProgress`], which only the timing snapshot has.
        progress as ..: Table,
    }
}

wire_struct! {
    /// How far a sequence has come in its cycle. Steps and phases are counted from 1.
    pub struct SignalSequenceProgress {
        is_active as "active": bool,
        step as "currStep": f64,
        phase as "currPhase": f64,
        total_duration_s as "totalDuration": f64,
    }
}

wire_struct! {
    /// One turn of a sequence.
    pub struct SignalPhase {
        controller_ids as "controllerIds": Vec<f64>,
        total_duration_s as "totalDuration": f64,
    }
}

wire_struct! {
    /// All signals, controllers and sequences at one time.
    pub struct SignalTiming {
        timer_s as "timer": f64,
        instances: Vec<SignalDescription>,
        controllers: Vec<SignalControllerDescription>,
        sequences: Vec<SignalSequenceDescription>,
        /// Whether the timer runs. Only the timing snapshot has this field.
        is_active as "active": Option<bool>,
        /// Whether the level has signals. Only the timing snapshot has this field.
        is_loaded as "loaded": Option<bool>,
    }
}

wire_struct! {
    /// One signal with its controller and its sequence, at one time.
    pub struct SingleSignalTiming {
        timer_s as "timer": f64,
        instance: SignalDescription,
        controller: SignalControllerDescription,
        sequence: SignalSequenceDescription,
    }
}

/// The result of [`GetTrafficSignalEditorData`].
pub enum SignalEditorData {
    /// The request has named no signal.
    All(SignalTiming),
    /// The request has named a signal.
    Single(Box<SingleSignalTiming>),
}

impl From<SignalEditorData> for Value {
    fn from(data: SignalEditorData) -> Self {
        match data {
            SignalEditorData::All(timing) => timing.into(),
            SignalEditorData::Single(timing) => (*timing).into(),
        }
    }
}

wire_struct! {
    /// The result of [`SetTrafficSignalStrictState`].
    pub struct SignalChange {
        name as "instance": String,
        state_index: Option<f64>,
        before: SignalState,
        after: SignalState,
    }
}

wire_struct! {
    /// The result of [`SetTrafficSignalControllerDuration`].
    pub struct SignalControllerChange {
        controller_name: String,
        state_index: f64,
        duration_s as "duration_sec": f64,
        before: SignalControllerDescription,
        after: SignalControllerDescription,
    }
}
