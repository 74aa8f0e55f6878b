//! One module for each family of requests. The catalogue decides which are served, and names their
//! replies.

mod ai;
mod captures;
mod driving;
mod environment;
mod equipment;
mod logging;
mod lua;
mod meshes;
mod parts;
mod platoons;
mod roads;
mod scenarios;
mod scene;
mod screen;
mod scripts;
mod sensors;
mod settings;
mod signals;
mod structure;
mod system;
mod terrain;
mod time;
mod traffic;
mod vehicles;
mod waypoints;

use std::sync::LazyLock;

pub use ai::stall_notices;
use glam::DQuat;
pub use lua::serve_lua;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use sim_core::{Pose, Vehicle, VehicleId};
use tcom_protocol::catalogue::{self, Entry, Support};
use tcom_protocol::requests::NameOrId;
use tcom_protocol::{
    Call, Failure, Host, Notice, NoticeKind, Origin, Outcome, Reply, Table, Value, VehicleKey,
    mistakes,
};
pub use traffic::Traffic;

use crate::fittings::Fittings;
use crate::game::{Game, Loaded};
use crate::sensors::{Threads, fill_streams};
use crate::{Installation, geometry};

/// All that a handler can reach.
pub struct Context<'a> {
    pub game: &'a mut Game,
    pub installation: &'a mut Installation,
    pub call: Call<'a>,
    pub host: &'a mut dyn Host,
    /// What makes the fields of the reply, if that takes long.
    rendering: Option<Render>,
    /// The replies, if they are not those of the catalogue.
    verbatim: Option<Vec<Reply>>,
}

type Render = Box<dyn FnOnce(&Threads) -> Result<Table, String> + Send>;

/// The fields of the reply, without its `type`.
type Results = Result<Table, Failure>;

/// A handler checks everything, and raises its notices, before it changes anything.
type Handler = fn(&mut Context) -> Results;

static HANDLERS: LazyLock<FxHashMap<&str, Handler>> = LazyLock::new(|| {
    let families = [
        system::ALL,
        time::ALL,
        scenarios::ALL,
        vehicles::ALL,
        driving::ALL,
        environment::ALL,
        ai::ALL,
        scripts::ALL,
        roads::ALL,
        waypoints::ALL,
        meshes::ALL,
        scene::ALL,
        terrain::ALL,
        traffic::ALL,
        signals::ALL,
        platoons::ALL,
        equipment::ALL,
        parts::ALL,
        structure::ALL,
        screen::ALL,
        settings::ALL,
        logging::ALL,
        lua::ALL,
    ];
    families
        .into_iter()
        .flatten()
        .copied()
        .chain(sensors::all())
        .collect()
});

/// A handler is named as its row is, or else by the type alone.
fn handler(entry: &Entry) -> Option<Handler> {
    let of_row = entry
        .when_set
        .and_then(|field| HANDLERS.get(format!("{}?{field}", entry.request).as_str()));
    of_row.or_else(|| HANDLERS.get(entry.request)).copied()
}

/// How the types of the requests start that can add much to the world. All others are served even
/// when memory is short.
const GROWING_REQUESTS: [&str; 9] = [
    "Open",
    "Spawn",
    "LoadScenario",
    "Create",
    "Import",
    "Terrain",
    "Peaks",
    "SendAdHoc",
    "QueueLua",
];

pub fn dispatch(mut context: Context) -> Vec<Reply> {
    let replies = answer(&mut context);
    // A chunk may edit the world before it fails.
    context.game.sensors.follow_edits(&context.game.world);
    replies.unwrap_or_else(|failure| vec![failure.into()])
}

fn answer(context: &mut Context) -> Result<Vec<Reply>, Failure> {
    let Call {
        request,
        origin,
        dialect,
        ..
    } = context.call;
    let kind = request
        .kind()
        .ok_or_else(|| Failure::error("Got message without message type."))?;
    let Some(entry) = catalogue::lookup(request) else {
        let replies = crate::lua::offer_request(context, context.owner())?;
        return replies.ok_or_else(|| context.refuse(format!("'{kind}' is no known request type")));
    };
    if let Some(reason) = mistakes::wrong_port(request, origin) {
        return Err(context.refuse(reason));
    }
    if entry.support == Support::Refused {
        return Err(context.refuse(format!(
            "'{kind}' is not served: {}",
            entry.reason.unwrap_or_default()
        )));
    }
    if let Some(key) = mistakes::overlong_name(request) {
        return Err(context.bad_field(
            key,
            &format!("must be at most {} bytes long", mistakes::MAX_NAME_BYTES),
        ));
    }
    if GROWING_REQUESTS.iter().any(|start| kind.starts_with(start)) {
        platform::memory::check_room_to_keep(0).map_err(|cause| context.over_budget(&cause))?;
    }
    let results = handler(entry).map_or(Ok(Table::default()), |handler| handler(context))?;
    if let Some(replies) = context.verbatim.take() {
        return Ok(replies);
    }
    let Game { world, sensors, .. } = &mut *context.game;
    sensors.follow_edits(world);
    let (streams, rendering) = (sensors.take_streams(false), context.rendering.take());
    if streams.is_empty() && rendering.is_none() {
        return Ok(entry.replies(results, dialect));
    }
    let (threads, dialect) = (context.installation.threads.clone(), *dialect);
    Ok(context.host.offload(Box::new(move || {
        let outcome = fill_streams(&threads, streams);
        let results = rendering.map_or(Ok(results), |render| {
            render(&threads).map_err(Failure::error)
        });
        let replies = results.map_or_else(
            |failure| vec![failure.into()],
            |results| entry.replies(results, &dialect),
        );
        Outcome { replies, ..outcome }
    })))
}

impl<'a> Context<'a> {
    pub fn new(
        game: &'a mut Game,
        installation: &'a mut Installation,
        call: Call<'a>,
        host: &'a mut dyn Host,
    ) -> Self {
        Self {
            game,
            installation,
            call,
            host,
            rendering: None,
            verbatim: None,
        }
    }

    fn parse<T: Deserialize<'a>>(&self) -> Result<T, Failure> {
        self.call.request.parse()
    }

    fn field<T: Deserialize<'a>>(&self, key: &str) -> Result<T, Failure> {
        self.call.request.field(key)
    }

    /// A field of any shape, which a reply may give back.
    fn finite(&self, key: &str) -> Result<&'a Value, Failure> {
        let value = &self.call.request.0[key];
        value
            .is_finite()
            .then_some(value)
            .ok_or_else(|| self.bad_field(key, "must hold only finite numbers"))
    }

    /// Has the fields of the reply made off this thread.
    fn render(
        &mut self,
        render: impl FnOnce() -> Result<Table, String> + Send + 'static,
    ) -> Results {
        self.off_thread(|threads| threads.run(render))
    }

    /// The same for work that knows whether it needs the rendering threads.
    fn off_thread(
        &mut self,
        render: impl FnOnce(&Threads) -> Result<Table, String> + Send + 'static,
    ) -> Results {
        self.rendering = Some(Box::new(render));
        Ok(Table::default())
    }

    /// An error in the form that [`Self::parse`] gives, for a rule that it cannot check.
    fn bad_field(&self, field: &str, rule: &str) -> Failure {
        Failure::error(format!(
            "{}: field '{field}' {rule}.",
            self.call.request.kind().unwrap_or_default()
        ))
    }

    fn over_budget(&self, cause: &platform::memory::OverBudget) -> Failure {
        Failure::error(format!(
            "{} is refused, since {cause}.",
            self.call.request.kind().unwrap_or_default()
        ))
    }

    pub fn raise(&mut self, notices: impl IntoIterator<Item = Notice>) -> Result<(), Failure> {
        notices
            .into_iter()
            .try_for_each(|notice| self.host.notice(notice))
    }

    /// Programs catch errors, so the error alone could go unnoticed.
    fn refuse(&mut self, reason: String) -> Failure {
        // The reply is an error whether or not the notice is allowed.
        let _ = self.host.notice(Notice::new(NoticeKind::Message, &reason));
        Failure::not_handled(&reason)
    }

    /// The vehicle that a request names.
    fn named_vehicle(&self, wanted: NameOrId) -> Result<(VehicleId, &Vehicle), Failure> {
        let found = self
            .game
            .find_vehicle(wanted)
            .and_then(|id| Some((id, self.game.world.vehicle(id)?)));
        found.ok_or_else(|| Failure::error(vehicle_not_found(wanted)))
    }

    /// The vehicle on whose port the request arrived, if any.
    pub fn owner(&self) -> Option<VehicleId> {
        if let Origin::Vehicle(VehicleKey(id)) = self.call.origin {
            Some(VehicleId(id))
        } else {
            None
        }
    }

    fn own_vehicle(&mut self) -> Result<(VehicleId, &mut Vehicle), Failure> {
        let found = self
            .owner()
            .and_then(|id| Some((id, self.game.world.vehicle_mut(id)?)));
        found.ok_or_else(|| Failure::error("This port's vehicle is gone."))
    }

    fn own_fittings(&mut self) -> Result<&mut Fittings, Failure> {
        let (id, _) = self.own_vehicle()?;
        Ok(self.game.fittings(id))
    }

    fn loaded(&self) -> Result<&Loaded, Failure> {
        self.game.loaded.as_ref().ok_or_else(no_level)
    }

    fn loaded_mut(&mut self) -> Result<&mut Loaded, Failure> {
        self.game.loaded.as_mut().ok_or_else(no_level)
    }

    /// The fields `pos` and `rot`.
    fn pose(
        &self,
        pos: [f64; 3],
        rot: Option<[f64; 4]>,
        otherwise: DQuat,
    ) -> Result<Pose, Failure> {
        let pose =
            geometry::pose(pos, rot).map_err(|(field, rule)| self.bad_field(field, &rule))?;
        Ok(Pose {
            rotation: rot.map_or(otherwise, |_| pose.rotation),
            ..pose
        })
    }

    fn despawn(&mut self, id: VehicleId) {
        self.host.close_vehicle_port(key(id));
        self.game.despawn(id);
    }

    /// Each is a path in the user folder, and its text.
    fn write_files(&self, files: &[(&str, &str)]) -> Results {
        let written = self
            .installation
            .user_folder
            .write(files)
            .map(|()| Table::default());
        written
            .map_err(|error| Failure::error(format!("Could not write \"{}\": {error}", files[0].0)))
    }

    fn close_all_vehicle_ports(&mut self) {
        self.game
            .world
            .vehicles()
            .for_each(|(id, _)| self.host.close_vehicle_port(key(id)));
    }
}

fn no_level() -> Failure {
    Failure::error("No level is loaded. Load a scenario first.")
}

fn key(id: VehicleId) -> VehicleKey {
    VehicleKey(id.0)
}

fn vehicle_not_found(wanted: NameOrId) -> String {
    format!("Vehicle not found: \"{wanted}\"")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_catalogue_promises_the_requests_that_have_a_handler() {
        for entry in catalogue::entries() {
            match entry.support {
                Support::Modelled | Support::Stored => {
                    assert!(handler(entry).is_some(), "{entry:?}")
                }
                Support::Refused => assert!(handler(entry).is_none(), "{entry:?}"),
                Support::Acknowledged => {}
            }
        }
        let known: BTreeSet<_> = catalogue::entries()
            .iter()
            .map(|entry| entry.request)
            .collect();
        HANDLERS
            .keys()
            .for_each(|name| assert!(known.contains(name.split('?').next().unwrap()), "{name}"));
    }
}
