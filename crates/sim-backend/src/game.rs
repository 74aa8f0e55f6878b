//! The state of one run of the game: the world, the scenario around it, and the pace of time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use glam::DVec2;
use sim_core::vehicle::{Identity, LightChange};
use sim_core::{Ground, Land, Placement, Pose, VehicleId, VehicleSpec, World};
use tcom_protocol::requests::NameOrId;
use tcom_protocol::{Notice, NoticeKind, Pace, Value};

use crate::content::Level;
use crate::fittings::Fittings;
use crate::handlers::Traffic;
use crate::lua::Scripting;
use crate::platoon::Platoon;
use crate::scenario::Scenario;
use crate::sensors::Sensors;
use crate::{Content, logging};

/// Everything that `Quit` restores.
#[derive(Debug, Clone)]
pub struct Game {
    pub world: World,
    pub sensors: Sensors,
    /// `None` in the main menu.
    pub loaded: Option<Loaded>,
    pub player: Option<VehicleId>,
    pub is_paused: bool,
    pub frame_limit_per_s: Option<f64>,
    /// Above zero, a frame lasts a multiple of 50 ms; otherwise one period of the frame limit.
    pub speed_factor: f64,
    pub settings: BTreeMap<String, Value>,
    /// For each kind of debug drawing.
    pub last_drawing_ids: BTreeMap<&'static str, f64>,
    /// Only of the vehicles that have needed any.
    pub fittings: BTreeMap<VehicleId, Fittings>,
    pub scripting: Scripting,
}

/// The scenario, or the bare level, that is loaded.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub scenario: Arc<Scenario>,
    pub level: Arc<Level>,
    /// The group that holds the scenario's own vehicles, roads and objects in the scene tree, and
    /// their ids.
    pub prefab_name: String,
    pub prefab_ids: BTreeSet<u32>,
    pub traffic: Traffic,
    /// A platoon's id is its place here, from 1.
    pub platoons: Vec<Platoon>,
    /// What `ResetTerrain` brings back, and the ids of the roads that it takes away.
    pub ground_before_import: Option<(Ground, Vec<u32>)>,
    /// The world's time at the last start or restart.
    pub started_at_s: Option<f64>,
    /// The scenario's vehicles as they were loaded, for a restart.
    grid: Vec<(VehicleId, Identity, Arc<VehicleSpec>, Pose)>,
}

fn void() -> Arc<Land> {
    Arc::new(Ground::flat(0.0).into())
}

impl Default for Game {
    fn default() -> Self {
        let (world, sensors) = (World::new(void()), Sensors::default());
        Self {
            world,
            sensors,
            loaded: None,
            player: None,
            is_paused: false,
            frame_limit_per_s: None,
            speed_factor: 0.0,
            settings: BTreeMap::new(),
            last_drawing_ids: BTreeMap::new(),
            fittings: BTreeMap::new(),
            scripting: Scripting::default(),
        }
    }
}

impl Game {
    pub fn pace(&self) -> Pace {
        let frames_per_s = self.frame_limit_per_s.unwrap_or(Pace::DEFAULT_FRAMES_PER_S);
        Pace {
            running: self.loaded.is_some() && !self.is_paused,
            frames_per_s,
        }
    }

    pub fn frame_s(&self) -> f64 {
        if self.speed_factor > 0.0 {
            self.speed_factor * Pace::SPEED_FACTOR_FRAME_S
        } else {
            1.0 / self.pace().frames_per_s
        }
    }

    /// Gives what the frame has to own up to.
    pub fn run_frame(&mut self) -> Vec<Notice> {
        self.sensors.settle(&self.world, |_| true);
        self.world.run_frame(self.frame_s());
        self.sensors.follow_frame(&self.world);
        let world = &self.world;
        let logs = self.fittings.iter_mut();
        let ends = logs.filter_map(|(id, fittings)| {
            logging::follow_frame(fittings, world.vehicle(*id)?, world.time_s())
        });
        ends.map(|cause| Notice::new(NoticeKind::Sensor, format!("a log has ended. {cause}")))
            .collect()
    }

    /// A copy to restart from. It cannot hold Lua's states or open logs, which all clones share.
    pub fn snapshot(&self) -> Self {
        let mut copy = Self {
            scripting: Scripting::default(),
            ..self.clone()
        };
        copy.fittings
            .values_mut()
            .for_each(|fittings| (fittings.lua, fittings.log) = (None, None));
        copy
    }

    /// Those of a vehicle that exists.
    pub fn fittings(&mut self, id: VehicleId) -> &mut Fittings {
        self.fittings.entry(id).or_default()
    }

    /// Puts a new vehicle in the place of an old one, under the same id.
    pub fn replace(&mut self, id: VehicleId, identity: Identity, spec: Arc<VehicleSpec>) {
        self.fittings.remove(&id);
        self.world.replace(id, identity, spec);
    }

    /// The loaded scenario, unless it is only a level.
    pub fn scenario(&self) -> Option<&Loaded> {
        self.loaded
            .as_ref()
            .filter(|loaded| !loaded.scenario.is_freeroam)
    }

    pub fn find_vehicle(&self, wanted: NameOrId) -> Option<VehicleId> {
        let by_id = |number: f64| {
            self.world
                .vehicles()
                .map(|(id, _)| id)
                .find(|id| f64::from(id.0) == number)
        };
        match wanted {
            NameOrId::Name(name) => self.world.find(name).or_else(|| by_id(name.parse().ok()?)),
            NameOrId::Id(number) => by_id(number),
        }
    }

    /// Replaces the world with a scenario that has not started. Gives what it had to invent or
    /// ignore.
    pub fn load(&mut self, scenario: Scenario, content: &Content) -> Vec<Notice> {
        let mut notices = scenario.notices.clone();
        let level = content.level(&scenario.level).cloned().unwrap_or_else(|| {
            notices.insert(
                0,
                Notice::new(NoticeKind::Level, content.missing_level(&scenario.level)),
            );
            Arc::new(Level::stand_in(&scenario.level))
        });
        self.world.load(level.land());
        self.fittings.clear();
        let mut prefab_ids = BTreeSet::new();
        if !scenario.level_items.is_empty() || !scenario.scenery.is_empty() {
            let land = self.world.land_mut();
            scenario.level_items.add_to(land);
            let first_id = land.next_id();
            scenario.scenery.add_to(land);
            prefab_ids.extend(first_id..land.next_id());
        }

        // Lowest first: where the ground is not known, a car that is dropped on another must not
        // raise it.
        let mut plans: Vec<_> = scenario.vehicles.iter().collect();
        plans.sort_by(|one, other| one.pose.position.z.total_cmp(&other.pose.position.z));
        let mut grid = Vec::new();
        for plan in plans {
            let (identity, spec, stand_in) = plan.order.fill(content);
            notices.extend(stand_in);
            notices.extend(self.ground_notice(&identity.name, &spec, plan.pose, plan.placement));
            let id = self
                .world
                .spawn(identity.clone(), spec.clone(), plan.pose, plan.placement);
            if let Some(vehicle) = self.world.vehicle_mut(id) {
                vehicle.is_frozen = true;
                prefab_ids.insert(id.0);
                grid.push((id, identity, spec, vehicle.pose()));
            }
        }
        self.player = scenario.player().and_then(|name| self.world.find(name));
        if self.world.land().invents_roads && !self.world.land().map().has_drivable_road() {
            self.world
                .land_mut()
                .invent_street(DVec2::ZERO, DVec2::NEG_Y);
        }
        let file = scenario.path.rsplit('/').next().unwrap_or_default();
        self.loaded = Some(Loaded {
            prefab_name: file.trim_end_matches(".json").to_lowercase(),
            prefab_ids,
            scenario: Arc::new(scenario),
            level,
            traffic: Traffic::default(),
            platoons: Vec::new(),
            ground_before_import: None,
            started_at_s: None,
            grid,
        });
        notices
    }

    /// Removes a vehicle. Its platoon closes up.
    pub fn despawn(&mut self, id: VehicleId) {
        self.world.despawn(id);
        self.fittings.remove(&id);
        self.player.take_if(|player| *player == id);
        let platoons = self
            .loaded
            .iter_mut()
            .flat_map(|loaded| &mut loaded.platoons);
        for platoon in platoons.filter(|platoon| platoon.members.contains(&id)) {
            let old = platoon.clone();
            platoon.members.retain(|member| *member != id);
            platoon.take_over(&old, &mut self.world);
        }
    }

    /// Lets the vehicles drive, and zeroes the timer.
    pub fn start(&mut self) {
        if let Some(loaded) = &mut self.loaded {
            loaded.started_at_s = Some(self.world.time_s());
        }
        self.world
            .vehicles_mut()
            .for_each(|vehicle| vehicle.is_frozen = false);
    }

    /// Puts the scenario's vehicles back as new, those that were despawned too, and starts.
    pub fn restart(&mut self) {
        let Some(loaded) = &self.loaded else { return };
        for (id, identity, spec, pose) in &loaded.grid {
            // A replacement keeps the id, and the place on the grid with it.
            match self
                .world
                .vehicle(*id)
                .map(|_| *id)
                .or_else(|| self.world.find(&identity.name))
            {
                Some(id) => self.world.teleport(id, *pose, Placement::Exact, true),
                None => {
                    drop(
                        self.world
                            .spawn(identity.clone(), spec.clone(), *pose, Placement::Exact),
                    )
                }
            }
        }
        for vehicle in self.world.vehicles_mut() {
            vehicle.driver.restart();
            vehicle.lights.command(
                LightChange {
                    lightbar: Some(0),
                    ..LightChange::default()
                },
                &vehicle.spec,
            );
        }
        self.player = loaded
            .scenario
            .player()
            .and_then(|name| self.world.find(name))
            .or(self.player);
        self.start();
    }

    /// Returns to the main menu. The pause and the frame settings stay.
    pub fn unload(&mut self) {
        self.world.load(void());
        self.fittings.clear();
        (self.loaded, self.player) = (None, None);
    }

    /// Owns up if a vehicle is about to be put where the game would let it fall out of the world,
    /// or on a cliff.
    pub fn ground_notice(
        &self,
        name: &str,
        spec: &VehicleSpec,
        pose: Pose,
        placement: Placement,
    ) -> Option<Notice> {
        let buried = self
            .world
            .deep_burial_m(spec, pose)
            .filter(|_| placement == Placement::Exact);
        let message = match (buried, self.world.cliff_grade(spec, pose)) {
            (Some(depth_m), _) => {
                format!(
                    "vehicle '{name}' was put {depth_m:.0} m under the ground, and is lifted out of it"
                )
            }
            (_, Some(grade)) => {
                format!(
                    "the ground bends to vehicle '{name}' at {:.0} %, which is too steep to drive",
                    100.0 * grade
                )
            }
            _ => return None,
        };
        Some(Notice::harmless(NoticeKind::Ground, message))
    }
}
