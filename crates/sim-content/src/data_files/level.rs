//! A level, and how its static scene is built.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use glam::{DVec2, DVec3};
use sim_core::{Class, Ground, GroundModel, StaticScene};

use crate::scenery::Scenery;

pub(super) const DEFAULT_SIZE_M: [u32; 2] = [2048, 2048];

/// A level that scenarios can be loaded on.
#[derive(Debug)]
pub struct Level {
    /// The name by which clients ask for the level.
    pub name: String,
    /// The name that the list of levels shows.
    pub title: String,
    /// The size that the list of levels reports, and that an imported terrain covers.
    pub size_m: [u32; 2],
    /// Whether the level's data file is embedded in the binary.
    pub is_stock: bool,
    pub(super) layout: LevelLayout,
    /// The static scene. It is built at the first load, so that stock levels do not slow start-up.
    pub(super) built_scene: OnceLock<Arc<StaticScene>>,
}

/// Everything that a level's static scene is built from.
#[derive(Debug)]
pub(super) struct LevelLayout {
    pub ground: Ground,
    /// Whether streets form under the vehicles that are put on the level.
    pub invents_roads: bool,
    pub ground_model: GroundModel,
    pub ground_class: Class,
    pub road_class: Class,
    pub scenery: Scenery,
    /// The streets that are invented even if no vehicle is put there.
    pub streets: Vec<InventedStreet>,
    /// Points near the junctions that have traffic lights.
    pub signals: Vec<DVec2>,
}

/// Where a street is to be invented.
#[derive(Debug)]
pub(super) struct InventedStreet {
    /// A point in the middle of the street's right lane.
    pub position: DVec2,
    /// The unit direction in which the right lane runs.
    pub heading: DVec2,
}

/// The result of [`LevelLayout::build`].
pub(super) struct BuiltLevel {
    pub scene: StaticScene,
    /// The index of the first signal that has no junction nearby. Later signals are not placed.
    pub misplaced_signal: Option<usize>,
}

impl Level {
    /// Creates the level that serves a name without a data file. Its ground and streets are
    /// invented.
    pub fn stand_in(name: &str) -> Self {
        let layout = LevelLayout {
            ground: Ground::from_anchors(Vec::new()),
            invents_roads: true,
            // A program may well drive where the real map has asphalt and this one shows grass.
            ground_model: GroundModel::ASPHALT,
            ground_class: Class::Grass,
            road_class: Class::Street,
            scenery: Scenery::default(),
            streets: Vec::new(),
            signals: Vec::new(),
        };
        Self {
            name: name.to_owned(),
            title: name.to_owned(),
            size_m: DEFAULT_SIZE_M,
            is_stock: false,
            layout,
            built_scene: OnceLock::new(),
        }
    }

    /// Returns the level's static scene, and builds it if this is its first use.
    pub fn scene(&self) -> Arc<StaticScene> {
        self.built_scene
            .get_or_init(|| Arc::new(self.layout.build().scene))
            .clone()
    }

    /// Returns the positions of a real map's graph nodes, by name.
    pub fn named_points(&self) -> &BTreeMap<String, DVec3> {
        &self.layout.scenery.named_points
    }
}

impl LevelLayout {
    pub fn build(&self) -> BuiltLevel {
        let mut scene = StaticScene::from(self.ground.clone());
        scene.ground_model = self.ground_model;
        scene.ground_class = self.ground_class;
        scene.road_class = self.road_class;
        self.scenery.add_to(&mut scene);

        // The roads of an invented level get houses, trees and lamp posts beside them.
        if self.invents_roads {
            for road in 0..self.scenery.roads.len() {
                scene.add_roadside_objects(road);
            }
            scene.remove_objects_on_roads();
        }

        // The listed streets are laid even on a level that invents no others.
        scene.invents_roads = true;
        for street in &self.streets {
            scene.invent_street(street.position, street.heading);
        }
        scene.invents_roads = self.invents_roads;

        let mut misplaced_signal = None;
        for (index, position) in self.signals.iter().enumerate() {
            if !scene.add_signals(*position) {
                misplaced_signal = Some(index);
                break;
            }
        }
        BuiltLevel {
            scene,
            misplaced_signal,
        }
    }
}
