//! The searches in the navigation graph that Lua's `map` and `mapmgr` make.

use glam::{DVec2, DVec3};
use sim_content::geometry;
use sim_core::roads::{HEIGHT_WEIGHT, Link};
use tcom_protocol::messages::Within;
use tcom_protocol::{Failure, Table, Value, table};

use crate::handlers::Context;
use crate::handlers::roads::checked_graph;

/// A factor on a distance or on a link's cost.
type Factor = Within<0, 1_000_000_000_000_000>;

/// Finds the link that is closest to a point. With a direction, a link under the point that runs
/// that way is preferred.
pub(super) fn find_road(context: &mut Context) -> Result<Table, Failure> {
    /// The limit on the search's radius if Lua gives none (ge/map.lua).
    const DEFAULT_LIMIT_M: f64 = 200.0;

    let request = context.call.request;
    let point: DVec3 = geometry::checked_position(request.field("pos")?)
        .map_err(|rule| context.bad_field("pos", &rule))?;
    let direction: Option<[f64; 3]> = request.field("dir")?;
    let limit_m = request.field::<Option<Factor>>("limit")?;
    let height_weight = match request.field::<Option<Factor>>("heightWeight")? {
        Some(weight) => weight.0,
        None if request["inVehicle"].is_truthy() => HEIGHT_WEIGHT,
        None => 1.0,
    };

    let graph = checked_graph(context.game.world.scene())?;
    let radius_m = graph.search_radius_up_to_m(limit_m.map_or(DEFAULT_LIMIT_M, |limit| limit.0));
    let found = match direction {
        Some([x, y, _]) => graph.best_link(point, DVec2::new(x, y)),
        None => graph.closest_link_within(point, radius_m, height_weight),
    };
    let Some((link, distance_m)) = found else {
        return Ok(table! { "distance" => radius_m });
    };
    Ok(table! {
        "from" => &graph.node(link.from.node).name,
        "to" => &graph.node(link.to.node).name,
        "distance" => distance_m,
    })
}

/// Finds the names of the nodes on the cheapest path. As in the game (common/graphpath.lua), an
/// unknown node gives no names, and a goal that cannot be reached gives only its own.
pub(super) fn find_path(context: &mut Context) -> Result<Table, Failure> {
    /// Keeps a factor of 0 from being a divisor.
    const MIN_FACTOR: f64 = 1e-9;

    let request = context.call.request;
    let factor = |key| Ok::<_, Failure>(request.field::<Factor>(key)?.0.max(MIN_FACTOR));
    let wrong_way_factor = factor("wrongWayFactor")?;
    let good_factor = factor("goodFactor")?;
    let poor_factor = factor("poorFactor")?;
    let min_drivability: f64 = request.field("drivability")?;

    let graph = checked_graph(context.game.world.scene())?;
    let node_in = |key: &str| graph.find_node(request[key].as_text()?);
    let (Some(start), Some(goal)) = (node_in("start"), node_in("goal")) else {
        return Ok(table! { "nodes" => Value::List(Vec::new()) });
    };

    // The search needs factors of at least 1, and scaling all of them alike changes no path.
    let smallest_factor = wrong_way_factor.min(1.0) * good_factor.min(poor_factor);
    let cost_factor = |link: &Link| {
        let is_wrong_way = link.lanes.forward == 0;
        let for_direction = if is_wrong_way { wrong_way_factor } else { 1.0 };
        let is_good = link.drivability > min_drivability;
        let for_surface = if is_good { good_factor } else { poor_factor };
        for_direction * for_surface / smallest_factor
    };
    let links = graph.shortest_path(start, goal, &cost_factor);
    let nodes = links.iter().flatten().map(|link| link.from.node);
    let names = nodes.chain([goal]).map(|node| &graph.node(node).name);
    Ok(table! { "nodes" => names.collect::<Value>() })
}
