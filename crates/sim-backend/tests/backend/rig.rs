//! A backend and a host that carries out its effects at once.

use sim_backend::{Content, ReportedPaths, SimBackend, UserFolder};
use tcom_protocol::{
    Backend, Call, Dialect, Failure, Host, Notice, Origin, Request, Table, Value, VehicleKey, table,
};
use tempfile::TempDir;

#[derive(Default)]
pub struct TestHost {
    pub notices: Vec<Notice>,
    pub is_strict: bool,
    frames: u32,
}

impl Host for TestHost {
    fn notice(&mut self, notice: Notice) -> Result<(), Failure> {
        self.notices.push(notice);
        if self.is_strict {
            Err(Failure::error("strict"))
        } else {
            Ok(())
        }
    }

    fn open_vehicle_port(&mut self, _: VehicleKey, _: &str) -> Result<u16, Failure> {
        Ok(1)
    }

    fn listed_vehicle_port(&self, _: VehicleKey) -> Option<u16> {
        None
    }

    fn close_vehicle_port(&mut self, _: VehicleKey) {}

    fn step(&mut self, frames: u32) {
        self.frames = frames;
    }

    fn quit(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}

pub struct Rig {
    pub backend: SimBackend,
    pub host: TestHost,
    /// The port of the vehicle that was spawned last.
    pub car: Origin,
    _user_folder: TempDir,
}

impl Rig {
    /// In the started scenario of that name.
    pub fn new(content: Content, scenario: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let paths = ReportedPaths {
            home: "/home".into(),
            user: "/user".to_owned(),
        };
        let mut backend = SimBackend::new(content, UserFolder::open(folder.path()).unwrap(), paths);
        let host = TestHost {
            notices: backend.start_in_scenario(scenario).unwrap(),
            ..TestHost::default()
        };
        Self {
            backend,
            host,
            car: Origin::Ge,
            _user_folder: folder,
        }
    }

    /// With one more vehicle, `car`, on flat ground.
    pub fn with_car(content: Content, model: &str, config: &str) -> Self {
        let mut rig = Self::new(content, "two_cars");
        let (model, config) = (model.to_owned(), config.to_owned());
        rig.ge(table! {
            "type" => "SpawnVehicle", "name" => "car", "model" => model, "partConfig" => config, "pos" => [50, 0, 100],
        });
        let id = rig.ge(table! { "type" => "GetPlayerVehicleID" })["id"]
            .as_number()
            .unwrap();
        rig.car = Origin::Vehicle(VehicleKey(id as u32));
        rig
    }

    /// The first reply, which may be an error; an empty table if there is none.
    pub fn send(&mut self, origin: Origin, request: Table) -> Table {
        let call = Call {
            request: &Request(request),
            origin,
            socket: 0,
            dialect: &Dialect::default(),
        };
        let replies = self.backend.handle(call, &mut self.host);
        (0..std::mem::take(&mut self.host.frames)).for_each(|_| self.backend.run_frame());
        replies
            .into_iter()
            .next()
            .map(|reply| reply.0)
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn ge(&mut self, request: Table) -> Table {
        let reply = self.send(Origin::Ge, request);
        assert!(!is_error(&reply), "{reply:?}");
        reply
    }

    pub fn control(&mut self, throttle: f64, brake: f64) {
        let reply = self.send(
            self.car,
            table! { "type" => "Control", "throttle" => throttle, "brake" => brake },
        );
        assert!(!is_error(&reply), "{reply:?}");
    }

    pub fn sense(&mut self, kind: &'static str) -> Value {
        let sensors = table! { "it" => table! { "type" => kind } };
        self.send(
            self.car,
            table! { "type" => "SensorRequest", "sensors" => sensors },
        )["data"]["it"]
            .clone()
    }
}

pub fn stock() -> Content {
    Content::load(None, None).unwrap()
}

pub fn is_error(reply: &Table) -> bool {
    reply
        .get("bngError")
        .or(reply.get("bngValueError"))
        .is_some()
}
