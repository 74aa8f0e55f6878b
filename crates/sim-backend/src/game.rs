//! The state of one run of the game: the world, the scenario around it, and the pace of time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use backend_api::{Notice, NoticeKind, Pace};
use glam::DVec2;
use sim_content::{Content, Level, Scenario};
use sim_core::vehicle::{LightChange, VehicleIdentity};
use sim_core::{Ground, Placement, Pose, StaticScene, VehicleId, VehicleSpec, World};
use tcom_protocol::Value;
use tcom_protocol::messages::{DEFAULT_FRAMES_PER_S, DrawingKind, NameOrId, SPEED_FACTOR_FRAME_S};

use crate::platoon::Platoons;
use crate::race::Race;
use crate::sensors::Sensors;
use crate::traffic::Traffic;
use crate::vehicle_session::VehicleSession;

/// The state of one run of the game: everything that `Quit` resets.
#[derive(Debug, Clone)]
pub struct Game {
    pub world: World,
    pub sensors: Sensors,
    /// The loaded scenario, or `None` in the main menu.
    pub loaded: Option<LoadedScenario>,
    /// The vehicle that the player is in.
    pub player: Option<VehicleId>,
    pub is_paused: bool,
    /// The frame limit that a client has set.
    pub frame_limit_per_s: Option<f64>,
    /// The game's physics speed factor. If it is positive, a frame lasts that many times 50 ms.
    /// Otherwise a frame lasts one period of the frame limit.
    pub speed_factor: f64,
    /// The game settings that clients have changed.
    pub settings: BTreeMap<String, Value>,
    /// The last id given to each kind of debug drawing.
    pub last_drawing_ids: BTreeMap<DrawingKind, f64>,
    /// The number of procedural meshes that have been created without a name.
    pub unnamed_mesh_count: u64,
    /// The vehicles' sessions. A vehicle gets its entry on first use.
    pub vehicle_sessions: BTreeMap<VehicleId, VehicleSession>,
    /// The vehicles that the game would still be spawning, so that a client can wait for them.
    pub spawning_vehicles: BTreeSet<VehicleId>,
    /// Why the mock has refused a vehicle's last part change, until a client waits for that change.
    pub refused_part_changes: BTreeMap<VehicleId, String>,
    pub scripting: Scripting,
}

/// The scenario that is loaded, and the state that lasts as long as it does. A bare level is loaded
/// as a free-roam scenario.
#[derive(Debug, Clone)]
pub struct LoadedScenario {
    pub scenario: Arc<Scenario>,
    pub level: Arc<Level>,
    /// The name of the scene tree's group for the scenario's own vehicles, roads and objects.
    pub prefab_name: String,
    /// The ids of the scenario's own vehicles, roads and objects.
    pub prefab_ids: BTreeSet<u32>,
    pub traffic: Traffic,
    pub platoons: Platoons,
    /// The last import of terrain and roads, which `ResetTerrain` undoes.
    pub terrain_import: Option<TerrainImport>,
    /// The progress since the last start or restart, or `None` before the start.
    pub race: Option<Race>,
    /// Whether a client's start has waited for the countdown since the load or the last restart.
    pub has_awaited_countdown: bool,
    /// The game state that Lua or an unrestricted start has set in place of the scenario's own
    /// (ge/extensions/core/gamestate.lua).
    pub game_state: Option<String>,
    starting_vehicles: Vec<StartingVehicle>,
}

/// The record needed to undo an import of terrain and roads.
#[derive(Debug, Clone)]
pub struct TerrainImport {
    pub previous_ground: Ground,
    pub added_road_ids: Vec<u32>,
}

/// One of the scenario's vehicles as it was loaded, kept for a restart.
#[derive(Debug, Clone)]
struct StartingVehicle {
    id: VehicleId,
    name: String,
    pose: Pose,
}

/// Returns the scene of the main menu: flat ground with nothing on it.
fn empty_scene() -> Arc<StaticScene> {
    Arc::new(Ground::flat(0.0).into())
}

impl Default for Game {
    fn default() -> Self {
        Self {
            world: World::new(empty_scene()),
            sensors: Sensors::default(),
            loaded: None,
            player: None,
            is_paused: false,
            frame_limit_per_s: None,
            speed_factor: 0.0,
            settings: BTreeMap::new(),
            last_drawing_ids: BTreeMap::new(),
            unnamed_mesh_count: 0,
            vehicle_sessions: BTreeMap::new(),
            spawning_vehicles: BTreeSet::new(),
            refused_part_changes: BTreeMap::new(),
            scripting: Scripting::default(),
        }
    }
}

impl Game {
    /// Returns whether frames run by themselves, and how many a second.
    pub fn pace(&self) -> Pace {
        Pace {
            running: self.loaded.is_some() && !self.is_paused,
            frames_per_s: self.frame_limit_per_s.unwrap_or(DEFAULT_FRAMES_PER_S),
        }
    }

    /// Returns the simulated time that one frame lasts.
    pub fn frame_s(&self) -> f64 {
        let race = self.loaded.as_ref().and_then(|loaded| loaded.race.as_ref());
        self.full_speed_frame_s() * race.map_or(1.0, Race::time_scale)
    }

    /// Returns the simulated time that one frame lasts until the end of a race slows time down.
    fn full_speed_frame_s(&self) -> f64 {
        if self.speed_factor > 0.0 {
            self.speed_factor * SPEED_FACTOR_FRAME_S
        } else {
            1.0 / self.pace().frames_per_s
        }
    }

    /// Advances the world, the sensors and the logs by one frame. Returns a notice for each log
    /// that has had to end.
    pub fn run_frame(&mut self) -> Vec<Notice> {
        // A reading that an edit has made stale must show the world before it moves on.
        self.sensors.refresh_stale(&self.world);
        self.world.run_frame(self.frame_s());
        if let Some(loaded) = &mut self.loaded {
            loaded.platoons.remove_dropouts(&mut self.world);
        }
        self.sensors.on_frame(&self.world);
        let real_frame_s = 1.0 / self.pace().frames_per_s;
        if let Some(loaded) = &mut self.loaded
            && let Some(race) = &mut loaded.race
        {
            race.on_frame(&loaded.scenario, &self.world, real_frame_s);
        }

        let mut notices = Vec::new();
        for (id, session) in &mut self.vehicle_sessions {
            if let Some(vehicle) = self.world.vehicle(*id)
                && let Some(cause) = session.record_frame(vehicle, self.world.time_s())
            {
                let message = format!("a log has ended. {cause}");
                notices.push(Notice::new(NoticeKind::Sensor, message));
            }
        }
        notices
    }

    /// Returns a copy to restart from. The copy has no Lua states or open logs, because a clone
    /// would share those with the original.
    pub fn snapshot(&self) -> Self {
        let mut copy = Self {
            scripting: Scripting::default(),
            ..self.clone()
        };
        for session in copy.vehicle_sessions.values_mut() {
            session.lua = None;
            session.log = None;
        }
        copy
    }

    /// Returns a vehicle's session, creating it on first use. The vehicle must exist.
    pub fn vehicle_session_mut(&mut self, id: VehicleId) -> &mut VehicleSession {
        self.vehicle_sessions.entry(id).or_default()
    }

    /// Puts a new vehicle in the place of an old one, under the same id.
    pub fn replace_vehicle(
        &mut self,
        id: VehicleId,
        identity: VehicleIdentity,
        spec: Arc<VehicleSpec>,
    ) {
        self.vehicle_sessions.remove(&id);
        self.world.replace(id, identity, spec);
    }

    /// Returns the loaded scenario, or `None` in the main menu and in free roam.
    pub fn scenario(&self) -> Option<&LoadedScenario> {
        self.loaded
            .as_ref()
            .filter(|loaded| !loaded.scenario.is_freeroam)
    }

    /// Finds a vehicle by name or by id. A name that no vehicle has is tried as an id in text form.
    pub fn find_vehicle(&self, wanted: NameOrId) -> Option<VehicleId> {
        let by_id = |number: f64| {
            self.world
                .vehicles()
                .map(|(id, _)| id)
                .find(|id| f64::from(id.0) == number)
        };
        match wanted {
            NameOrId::Name(name) => self
                .world
                .find_vehicle(name)
                .or_else(|| by_id(name.parse().ok()?)),
            NameOrId::Id(number) => by_id(number),
        }
    }

    /// Replaces the world with a scenario that has not started. Returns notices about what had to
    /// be invented or ignored.
    pub fn load(&mut self, scenario: Scenario, content: &Content) -> Vec<Notice> {
        let mut notices = scenario.notices.clone();
        let level = match content.level(&scenario.level) {
            Some(level) => level.clone(),
            None => {
                let message = content.missing_level_message(&scenario.level);
                notices.insert(0, Notice::new(NoticeKind::Level, message));
                Arc::new(Level::stand_in(&scenario.level))
            }
        };
        self.world.load(level.scene());
        self.spawning_vehicles.clear();
        self.refused_part_changes.clear();
        self.vehicle_sessions.clear();

        let mut prefab_ids = BTreeSet::new();
        // Editing the scene copies it, so a scenario that adds nothing keeps sharing the level's.
        if !scenario.level_items.is_empty() || !scenario.scenery.is_empty() {
            let scene = self.world.scene_mut();
            scenario.level_items.add_to(scene);
            let first_id = scene.next_id();
            scenario.scenery.add_to(scene);
            prefab_ids.extend(first_id..scene.next_id());
        }

        let starting_vehicles = self.spawn_scenario_vehicles(&scenario, content, &mut notices);
        prefab_ids.extend(starting_vehicles.iter().map(|vehicle| vehicle.id.0));
        self.player = scenario
            .player_name()
            .and_then(|name| self.world.find_vehicle(name));

        // A stand-in for a real map has a road even if no vehicle has caused one to be invented.
        let scene = self.world.scene();
        if scene.invents_roads && !scene.road_map().has_drivable_road() {
            self.world
                .scene_mut()
                .invent_street(DVec2::ZERO, DVec2::NEG_Y);
        }

        let file_name = scenario.path.rsplit('/').next().unwrap_or_default();
        self.loaded = Some(LoadedScenario {
            prefab_name: file_name.trim_end_matches(".json").to_lowercase(),
            prefab_ids,
            scenario: Arc::new(scenario),
            level,
            traffic: Traffic::default(),
            platoons: Platoons::default(),
            terrain_import: None,
            race: None,
            has_awaited_countdown: false,
            game_state: None,
            starting_vehicles,
        });
        notices
    }

    /// Spawns a scenario's vehicles, frozen until the scenario starts.
    fn spawn_scenario_vehicles(
        &mut self,
        scenario: &Scenario,
        content: &Content,
        notices: &mut Vec<Notice>,
    ) -> Vec<StartingVehicle> {
        // The lowest vehicle goes first. Where the ground is not known it forms under the vehicles,
        // and a car that is dropped on another must not raise it.
        let mut plans: Vec<_> = scenario.vehicles.iter().collect();
        plans.sort_by(|a, b| a.pose.position.z.total_cmp(&b.pose.position.z));

        let mut spawned = Vec::new();
        for plan in plans {
            let (identity, spec, model_notices) = plan.request.build_vehicle(content);
            notices.extend(model_notices);
            notices.extend(self.ground_notice(&identity.name, &spec, plan.pose, plan.placement));
            let id = self.world.spawn(identity, spec, plan.pose, plan.placement);
            if let Some(vehicle) = self.world.vehicle_mut(id) {
                vehicle.is_frozen = true;
                spawned.push(StartingVehicle {
                    id,
                    name: vehicle.identity.name.clone(),
                    pose: vehicle.pose(),
                });
            }
        }
        spawned
    }

    /// Removes a vehicle from the world. In an older release, its platoon closes the gap.
    pub fn despawn(&mut self, id: VehicleId) {
        self.world.despawn(id);
        self.spawning_vehicles.remove(&id);
        self.refused_part_changes.remove(&id);
        self.vehicle_sessions.remove(&id);
        if self.player == Some(id) {
            self.player = None;
        }

        let Some(loaded) = &mut self.loaded else {
            return;
        };
        for platoon in loaded.platoons.by_id.values_mut() {
            if self.world.release.platoons_close_gaps && platoon.members.contains(&id) {
                let old = platoon.clone();
                platoon.members.retain(|member| *member != id);
                platoon.update_drivers(&old, &mut self.world);
            }
        }
    }

    /// Lets the vehicles drive, and zeroes the scenario's timer.
    pub fn start_scenario(&mut self) {
        if let Some(loaded) = &mut self.loaded {
            loaded.race = Some(Race::start(&loaded.scenario, &self.world));
        }
        for vehicle in self.world.vehicles_mut() {
            vehicle.is_frozen = false;
        }
    }

    /// Resets every vehicle, starts the scenario and ends a pause. A despawned vehicle stays gone
    /// (`tickRestart` in ge/extensions/scenario/scenarios.lua).
    pub fn restart_scenario(&mut self) {
        let Some(loaded) = &self.loaded else { return };
        let mut poses: BTreeMap<_, _> = self
            .world
            .vehicles()
            .map(|(id, vehicle)| (id, vehicle.reset_pose))
            .collect();
        for start in &loaded.starting_vehicles {
            // A replacement vehicle keeps the id, and with it the starting position.
            let current_id = if self.world.vehicle(start.id).is_some() {
                Some(start.id)
            } else {
                self.world.find_vehicle(&start.name)
            };
            poses.extend(current_id.map(|id| (id, start.pose)));
        }
        for (id, pose) in poses {
            self.world.teleport(id, pose, Placement::Exact, true);
        }

        for vehicle in self.world.vehicles_mut() {
            vehicle.driver.restart();
            // The game switches the light bars off (ge/extensions/scenario/scenarios.lua).
            let light_bar_off = LightChange {
                lightbar: Some(0),
                ..LightChange::default()
            };
            vehicle.lights.command(light_bar_off, &vehicle.spec);
        }

        if let Some(name) = loaded.scenario.player_name()
            && let Some(id) = self.world.find_vehicle(name)
        {
            self.player = Some(id);
        }
        if let Some(loaded) = &mut self.loaded {
            loaded.has_awaited_countdown = false;
        }
        self.start_scenario();
        self.is_paused = false;
    }

    /// Returns to the main menu. The pause and the frame settings stay.
    pub fn unload(&mut self) {
        self.world.load(empty_scene());
        self.vehicle_sessions.clear();
        self.loaded = None;
        self.player = None;
    }

    /// Returns a notice if a vehicle is about to be put where the game would let it fall out of the
    /// world, or on a cliff.
    pub fn ground_notice(
        &self,
        name: &str,
        spec: &VehicleSpec,
        pose: Pose,
        placement: Placement,
    ) -> Option<Notice> {
        let message = if placement == Placement::Exact
            && let Some(depth_m) = self.world.deep_burial_depth_m(spec, pose)
        {
            format!(
                "vehicle '{name}' was put {depth_m:.0} m under the ground, and is lifted out of it"
            )
        } else {
            let percent = 100.0 * self.world.cliff_grade(spec, pose)?;
            format!(
                "the ground bends to vehicle '{name}' at {percent:.0} %, which is too steep to \
                 drive"
            )
        };
        Some(Notice::harmless(NoticeKind::Ground, message))
    }
}

/// The game's Lua apart from the vehicles' states, which their sessions hold.
#[derive(Debug, Clone, Default)]
pub struct Scripting {
    /// The game engine's state, once it has been used.
    pub engine_state: Option<sim_lua::Interpreter>,
    pub queue: sim_lua::ChunkQueue,
}
