//! The form in which each action's module states what the action is and does.

use bytes::Bytes;
use tcom_protocol::{Dialect, Reply, Request};

use super::actions::ActionKind;
use super::fault::Fault;
use crate::delivery::Transmission;
use crate::reply_editor::ReplyEditor;
use crate::{Event, Rng};

/// Everything about an action whose parameter has the type `P`.
pub struct Definition<P> {
    /// The description of the action's key in the OpenAPI document.
    pub description: &'static str,
    pub usage: Usage,
    pub effect: Effect<P>,
    /// The ways in which the fuzzer and `--chaos` try the action. May be empty.
    pub faults: &'static [Fault],
}

/// The parts of a [`Definition`] that do not depend on the type of the parameter.
pub struct Facts {
    pub description: &'static str,
    pub usage: Usage,
    pub phase: Phase,
    pub faults: &'static [Fault],
}

impl<P> Definition<P> {
    pub const fn facts(&self) -> Facts {
        Facts {
            description: self.description,
            usage: self.usage,
            phase: self.effect.phase(),
            faults: self.faults,
        }
    }
}

/// The events and the other actions with which an action can be used.
#[derive(Clone, Copy)]
pub struct Usage {
    pub compatibility: Compatibility,
    /// An event other than a request for which a rule may take the action.
    pub other_event: Option<Event>,
    pub overlap: Overlap,
    /// The warning if the request has no reply to edit. The text continues a sentence that names
    /// the rule.
    pub warning_without_reply: Option<&'static str>,
}

impl Usage {
    /// The usage of an action that is only for requests, and of which the newest rule's counts.
    pub const fn new(compatibility: Compatibility) -> Self {
        Self {
            compatibility,
            other_event: None,
            overlap: Overlap::NewestWins,
            warning_without_reply: None,
        }
    }

    pub const fn also_for(mut self, event: Event) -> Self {
        self.other_event = Some(event);
        self
    }

    pub const fn overlap(mut self, overlap: Overlap) -> Self {
        self.overlap = overlap;
        self
    }

    pub const fn warns_without_reply(mut self, warning: &'static str) -> Self {
        self.warning_without_reply = Some(warning);
        self
    }
}

/// Decides which other actions the same rule may have. In addition, a rule may have only one action
/// of [`Phase::InsteadOfReply`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compatibility {
    /// The action has no effect unless some of the reply is sent.
    NeedsReply,
    /// The action has an effect even if no byte of the reply is sent.
    WorksWithoutReply,
    /// The action sends only a part of the reply.
    Truncates,
    /// The action sends no byte of the reply.
    Withholds,
    /// The action ends the connection, and withholds the reply unless another action truncates it.
    Disconnects,
    /// The action goes with no other.
    StandsAlone,
}

/// Decides what happens when several rules with the action fire for one request.
#[derive(Clone, Copy)]
pub enum Overlap {
    /// Only the action of the newest rule applies.
    NewestWins,
    /// The action counts as the given one, and the newest rule with either of the two wins.
    CountsAs(ActionKind),
    /// The actions of all rules apply, oldest first.
    AllApply,
}

/// The steps of answering a request, in order. [`Effect`] describes each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    BeforeRequest,
    InsteadOfReply,
    OnReply,
    OnPayload,
    OnTransport,
}

/// An action's phase, with the function that carries the action out.
pub enum Effect<P> {
    /// Tells the server what to do before it serves the request.
    BeforeRequest(fn(&P, &mut Preparation)),
    /// Returns the replies to send instead of serving the request. `None` leaves the request to an
    /// older rule or to the backend.
    InsteadOfReply(fn(&P, &StubInput) -> Option<Vec<Reply>>),
    /// Edits the first reply as a decoded message.
    OnReply(fn(&P, &mut ReplyEditor)),
    /// Edits the bytes of the first reply. The length prefix is computed afterwards.
    OnPayload(fn(&P, &mut Vec<u8>, &mut Rng)),
    /// Changes the bytes of all replies with their length prefixes, or the way they are written.
    OnTransport(fn(&P, &mut Transmission)),
}

/// The data that the actions of one phase work on.
pub enum Target<'a, 'b> {
    Preparation(&'a mut Preparation),
    Stub(&'a StubInput<'b>, &'a mut Option<Vec<Reply>>),
    Reply(&'a mut ReplyEditor<'b>),
    Payload(&'a mut Vec<u8>, &'a mut Rng),
    Transport(&'a mut Transmission<'b>),
}

impl<P> Effect<P> {
    const fn phase(&self) -> Phase {
        match self {
            Self::BeforeRequest(_) => Phase::BeforeRequest,
            Self::InsteadOfReply(_) => Phase::InsteadOfReply,
            Self::OnReply(_) => Phase::OnReply,
            Self::OnPayload(_) => Phase::OnPayload,
            Self::OnTransport(_) => Phase::OnTransport,
        }
    }

    /// Calls the effect's function, if `target` belongs to the effect's phase.
    pub fn apply(&self, parameter: &P, target: Target) {
        match (self, target) {
            (Self::BeforeRequest(prepare), Target::Preparation(preparation)) => {
                prepare(parameter, preparation);
            }
            (Self::InsteadOfReply(answer), Target::Stub(input, replies)) => {
                *replies = answer(parameter, input);
            }
            (Self::OnReply(edit), Target::Reply(editor)) => edit(parameter, editor),
            (Self::OnPayload(edit), Target::Payload(payload, rng)) => edit(parameter, payload, rng),
            (Self::OnTransport(change), Target::Transport(transmission)) => {
                change(parameter, transmission);
            }
            _ => {}
        }
    }
}

/// The things that the server does before it serves a request.
#[derive(Debug, Default)]
pub struct Preparation {
    /// The status with which the server exits at once.
    pub exit_status: Option<u8>,
    /// Whether the server closes the port of the request's vehicle.
    pub closes_port: bool,
    /// The game-engine requests to serve first.
    pub injected_requests: Vec<Request>,
}

/// The data from which an action can answer a request.
pub struct StubInput<'a> {
    pub request: &'a Request,
    pub dialect: &'a Dialect,
    /// The encoded replies to the last equal request, if they have been cached.
    pub cached_replies: Option<&'a [Bytes]>,
}
