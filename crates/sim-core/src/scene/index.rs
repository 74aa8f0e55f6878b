//! A spatial index that is cheap to copy and to edit.
//!
//! The entries lie in immutable layers, which copies of the index share. The first layer is the
//! largest, and mostly holds the level as it was loaded. An edit adds a small layer on top, or marks
//! entries as removed. A layer is merged into the one below once their sizes are comparable, so
//! there are only ever a few.

use std::collections::BTreeSet;
use std::sync::Arc;

use parry3d_f64::bounding_volume::{Aabb, BoundingVolume};
use parry3d_f64::partitioning::{Bvh, BvhBuildStrategy};

/// Each layer has more than this many times the entries of the layer on top of it.
const LAYER_RATIO: usize = 8;
/// A layer is rebuilt once this many of its owners are marked as removed, which keeps copies cheap.
const MAX_REMOVED_OWNERS: usize = 256;

/// An item with its bounds.
#[derive(Debug, Clone)]
pub(crate) struct Entry<T> {
    /// The id of the object or road that the item belongs to.
    pub owner_id: u32,
    pub bounds: Aabb,
    pub item: T,
}

#[derive(Debug)]
struct Tree<T> {
    /// The entries in the order of their owners. The leaves of `bvh` are indexes into this list.
    entries: Vec<Entry<T>>,
    bvh: Bvh,
}

#[derive(Debug, Clone)]
struct Layer<T> {
    tree: Arc<Tree<T>>,
    removed_owners: BTreeSet<u32>,
}

impl<T: Clone> Layer<T> {
    fn new(mut entries: Vec<Entry<T>>) -> Self {
        entries.sort_by_key(|entry| entry.owner_id);
        let leaves = entries.iter().map(|entry| entry.bounds).enumerate();
        let bvh = Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
        Self {
            tree: Arc::new(Tree { entries, bvh }),
            removed_owners: BTreeSet::new(),
        }
    }

    fn remaining_entries(&self) -> impl Iterator<Item = Entry<T>> {
        let entries = self.tree.entries.iter();
        entries
            .filter(|entry| !self.removed_owners.contains(&entry.owner_id))
            .cloned()
    }
}

/// Finds items by their bounds.
#[derive(Debug, Clone)]
pub(crate) struct SpatialIndex<T> {
    layers: Vec<Layer<T>>,
}

impl<T> Default for SpatialIndex<T> {
    fn default() -> Self {
        Self { layers: Vec::new() }
    }
}

impl<T: Clone> SpatialIndex<T> {
    /// Adds entries.
    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry<T>>) {
        let mut entries: Vec<_> = entries.into_iter().collect();
        if entries.is_empty() {
            return;
        }
        while let Some(top) = self.layers.last()
            && top.tree.entries.len() <= LAYER_RATIO * entries.len()
        {
            entries.extend(top.remaining_entries());
            self.layers.pop();
        }
        self.layers.push(Layer::new(entries));
    }

    /// Removes all entries of an object or a road.
    pub fn remove(&mut self, owner_id: u32) {
        for layer in &mut self.layers {
            let entries = &layer.tree.entries;
            let found = entries.binary_search_by_key(&owner_id, |entry| entry.owner_id);
            if found.is_ok() {
                layer.removed_owners.insert(owner_id);
            }
            if layer.removed_owners.len() >= MAX_REMOVED_OWNERS.min(entries.len()) {
                *layer = Layer::new(layer.remaining_entries().collect());
            }
        }
        self.layers.retain(|layer| !layer.tree.entries.is_empty());
    }

    /// Visits the entries whose bounds pass `is_wanted`, in a repeatable order. A box that contains
    /// one that passes must pass too.
    pub fn search<'a>(
        &'a self,
        is_wanted: impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(&'a Entry<T>),
    ) {
        for layer in &self.layers {
            for leaf in layer.tree.bvh.leaves(|node| is_wanted(&node.aabb())) {
                let entry = &layer.tree.entries[leaf as usize];
                if !layer.removed_owners.contains(&entry.owner_id) {
                    visit(entry);
                }
            }
        }
    }

    /// Visits the entries whose bounds meet `bounds`, in a repeatable order.
    pub fn search_box<'a>(&'a self, bounds: &Aabb, visit: impl FnMut(&'a Entry<T>)) {
        self.search(|other| other.intersects(bounds), visit);
    }
}
