//! `--on-miss sim`: a second backend that gets every request, so that it can answer any miss.

use backend_api::{Backend, Call, Effect, Host};
use server_core::{LocalServer, Notices};
use tcom_capture::ScenarioPaths;
use tcom_protocol::{Failure, Reply, Request};

/// The backend that answers the misses of a replay.
pub(crate) struct Fallback {
    /// A server of its own keeps the backend from opening ports.
    pub server: LocalServer<'static>,
    /// The backend's notices, which are held back until one of its replies is used.
    notices: Notices,
    /// The client knows a scenario by its recorded path, which may not be the backend's.
    scenario_paths: ScenarioPaths,
}

impl Fallback {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        let notices = Notices::held_back();
        Self {
            server: LocalServer::new(backend, notices.clone()),
            notices,
            scenario_paths: ScenarioPaths::default(),
        }
    }

    /// Passes a request to the backend. Returns its replies, which are used only after a miss.
    pub fn handle(
        &mut self,
        vehicle: Option<&str>,
        call: Call,
        effects: &mut Vec<Effect>,
    ) -> Vec<Reply> {
        let redirected = self
            .scenario_paths
            .present_path(call.request.message_type(), call.request.table())
            .map(|path| {
                let mut fields = call.request.table().clone();
                fields.set("path", path);
                Request::new(fields)
            });
        let request = redirected.as_ref().unwrap_or(call.request);
        let answer = self.server.serve(vehicle, request, call.dialect);
        for Reply(reply) in &answer.replies {
            self.scenario_paths.note_reply(reply);
        }
        effects.push(Effect::RunFrames(answer.frames));
        answer.replies
    }

    /// Raises the notices that were held back.
    pub fn report_notices(&mut self, host: &mut dyn Host) -> Result<(), Failure> {
        let mut counts = self.notices.report_since_reset().counts;
        self.notices.clear();
        counts.sort();
        for (notice, _) in counts {
            host.notice(notice)?;
        }
        Ok(())
    }
}
