//! What builds or changes a world: requests, prefabs and data files. The world then runs, and is
//! looked at.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use sim_backend::{Content, ReportedPaths, SimBackend, UserFolder, VERSION_FOLDER};
use tcom_protocol::{Backend, Dialect, Direct, Framing, Request, Table, Value, table};
use tempfile::TempDir;

use super::{folder_of, split_files};
use crate::{NAMED_FILES, read_script};

/// A longer `Step` would only slow the fuzzer down.
const MAX_FRAMES: u32 = 20;

/// Reading the stock files takes longer than most inputs do.
static STOCK: LazyLock<Content> = LazyLock::new(|| Content::load(None, None).unwrap());

struct World {
    backend: SimBackend,
    client: Direct,
    dialect: Dialect,
    user_folder: TempDir,
}

impl World {
    fn new(content: Content) -> Self {
        let (folder, paths) = (
            TempDir::new().unwrap(),
            ReportedPaths {
                home: "/h".into(),
                user: "/u".to_owned(),
            },
        );
        let mut backend = SimBackend::new(content, UserFolder::open(folder.path()).unwrap(), paths);
        backend.set_threads(Some(NonZeroUsize::MIN));
        Self {
            backend,
            client: Direct::default(),
            dialect: Dialect::default(),
            user_folder: folder,
        }
    }

    fn save(&self, name: &str, bytes: &[u8]) {
        std::fs::write(
            self.user_folder.path().join(VERSION_FOLDER).join(name),
            bytes,
        )
        .unwrap();
    }

    /// The first reply, unless it is an error.
    fn ask(&mut self, vehicle: Option<&str>, request: Table) -> Option<Table> {
        let request = Request(request);
        self.dialect = self.dialect.after(&request, Framing::Binary, None);
        let answer = self.client.call(
            &mut self.backend,
            vehicle,
            &request,
            &self.dialect,
            &mut |_| Ok(()),
        );
        (0..answer.frames.min(MAX_FRAMES)).for_each(|_| self.backend.run_frame());
        assert!(
            answer.replies.iter().all(|reply| reply.0.is_finite()),
            "{request:?} gave {:?}",
            answer.replies
        );
        let first = answer.replies.into_iter().next();
        first.map_or(Some(Table::default()), |reply| {
            reply.error_text().is_none().then_some(reply.0)
        })
    }

    /// Lets the first vehicle drive, and reads what it senses.
    fn look_around(&mut self) {
        let listed = self
            .ask(None, table! { "type" => "GetCurrentVehicles" })
            .unwrap_or_default();
        let first = listed["result"]
            .entries()
            .first()
            .and_then(|(name, _)| name.as_text());
        let sensors: Table = ["State", "Electrics", "Damage"]
            .map(|it| (it, table! { "type" => it }))
            .into_iter()
            .collect();
        self.ask(first, table! { "type" => "SetAiMode", "mode" => "span" });
        self.ask(None, table! { "type" => "Step", "count" => 5 });
        self.ask(
            first,
            table! { "type" => "SensorRequest", "sensors" => sensors },
        );
        self.ask(
            None,
            table! { "type" => "OpenCamera", "name" => "eye", "vid" => first.map(str::to_owned), "size" => [8, 8] },
        );
        self.ask(
            None,
            table! { "type" => "PollCamera", "name" => "eye", "isUsingSharedMemory" => false },
        );
        self.ask(None, table! { "type" => "GetSceneTree" });
    }
}

/// Accepted if every line is served.
pub fn requests(input: &[u8]) -> bool {
    let mut world = World::new(STOCK.clone());
    world.backend.start_in("two_cars").unwrap();
    NAMED_FILES
        .iter()
        .for_each(|(name, bytes)| world.save(name, bytes));
    let served: Vec<_> = read_script(input)
        .map(|line| world.ask(line.vehicle.as_deref(), line.request.0))
        .collect();
    world.ask(None, table! { "type" => "Step", "count" => 2 });
    world.ask(
        None,
        table! { "type" => "UpdateScenario", "vehicles" => ["ego"] },
    );
    !served.is_empty() && served.iter().all(Option::is_some)
}

/// For a vehicle, or for a map.
pub fn sensor_file(input: &[u8]) -> bool {
    let mut world = World::new(STOCK.clone());
    world.backend.start_in("two_cars").unwrap();
    world.save("a", input);
    let unpack = |kind| {
        world.ask(
            None,
            table! { "type" => kind, "filepath" => "a", "vid" => "ego" },
        )
    };
    [
        "UnpackVehicleSensorConfiguration",
        "UnpackMapSensorConfiguration",
    ]
    .map(unpack)
    .iter()
    .any(Option::is_some)
}

pub fn prefab_json(input: &[u8]) -> bool {
    prefab(input, true)
}

pub fn prefab_script(input: &[u8]) -> bool {
    prefab(input, false)
}

fn prefab(input: &[u8], is_json: bool) -> bool {
    let (text, mut world) = (
        String::from_utf8_lossy(input).into_owned(),
        World::new(STOCK.clone()),
    );
    sim_backend::scene_of_prefab(&text);
    let (info, level) = (table! { "name" => "a" }, "smallgrid");
    let creation = table! {
        "type" => "CreateScenario", "level" => level, "name" => "a", "info" => info, "prefab" => text, "json" => is_json,
    };
    let path = world
        .ask(None, creation)
        .map_or(Value::Nil, |created| created["result"].clone());
    let is_loaded = world
        .ask(None, table! { "type" => "LoadScenario", "path" => path })
        .is_some();
    is_loaded.then(|| world.look_around()).is_some()
}

/// A level and the map that it may name, or a vehicle, or a scenario: whichever the input can be.
pub fn level(input: &[u8]) -> bool {
    const SCENARIO: &[u8] =
        b"format = 1\nlevel = 'a'\nvehicles = [{ name = 'ego', model = 'a', pos = [0, 0, 1] }]";
    let (text, map) = split_files(input);
    let has = |word: &[u8]| text.windows(word.len()).any(|window| window == word);
    let name = match (has(b"[configs"), has(b"level =")) {
        (true, _) => "vehicles/a.toml",
        (_, true) => "a.toml",
        _ => "levels/a.toml",
    };
    let folder = folder_of([
        ("a.toml", SCENARIO),
        (name, text),
        ("levels/map", map.unwrap_or_default()),
    ]);
    // As an upload, it can name no file outside its folder.
    let Ok(mut world) = Content::load(None, Some(folder.path())).map(World::new) else {
        return false;
    };
    world
        .backend
        .start_in("a")
        .map(|_| world.look_around())
        .is_ok()
}
