//! Traffic signals.
//!
//! In the game's terms, an instance is one signal, a controller times the signals on one axis of a
//! junction, and a sequence lets the controllers of a junction take turns.

use serde::Deserialize;

use super::declaration::{Port, query, setter_with_result};
use super::{Arguments, Count, Data, Map, NamedVector, NoArgs, Within};
use crate::{Failure, Request, Value};

/// One of a controller's states: 1 for green, 2 for yellow and 3 for red.
pub type SignalStateNumber = Count<1, 3>;

messages! {
    /// A message about traffic signals.
    pub enum SignalsMessage: "Traffic signals";

    /// Describes all signals.
    ListTrafficSignalInstances(NoArgs) -> Data<Vec<SignalDescription>> = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalInstances");

    /// Describes a signal with its controller and its sequence, or all of them if none is named.
    GetTrafficSignalEditorData(SignalEditorDataArgs<'a>) -> Data<SignalEditorData> = query(Port::Ge)
        .since(27)
        .keys(&["instance_name"])
        .reply("TrafficSignalEditorData");

    /// Describes one signal.
    GetTrafficSignalInstanceState(SignalInstanceArgs<'a>) -> Data<SignalInstanceState> =
        query(Port::Ge)
        .since(27)
        .keys(&["instance_name"])
        .reply("TrafficSignalInstanceState");

    /// Lists the signals on each link of the navigation graph, by the link's first node and then by
    /// its second (ge/extensions/core/trafficSignals.lua).
    GetTrafficSignalMapNodes(NoArgs) -> Data<Map<Map<Vec<SignalOnLink>>>> = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalMapNodes");

    /// Describes all signals, controllers and sequences.
    GetTrafficSignalTimingSnapshot(NoArgs) -> Data<SignalTiming> = query(Port::Ge)
        .since(27)
        .reply("TrafficSignalTimingSnapshot");

    /// Changes how long one of a controller's states lasts.
    SetTrafficSignalControllerDuration(SignalDurationArgs<'a>) -> Data<SignalControllerChange> =
        setter_with_result(Port::Ge)
        .since(27)
        .keys(&["controller_name", "duration_sec", "state_index"])
        .reply("TrafficSignalControllerDuration");

    /// Makes a signal show one light whatever the time, or releases it if no state is given.
    SetTrafficSignalStrictState(SignalInstanceArgs<'a>) -> Data<SignalChange> =
        setter_with_result(Port::Ge)
        .since(27)
        .keys(&["instance_name", "state_index"])
        .reply("TrafficSignalStrictState");
}

/// The arguments of a request about one signal.
#[derive(Debug, Deserialize)]
pub struct SignalInstanceArgs<'a> {
    /// The signal's name.
    pub instance_name: &'a str,
    /// The state that [`SetTrafficSignalStrictState`] forces on the signal.
    pub state_index: Option<SignalStateNumber>,
}

/// The arguments of [`GetTrafficSignalEditorData`].
#[derive(Debug)]
pub struct SignalEditorDataArgs<'a> {
    /// The signal, if the request names one.
    pub signal: Option<SignalInstanceArgs<'a>>,
}

impl<'a> Arguments<'a> for SignalEditorDataArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        let signal = if request["instance_name"].is_truthy() {
            Some(request.parse()?)
        } else {
            None
        };
        Ok(Self { signal })
    }
}

/// The arguments of [`SetTrafficSignalControllerDuration`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SignalDurationArgs<'a> {
    pub controller_name: &'a str,
    pub state_index: SignalStateNumber,
    /// The state never ends if this is negative.
    pub duration_sec: Within<-1, 1_000_000_000>,
}

wire_struct! {
    /// One signal, and the light that it shows.
    pub struct SignalDescription {
        id: f64,
        name: String,
        state: &'static str,
        /// The name of the action that the light asks of drivers.
        action: &'static str,
        pos: [f64; 3],
        dir: [f64; 3],
        controller_id as "controllerId": f64,
        sequence_id as "sequenceId": f64,
    }
}

wire_struct! {
    /// The result of [`GetTrafficSignalInstanceState`]: a [`SignalDescription`] whose vectors are
    /// maps.
    pub struct SignalInstanceState {
        id: f64,
        name: String,
        state: &'static str,
        action: &'static str,
        controller_id as "controllerId": f64,
        sequence_id as "sequenceId": f64,
        pos: NamedVector,
        dir: NamedVector,
    }
}

wire_struct! {
    /// One signal in the result of [`GetTrafficSignalMapNodes`].
    pub struct SignalOnLink {
        name as "instance": String,
        pos: [f64; 3],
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
    }
}

wire_struct! {
    /// One turn of a sequence.
    pub struct SignalPhase {
        controller_ids as "controllerIds": Vec<f64>,
    }
}

wire_struct! {
    /// All signals, controllers and sequences at one time.
    pub struct SignalTiming {
        timer_s as "timer": f64,
        instances: Vec<SignalDescription>,
        controllers: Vec<SignalControllerDescription>,
        sequences: Vec<SignalSequenceDescription>,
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
    Single(SingleSignalTiming),
}

impl From<SignalEditorData> for Value {
    fn from(data: SignalEditorData) -> Self {
        match data {
            SignalEditorData::All(timing) => timing.into(),
            SignalEditorData::Single(timing) => timing.into(),
        }
    }
}

wire_struct! {
    /// The result of [`SetTrafficSignalStrictState`].
    pub struct SignalChange {
        before: SignalDescription,
        after: SignalDescription,
    }
}

wire_struct! {
    /// The result of [`SetTrafficSignalControllerDuration`].
    pub struct SignalControllerChange {
        before: SignalControllerDescription,
        after: SignalControllerDescription,
    }
}
