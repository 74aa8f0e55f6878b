//! Fuzz targets for whatever builds or changes a world: requests, prefabs and data files. The world
//! then runs for a few frames, and its sensors are polled.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use server_core::{LocalServer, Notices};
use sim_backend::{ReportedPaths, SimBackend};
use sim_content::{Content, UserFolder, VERSION_FOLDER};
use tcom_protocol::messages::{
    CreateScenario, GetCurrentVehicles, GetSceneTree, LoadScenario, OpenCamera, PollCamera,
    SensorRequest, SetAiMode, StepWithoutAck, UnpackMapSensorConfiguration,
    UnpackVehicleSensorConfiguration,
};
use tcom_protocol::{Dialect, Framing, Request, Table, Value, table};
use tempfile::TempDir;

use super::{assert_no_panic, folder_with, split_files};
use crate::replies::may_reply_with_nan;
use crate::script::{USER_FILES, read_script};

/// A `Step` runs at most this many frames, since more would only slow the fuzzer down.
const MAX_STEP_FRAMES: u32 = 20;

/// The stock data files are loaded once, since that takes longer than running most inputs.
static STOCK_CONTENT: LazyLock<Content> = LazyLock::new(|| Content::load(None, None).unwrap());

/// A simulation with a temporary user folder, which is driven without sockets.
struct Harness {
    server: LocalServer<'static>,
    notices: Notices,
    dialect: Dialect,
    user_folder: TempDir,
}

impl Harness {
    /// Starts a simulation in the named scenario, or else in the main menu. Returns `None` if the
    /// scenario cannot be loaded.
    fn start(content: Content, scenario: Option<&str>) -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let paths = ReportedPaths {
            home: "/h".into(),
            user: "/u".to_owned(),
        };
        let mut backend = SimBackend::new(content, UserFolder::open(folder.path()).unwrap(), paths);
        backend.set_threads(Some(NonZeroUsize::MIN));
        if let Some(name) = scenario {
            backend.start_in_scenario(name).ok()?;
        }
        let notices = Notices::held_back();
        Some(Self {
            server: LocalServer::new(Box::new(backend), notices.clone()),
            notices,
            dialect: Dialect::default(),
            user_folder: folder,
        })
    }

    /// Starts a simulation in the stock scenario `two_cars`.
    fn with_two_cars() -> Self {
        Self::start(STOCK_CONTENT.clone(), Some("two_cars")).unwrap()
    }

    fn write_user_file(&self, name: &str, bytes: &[u8]) {
        let path = self.user_folder.path().join(VERSION_FOLDER).join(name);
        std::fs::write(path, bytes).unwrap();
    }

    /// Serves `request`, and checks that its replies hold only finite numbers.
    ///
    /// Returns the first reply, or `None` if that is an error. A request without a reply gives an
    /// empty table.
    fn request(&mut self, vehicle: Option<&str>, request: Request) -> Option<Table> {
        self.dialect = self.dialect.after(&request, Framing::Binary, None);
        let answer = self.server.serve(vehicle, &request, &self.dialect);
        self.server
            .run_frames(answer.frames.min(MAX_STEP_FRAMES).into(), || false);
        assert_no_panic(&self.notices);

        assert!(
            may_reply_with_nan(&request) || answer.replies.iter().all(|reply| reply.0.is_finite()),
            "{request:?} gave {:?}",
            answer.replies
        );
        match answer.replies.into_iter().next() {
            Some(reply) if reply.error_text().is_some() => None,
            Some(reply) => Some(reply.0),
            None => Some(Table::default()),
        }
    }

    /// Lets the first vehicle drive, and reads its sensors, a camera and the scene tree.
    fn drive_and_poll(&mut self) {
        let listing = self
            .request(None, Request::of(GetCurrentVehicles::TYPE, table! {}))
            .unwrap_or_default();
        let vehicles = listing["result"].entries();
        let vehicle = vehicles.first().and_then(|(name, _)| name.as_text());
        self.request(
            vehicle,
            Request::of(SetAiMode::TYPE, table! { "mode" => "span" }),
        );
        self.request(
            None,
            Request::of(StepWithoutAck::TYPE, table! { "count" => 5 }),
        );

        let sensors: Table = ["State", "Electrics", "Damage"]
            .into_iter()
            .map(|kind| (kind, table! { "type" => kind }))
            .collect();
        self.request(
            vehicle,
            Request::of(SensorRequest::TYPE, table! { "sensors" => sensors }),
        );

        let open_camera = Request::of(
            OpenCamera::TYPE,
            table! {
                "name" => "eye",
                "vid" => vehicle.map(str::to_owned),
                "size" => [8, 8],
            },
        );
        let poll_camera = Request::of(
            PollCamera::TYPE,
            table! {
                "name" => "eye",
                "isUsingSharedMemory" => false,
            },
        );
        self.request(None, open_camera);
        self.request(None, poll_camera);
        self.request(None, Request::of(GetSceneTree::TYPE, table! {}));
    }
}

/// Runs the input as a request script. The input is accepted if it has requests and none of them
/// gets an error.
pub fn requests(input: &[u8]) -> bool {
    let mut harness = Harness::with_two_cars();
    for (name, bytes) in USER_FILES {
        harness.write_user_file(name, bytes);
    }

    let mut replies = Vec::new();
    for line in read_script(input) {
        replies.push(harness.request(line.vehicle.as_deref(), line.request));
    }
    // A bad value that a request has stored may show only once the world moves and is read.
    harness.request(
        None,
        Request::of(StepWithoutAck::TYPE, table! { "count" => 2 }),
    );
    let sensors = table! { "state" => table! { "type" => "State" } };
    harness.request(
        Some("ego"),
        Request::of(SensorRequest::TYPE, table! { "sensors" => sensors }),
    );
    !replies.is_empty() && replies.iter().all(Option::is_some)
}

/// Reads the input as the sensor configuration of a vehicle, and as that of a map.
pub fn sensor_file(input: &[u8]) -> bool {
    let mut harness = Harness::with_two_cars();
    harness.write_user_file("a", input);

    let mut is_accepted = false;
    for message_type in [
        UnpackVehicleSensorConfiguration::TYPE,
        UnpackMapSensorConfiguration::TYPE,
    ] {
        let request = Request::of(message_type, table! { "filepath" => "a", "vid" => "ego" });
        is_accepted |= harness.request(None, request).is_some();
    }
    is_accepted
}

/// Reads the input as a prefab in JSON.
pub fn prefab_json(input: &[u8]) -> bool {
    prefab(input, true)
}

/// Reads the input as a prefab in the older script format.
pub fn prefab_script(input: &[u8]) -> bool {
    prefab(input, false)
}

/// Creates a scenario from a prefab, and drives in it if it loads.
fn prefab(input: &[u8], is_json: bool) -> bool {
    let text = String::from_utf8_lossy(input).into_owned();
    let mut harness = Harness::start(STOCK_CONTENT.clone(), None).unwrap();
    // The viewer reads prefabs through this function.
    sim_backend::map_view_of_prefab(&text);

    let create = Request::of(
        CreateScenario::TYPE,
        table! {
            "level" => "smallgrid",
            "name" => "a",
            "info" => table! { "name" => "a" },
            "prefab" => text,
            "json" => is_json,
        },
    );
    let path = match harness.request(None, create) {
        Some(reply) => reply["result"].clone(),
        None => Value::Nil,
    };
    let load = Request::of(LoadScenario::TYPE, table! { "path" => path });
    if harness.request(None, load).is_none() {
        return false;
    }
    harness.drive_and_poll();
    true
}

/// Reads the input as a data file, and drives in a scenario that uses it. The content decides
/// whether the file is a vehicle, a scenario or a level. A level may be followed by its map file.
pub fn level(input: &[u8]) -> bool {
    const SCENARIO: &[u8] =
        b"format = 1\nlevel = 'a'\nvehicles = [{ name = 'ego', model = 'a', pos = [0, 0, 1] }]";
    let (text, map) = split_files(input);
    let contains = |word: &[u8]| text.windows(word.len()).any(|window| window == word);
    let name = if contains(b"[configs") {
        "vehicles/a.toml"
    } else if contains(b"level =") {
        // This file replaces `SCENARIO`.
        "a.toml"
    } else {
        "levels/a.toml"
    };
    let folder = folder_with(&[
        ("a.toml", SCENARIO),
        (name, text),
        ("levels/map", map.unwrap_or_default()),
    ]);

    // The folder is loaded as an upload, so that the input can name no file outside it.
    let Ok(content) = Content::load(None, Some(folder.path())) else {
        return false;
    };
    let Some(mut harness) = Harness::start(content, Some("a")) else {
        return false;
    };
    harness.drive_and_poll();
    true
}
