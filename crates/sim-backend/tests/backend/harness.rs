//! A simulation behind the server's core, without sockets.

use backend_api::Notice;
use server_core::{LocalServer, Notices};
use sim_backend::{ReportedPaths, SimBackend};
use sim_content::{Content, UserFolder};
use tcom_protocol::{Request, Table, Value, error_text, table};
use tempfile::TempDir;

/// The name of the vehicle that [`Harness::with_car`] spawns.
pub const CAR: &str = "car";

/// A backend under test, with its notices and a temporary user folder.
pub struct Harness {
    server: LocalServer<'static>,
    notices: Notices,
    _user_folder: TempDir,
}

impl Harness {
    /// Starts the named scenario.
    pub fn new(content: Content, scenario: &str) -> Self {
        Self::with_notices(content, scenario, Notices::default())
    }

    /// Starts the named scenario, with a list of notices that may refuse requests.
    pub fn with_notices(content: Content, scenario: &str, notices: Notices) -> Self {
        let folder = TempDir::new().unwrap();
        let paths = ReportedPaths {
            home: "/home".into(),
            user: "/user".to_owned(),
        };
        let mut backend = SimBackend::new(content, UserFolder::open(folder.path()).unwrap(), paths);
        for notice in backend.start_in_scenario(scenario).unwrap() {
            notices.count(notice);
        }
        Self {
            server: LocalServer::new(Box::new(backend), notices.clone()),
            notices,
            _user_folder: folder,
        }
    }

    /// Starts on flat ground, with one more vehicle named [`CAR`].
    pub fn with_car(content: Content, model: &str, config: &str) -> Self {
        let mut harness = Self::new(content, "two_cars");
        harness.spawn_car(model, config);
        harness
    }

    pub fn spawn_car(&mut self, model: &str, config: &str) {
        self.send_to_engine(table! {
            "type" => "SpawnVehicle",
            "name" => CAR,
            "model" => model.to_owned(),
            "partConfig" => config.to_owned(),
            "pos" => [50, 0, 100],
        });
        // Connecting opens the car's port, which replies list from then on.
        self.send_to_engine(table! { "type" => "StartVehicleConnection", "vid" => CAR });
    }

    /// Returns the notices so far, each once.
    pub fn notices(&self) -> Vec<Notice> {
        let counts = self.notices.report_since_start().counts;
        counts.into_iter().map(|(notice, _)| notice).collect()
    }

    /// Sends a request to the named vehicle, or else to the game engine. Returns the first reply,
    /// which may be an error, or an empty table if there is none.
    pub fn send(&mut self, vehicle: Option<&str>, request: Table) -> Table {
        let replies = self.server.request(vehicle, &Request::new(request));
        replies
            .into_iter()
            .next()
            .map(|reply| reply.0)
            .unwrap_or_default()
    }

    /// Sends a game-engine request that must succeed.
    #[track_caller]
    pub fn send_to_engine(&mut self, request: Table) -> Table {
        let reply = self.send(None, request);
        assert!(!is_error(&reply), "{reply:?}");
        reply
    }

    /// Sets the car's pedals.
    pub fn set_pedals(&mut self, throttle: f64, brake: f64) {
        let request = table! { "type" => "Control", "throttle" => throttle, "brake" => brake };
        let reply = self.send(Some(CAR), request);
        assert!(!is_error(&reply), "{reply:?}");
    }

    /// Reads one classical sensor of the car.
    pub fn poll_sensor(&mut self, kind: &'static str) -> Value {
        let sensors = table! { "sensor" => table! { "type" => kind } };
        let reply = self.send(
            Some(CAR),
            table! { "type" => "SensorRequest", "sensors" => sensors },
        );
        reply["data"]["sensor"].clone()
    }
}

pub fn stock_content() -> Content {
    Content::load(None, None).unwrap()
}

pub fn is_error(reply: &Table) -> bool {
    error_text(reply).is_some()
}
