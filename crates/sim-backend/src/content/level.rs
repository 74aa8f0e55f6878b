//! `levels/<name>.toml`.

use serde::Deserialize;
use sim_core::Ground;
use toml::Spanned;

use super::{ContentError, DataFile};
use crate::geometry;

const DEFAULT_SIZE_M: [u32; 2] = [2048, 2048];

/// A level.
#[derive(Debug, Clone)]
pub struct Level {
    pub name: String,
    pub title: String,
    pub size_m: [u32; 2],
    pub ground: Ground,
    pub is_stock: bool,
}

impl Level {
    /// A level without a data file.
    pub fn stand_in(name: &str) -> Self {
        let (title, ground) = (name.to_owned(), Ground::through(Vec::new()));
        Self { name: name.to_owned(), title, size_m: DEFAULT_SIZE_M, ground, is_stock: false }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LevelFile {
    title: Option<String>,
    size_m: Option<[u32; 2]>,
    flat_ground_m: Option<Spanned<f64>>,
    #[serde(default)]
    ground_anchors: Vec<Spanned<[f64; 3]>>,
}

pub(super) fn read(file: &DataFile) -> Result<Level, ContentError> {
    let level: LevelFile = file.deserialize(file.parse()?)?;
    let point = |xyz, span, key| geometry::position(xyz).map_err(|rule| file.error(span, format_args!("{key} {rule}")));
    let ground = match (level.flat_ground_m, level.ground_anchors.as_slice()) {
        (Some(height), []) => Ground::flat(point([0.0, 0.0, *height.get_ref()], height.span(), "flat_ground_m")?.z),
        (Some(height), _) => return Err(file.error(height.span(), "give flat_ground_m or ground_anchors, not both")),
        (None, anchors) => {
            let points = anchors.iter().map(|anchor| point(*anchor.get_ref(), anchor.span(), "an anchor"));
            Ground::through(points.collect::<Result<_, _>>()?)
        }
    };
    Ok(Level {
        name: file.name.clone(),
        title: level.title.unwrap_or_else(|| file.name.clone()),
        size_m: level.size_m.unwrap_or(DEFAULT_SIZE_M),
        ground,
        is_stock: file.is_stock,
    })
}
