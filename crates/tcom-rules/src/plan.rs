//! Runs the actions of all rules that have fired for one request, phase by phase.
//!
//! Every fired rule acts. Where two rules have the same action, the action's [`Overlap`] decides.

use std::cmp::Reverse;
use std::sync::Arc;

use bytes::Bytes;
use tcom_protocol::{Dialect, Frame, Reply, Request};

use crate::delivery::Transmission;
use crate::reply_editor::{self, ReplyEditor};
use crate::then::actions::Action;
use crate::then::definition::{Overlap, Phase, Preparation, StubInput, Target};
use crate::{Delivery, Rng, Rule};

/// Identifies equal requests for the `stale` action: a hash of the vehicle whose port the request
/// came to, and of the request without its `_id`.
pub(crate) type CacheKey = u64;

/// The result of applying a [`Plan`] to the replies to its request.
#[derive(Debug, Default)]
pub struct AppliedPlan {
    /// The frames that reach the client complete, for the journal and the taps.
    pub frames: Vec<Frame>,
    /// The bytes that are actually written.
    pub delivery: Delivery,
    /// One message for each patch that found nothing to change.
    pub patch_warnings: Vec<String>,
}

/// A rule that has fired, with its id in the rule set.
#[derive(Debug)]
pub(crate) struct FiredRule {
    pub id: u64,
    pub rule: Arc<Rule>,
}

/// The actions that the rules take on one request and its replies.
#[derive(Debug)]
pub struct Plan {
    /// The rules that have fired, oldest first.
    fired: Vec<FiredRule>,
    rng: Rng,
    preparation: Preparation,
    /// The key under which to cache the real replies, if a `stale` rule may want them later.
    pub(crate) cache_key: Option<CacheKey>,
    /// The encoded replies to the last equal request, for the `stale` action.
    cached_replies: Option<Vec<Bytes>>,
}

impl Plan {
    pub(crate) fn new(
        fired: Vec<FiredRule>,
        rng: Rng,
        cache_key: Option<CacheKey>,
        cached_replies: Option<Vec<Bytes>>,
    ) -> Self {
        let mut preparation = Preparation::default();
        for (_, action) in actions_in_phase(&fired, Phase::BeforeRequest) {
            action.apply(Target::Preparation(&mut preparation));
        }
        Self {
            fired,
            rng,
            preparation,
            cache_key,
            cached_replies,
        }
    }

    /// Returns the ids of the rules that have fired.
    pub fn rule_ids(&self) -> Vec<u64> {
        self.fired.iter().map(|fired| fired.id).collect()
    }

    /// Returns the exit status, if a rule ends the server at once.
    pub fn exit_status(&self) -> Option<u8> {
        self.preparation.exit_status
    }

    /// Whether a rule closes the port of the request's vehicle.
    pub fn closes_port(&self) -> bool {
        self.preparation.closes_port
    }

    /// Takes the game-engine requests to serve before the client's request.
    pub fn take_injected_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.preparation.injected_requests)
    }

    /// Returns the replies to send instead of serving the request, or `None` to serve it. The
    /// newest rule that has an answer gives the replies.
    pub fn stub_replies(&mut self, request: &Request, dialect: &Dialect) -> Option<Vec<Reply>> {
        let input = StubInput {
            request,
            dialect,
            cached_replies: self.cached_replies.as_deref(),
        };
        let mut actions = actions_in_phase(&self.fired, Phase::InsteadOfReply);
        actions.sort_by_key(|&(rule_id, _)| Reverse(rule_id));

        for (_, action) in actions {
            let mut replies = None;
            action.apply(Target::Stub(&input, &mut replies));
            if replies.is_some() {
                // Only real replies are cached for `stale`.
                self.cache_key = None;
                return replies;
            }
        }
        None
    }

    /// Applies the plan to the encoded replies, of which there may be none. Actions that edit a
    /// message edit only the first reply.
    pub fn apply(mut self, mut frames: Vec<Frame>, dialect: &Dialect) -> AppliedPlan {
        let patch_warnings = match frames.first_mut() {
            Some(first) => {
                let warnings = self.edit_reply(first, dialect);
                self.edit_payload(first);
                warnings
            }
            None => self.warnings_without_reply(),
        };

        let mut transmission = Transmission::new(frames, &mut self.rng);
        for (_, action) in actions_in_phase(&self.fired, Phase::OnTransport) {
            action.apply(Target::Transport(&mut transmission));
        }
        let (frames, delivery) = transmission.finish();
        AppliedPlan {
            frames,
            delivery,
            patch_warnings,
        }
    }

    /// Runs the actions that edit the decoded reply, and returns their warnings.
    fn edit_reply(&mut self, frame: &mut Frame, dialect: &Dialect) -> Vec<String> {
        let actions = actions_in_phase(&self.fired, Phase::OnReply);
        if actions.is_empty() {
            return Vec::new();
        }
        let mut editor = match ReplyEditor::new(&frame.payload, dialect, &mut self.rng) {
            Ok(editor) => editor,
            Err(cause) => {
                let (rule_id, _) = actions[0];
                return vec![format!("rule {rule_id} cannot edit the reply. {cause}")];
            }
        };

        let mut warnings = Vec::new();
        for (rule_id, action) in actions {
            action.apply(Target::Reply(&mut editor));
            for warning in editor.warnings.drain(..) {
                warnings.push(format!("rule {rule_id} {warning}"));
            }
        }
        warnings.extend(editor.growth_limit_warning());
        frame.payload = reply_editor::encode(&editor.message).into();
        warnings
    }

    /// Runs the actions that edit the reply's bytes.
    fn edit_payload(&mut self, frame: &mut Frame) {
        let actions = actions_in_phase(&self.fired, Phase::OnPayload);
        if actions.is_empty() {
            return;
        }
        let mut payload = frame.payload.to_vec();
        for (_, action) in actions {
            action.apply(Target::Payload(&mut payload, &mut self.rng));
        }
        frame.payload = payload.into();
    }

    /// Returns the warnings of the actions that would have edited a reply, if there had been one.
    fn warnings_without_reply(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for phase in [Phase::OnReply, Phase::OnPayload] {
            for (rule_id, action) in actions_in_phase(&self.fired, phase) {
                if let Some(warning) = action.kind().facts().usage.warning_without_reply {
                    warnings.push(format!("rule {rule_id} {warning}"));
                }
            }
        }
        warnings
    }
}

/// Returns the actions of one phase that no newer rule overrides, each with its rule's id. They
/// come in the order of the list of actions, and oldest first within one kind.
fn actions_in_phase(fired: &[FiredRule], phase: Phase) -> Vec<(u64, &Action)> {
    let mut actions = Vec::new();
    let mut taken_kinds = Vec::new();
    for FiredRule { id, rule } in fired.iter().rev() {
        for action in rule.then.actions() {
            let facts = action.kind().facts();
            if facts.phase != phase {
                continue;
            }
            let exclusive_kind = match facts.usage.overlap {
                Overlap::NewestWins => Some(action.kind()),
                Overlap::CountsAs(kind) => Some(kind),
                Overlap::AllApply => None,
            };
            if let Some(kind) = exclusive_kind {
                if taken_kinds.contains(&kind) {
                    continue;
                }
                taken_kinds.push(kind);
            }
            actions.push((*id, action));
        }
    }
    actions.sort_by_key(|&(rule_id, action)| (action.kind(), rule_id));
    actions
}
