//! The argument of every handler, and the helpers that the handlers share.

use backend_api::{Call, Effect, Host, Notice, NoticeKind, Origin, Sender, VehicleKey};
use glam::DQuat;
use platform::memory::OverBudget;
use sim_content::geometry;
use sim_core::{Pose, Vehicle, VehicleId};
use tcom_protocol::Failure;
use tcom_protocol::messages::{Ack, Arguments, Message, NameOrId, NoArgs};

use super::{Handled, Response};
use crate::game::{Game, LoadedScenario};
use crate::installation::Installation;
use crate::vehicle_session::VehicleSession;

/// Everything that a handler can reach: the request, the game, and the server that hosts it.
pub struct Context<'a> {
    pub game: &'a mut Game,
    pub installation: &'a mut Installation,
    pub call: Call<'a>,
    /// The things that the server is to do once the request has been handled.
    pub effects: &'a mut Vec<Effect>,
    /// Whether Lua has made the request. Lua calls the game's functions directly, so it does not
    /// meet the quirks of the game's handlers.
    pub(super) is_from_lua: bool,
    /// The server, or `None` if no request is being handled, as in a frame's Lua hooks.
    host: Option<&'a mut dyn Host>,
}

impl<'a> Context<'a> {
    pub fn new(
        game: &'a mut Game,
        installation: &'a mut Installation,
        call: Call<'a>,
        effects: &'a mut Vec<Effect>,
        host: Option<&'a mut dyn Host>,
    ) -> Self {
        Self {
            game,
            installation,
            call,
            effects,
            is_from_lua: false,
            host,
        }
    }

    /// Returns the context for a request that is made while this one is being handled.
    pub(super) fn nested<'inner>(&'inner mut self, call: Call<'inner>) -> Context<'inner> {
        let host = self.host.as_mut().map(|host| &mut **host as &mut dyn Host);
        Context::new(self.game, self.installation, call, self.effects, host)
    }

    /// Parses the arguments of the message `M`, and calls its handler. The first parameter only
    /// ties the handler's types to the message's.
    pub(super) fn serve<M: Message, R: Into<Response<M::Reply>>>(
        &mut self,
        _message: M,
        handler: fn(&mut Self, M::Args<'a>) -> Result<R, Failure>,
    ) -> Handled {
        let args = M::Args::parse(self.call.request)?;
        let response: Response<M::Reply> = handler(self, args)?.into();
        Ok(response.into_fields())
    }

    /// Checks the values of the fields `pos` and `rot`, and converts them into a pose.
    pub(super) fn checked_pose(
        &self,
        pos: [f64; 3],
        rot: Option<[f64; 4]>,
        default_rotation: DQuat,
    ) -> Result<Pose, Failure> {
        let mut pose = geometry::checked_pose(pos, rot)
            .map_err(|(field, rule)| self.bad_field(field, &rule))?;
        if rot.is_none() {
            pose.rotation = default_rotation;
        }
        Ok(pose)
    }

    /// Returns an error in the form that [`Self::parse`] gives, for a rule that parsing cannot
    /// check.
    pub(super) fn bad_field(&self, field: &str, rule: &str) -> Failure {
        self.call.request.bad_field(field, rule)
    }

    /// Returns the error for a request that the memory budget has no room for.
    pub(super) fn over_budget(&self, cause: &OverBudget) -> Failure {
        let request_type = self.call.request.kind().unwrap_or_default();
        Failure::error(format!("{request_type} is refused, since {cause}."))
    }

    /// Passes notices to the host. Fails if the host refuses the request because of one of them.
    pub fn raise_notices(
        &mut self,
        notices: impl IntoIterator<Item = Notice>,
    ) -> Result<(), Failure> {
        for notice in notices {
            match &mut self.host {
                Some(host) => host.notice(notice)?,
                None => self.effects.push(Effect::Notice(notice)),
            }
        }
        Ok(())
    }

    /// Returns the error for a request that the mock does not serve, and raises a notice too.
    /// Programs catch errors, so the error alone could go unnoticed.
    pub(super) fn refuse(&mut self, reason: String) -> Failure {
        // The reply is an error whether or not the host allows the notice.
        let _ = self.raise_notices([Notice::new(NoticeKind::Message, &reason)]);
        Failure::not_handled(&reason)
    }

    /// Returns the vehicle that a field of the request names.
    pub(super) fn named_vehicle(&self, wanted: NameOrId) -> Result<(VehicleId, &Vehicle), Failure> {
        if let Some(id) = self.game.find_vehicle(wanted)
            && let Some(vehicle) = self.game.world.vehicle(id)
        {
            return Ok((id, vehicle));
        }
        Err(Failure::error(vehicle_not_found(wanted)))
    }

    /// Returns the id of the vehicle on whose port the request arrived, or `None` for the
    /// game-engine port. The vehicle may have been removed since.
    pub fn origin_vehicle_id(&self) -> Option<VehicleId> {
        match self.call.origin {
            Origin::Vehicle(VehicleKey(id)) => Some(VehicleId(id)),
            Origin::Ge => None,
        }
    }

    /// Returns the id of the vehicle on whose port the request arrived. Fails if there is no such
    /// vehicle.
    pub(super) fn port_vehicle_id(&self) -> Result<VehicleId, Failure> {
        self.origin_vehicle_id()
            .filter(|id| self.game.world.vehicle(*id).is_some())
            .ok_or_else(port_vehicle_gone)
    }

    /// Returns the vehicle on whose port the request arrived.
    pub(super) fn port_vehicle(&mut self) -> Result<&mut Vehicle, Failure> {
        self.origin_vehicle_id()
            .and_then(|id| self.game.world.vehicle_mut(id))
            .ok_or_else(port_vehicle_gone)
    }

    /// Returns the session of the vehicle on whose port the request arrived.
    pub(super) fn port_session(&mut self) -> Result<&mut VehicleSession, Failure> {
        let id = self.port_vehicle_id()?;
        Ok(self.game.vehicle_session_mut(id))
    }

    /// Returns the loaded scenario or level. Fails in the main menu.
    pub(super) fn loaded(&self) -> Result<&LoadedScenario, Failure> {
        self.game.loaded.as_ref().ok_or_else(no_level)
    }

    /// Returns the loaded scenario or level for editing. Fails in the main menu.
    pub(super) fn loaded_mut(&mut self) -> Result<&mut LoadedScenario, Failure> {
        self.game.loaded.as_mut().ok_or_else(no_level)
    }

    /// Opens a vehicle's port, which the client is about to dial. Without a client, the port is 0.
    pub(super) fn open_vehicle_port(&mut self, id: VehicleId, name: &str) -> Result<u16, Failure> {
        match &mut self.host {
            Some(host) => host.open_vehicle_port(vehicle_key(id), name),
            None => Ok(0),
        }
    }

    /// Returns the port that a client may dial for a vehicle without asking first, if one is open.
    pub(super) fn listed_vehicle_port(&self, id: VehicleId) -> Option<u16> {
        self.host.as_ref()?.listed_vehicle_port(vehicle_key(id))
    }

    pub(super) fn close_vehicle_port(&mut self, id: VehicleId) {
        self.effects.push(Effect::CloseVehiclePort(vehicle_key(id)));
    }

    /// Ends this run of the game, once the replies to this request are sent.
    pub(super) fn quit(&mut self) -> Result<(), Failure> {
        if let Some(host) = &mut self.host {
            host.allow_quit()?;
        }
        self.effects.push(Effect::Quit);
        Ok(())
    }

    /// Whether a request is being handled, and not a frame's Lua hooks.
    pub(super) fn is_serving_request(&self) -> bool {
        self.host.is_some()
    }

    /// Whether a client is there to read the shared memory that the request names.
    pub(super) fn has_live_client(&self) -> bool {
        matches!(self.call.sender, Sender::Socket(_))
    }

    /// Removes a vehicle and closes its port.
    pub(super) fn despawn(&mut self, id: VehicleId) {
        self.close_vehicle_port(id);
        self.game.despawn(id);
    }

    pub(super) fn close_all_vehicle_ports(&mut self) {
        for (id, _) in self.game.world.vehicles() {
            self.effects.push(Effect::CloseVehiclePort(vehicle_key(id)));
        }
    }

    /// Writes files into the user folder. Each is given as its path and its text.
    pub(super) fn write_files(&self, files: &[(&str, &str)]) -> Result<(), Failure> {
        self.installation.user_folder.write(files).map_err(|error| {
            let (first_path, _) = files[0];
            Failure::error(format!("Could not write \"{first_path}\": {error}"))
        })
    }
}

/// The handler of a request that has no effect in the simulation.
pub(super) fn acknowledge(_: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    Ok(Ack)
}

pub(super) fn no_level() -> Failure {
    Failure::error("No level is loaded. Load a scenario first.")
}

fn port_vehicle_gone() -> Failure {
    Failure::error("This port's vehicle is gone.")
}

/// Returns the key by which the server knows a vehicle.
pub(super) fn vehicle_key(id: VehicleId) -> VehicleKey {
    VehicleKey(id.0)
}

/// Returns the game's error text for an unknown vehicle (ge/extensions/tech/techCore.lua).
pub(super) fn vehicle_not_found(wanted: NameOrId) -> String {
    format!("Vehicle not found: \"{wanted}\"")
}
