//! The roads of an OpenDRIVE file. In each lane section, the lanes for vehicles that lie side by side become one road.

use std::collections::BTreeMap;

use glam::DVec3;
use sim_core::roads::{Edge, Lanes, Road, Source, Surface};
use xodr::{Direction, ImportError, Lane, LaneType, Layer, Warning};

use super::{RoadBudget, Scenery, section};

pub const MAX_BYTES: u64 = 256 << 20;
/// The XML parser sets 72 bytes aside for each `<` and `=`, and may double that.
const MAX_MARKS: usize = 4_000_000;

pub fn read(text: &str) -> Result<Scenery, String> {
    if memchr::memchr2_iter(b'<', b'=', text.as_bytes()).count() > MAX_MARKS {
        return Err(format!("it may have {MAX_MARKS} tags and attributes; export a smaller area"));
    }
    let (network, provenance) = xodr::load_str_with_provenance(text).map_err(|error| explain(text, &error))?;
    provenance
        .warnings
        .iter()
        .find(|warning| alters_road(warning))
        .map_or(Ok(()), |fault| Err(located(text, fault)))?;
    let mut groups = BTreeMap::<_, Vec<(i32, &Lane)>>::new();
    for lane in network.lanes().iter().filter(|lane| lane.kind.is_drivable() && lane.layer != Layer::Temporary) {
        if let Some((place, road)) =
            network.road_lane(lane.id).and_then(|place| Some((place, network.road(place.road)?)))
        {
            groups.entry((road.od_id(), place.section)).or_default().push((place.od_id, lane));
        }
    }
    let (mut scenery, mut budget) = (Scenery::default(), RoadBudget::default());
    for ((id, part), mut lanes) in groups {
        lanes.sort_by_key(|(number, _)| *number);
        // The centre lane has the number 0 and no width, so the lanes -1 and 1 are neighbours too.
        let carriageways =
            lanes.chunk_by(|(right, _), (left, _)| left.abs_diff(*right) == 1 || (*right, *left) == (-1, 1));
        for (index, carriageway) in carriageways.enumerate() {
            let lanes: Vec<_> = carriageway.iter().map(|(_, lane)| *lane).collect();
            let mut road = road(&network, &lanes, &mut budget).map_err(|cause| format!("road {id}: {cause}"))?;
            road.name = match (part, index) {
                (0, 0) => format!("road_{id}"),
                (_, 0) => format!("road_{id}_{part}"),
                _ => format!("road_{id}_{part}_{index}"),
            };
            // The ways through a junction cross each other, and join only the roads at their ends.
            road.joins_midway = network.road_by_od_id(id).is_none_or(|whole| whole.junction().is_none());
            scenery.roads.push(road);
        }
    }
    if scenery.roads.is_empty() { Err("it has no driving lane".to_owned()) } else { Ok(scenery) }
}

/// The road that some lanes make, which are listed from the right to the left.
fn road(network: &xodr::RoadNetwork, lanes: &[&Lane], budget: &mut RoadBudget) -> Result<Road, String> {
    const SPACING_M: f32 = 2.0;
    let (right, left) = (lanes[0], lanes[lanes.len() - 1]);
    let cuts = (right.center.length() / SPACING_M).ceil().clamp(1.0, 1e6) as u32;
    let mut edges = Vec::new();
    for cut in 0..=cuts {
        let share = cut as f32 / cuts as f32;
        let (left, right) = (border(left, share, 1.0), border(right, share, -1.0));
        section(left.midpoint(right).into(), left.distance(right)).map_err(|rule| format!("it {rule}"))?;
        edges.push(Edge { left, middle: left.midpoint(right), right });
    }
    budget.spend(&edges.iter().map(Edge::section).collect::<Vec<_>>())?;

    let count = |direction| {
        let runs_that_way = |lane: &&&Lane| lane.direction == direction || lane.kind == LaneType::Bidirectional;
        lanes.iter().filter(runs_that_way).take(100).count() as u16
    };
    let mut counts = Lanes { forward: count(Direction::Forward), backward: count(Direction::Backward) };
    if counts.count() == 0 {
        counts = Lanes { forward: 1, backward: 1 };
    } else if counts.forward == 0 {
        edges = edges.into_iter().rev().map(|edge| Edge { left: edge.right, right: edge.left, ..edge }).collect();
        counts = counts.reversed();
    }
    let speed_limit_mps = match network.speed_limit_at(right.id, right.center.length() / 2.0) {
        Some(xodr::SpeedLimit::Max(limit_mps)) => Some(f64::from(limit_mps).max(0.1)),
        _ => None,
    };
    let mut road = Road {
        surface: Surface::Surveyed,
        source: Source::OpenDrive,
        speed_limit_mps,
        is_one_way: counts.is_one_way(),
        lanes: Some(counts),
        keeps_left: right.direction == Direction::Backward && left.direction == Direction::Forward,
        ..Road::default()
    };
    road.set_edges(edges);
    Ok(road)
}

/// A point on a lane's border, at that share of its length. `side` is 1 for the left border, and -1 for the right.
fn border(lane: &Lane, share: f32, side: f64) -> DVec3 {
    let along_m = lane.center.length() * share;
    let (xodr::Point { x, y, z }, ahead) = (lane.center.point_at(along_m), lane.center.pose_at(along_m).heading);
    let to_left = glam::Vec2::new(-ahead.y, ahead.x).as_dvec2().normalize_or_zero();
    let bank = glam::DVec2::from_angle(lane.bank_at(along_m).into());
    let across = (to_left * bank.x).extend(bank.y);
    DVec3::new(x.into(), y.into(), z.into()) + across * side * f64::from(lane.width_at(along_m)) / 2.0
}

/// The reader drops what it cannot make out, and goes on. That matters where it changes what is used here.
fn alters_road(warning: &Warning) -> bool {
    const USED: [&str; 5] = ["elevation", "superelevation", "width", "border", "laneOffset"];
    match warning {
        Warning::RecordDropped { record, .. } | Warning::RecordValueUnreadable { record, .. } => {
            USED.contains(&record.trim_matches(['<', '>']))
        }
        Warning::RoadSkipped { .. }
        | Warning::IncludeDropped { .. }
        | Warning::GeometryDropped { .. }
        | Warning::LaneSectionDropped { .. }
        | Warning::LaneIdUnreadable { .. }
        | Warning::SpeedLimitDropped { .. } => true,
        _ => false,
    }
}

fn located(text: &str, fault: &Warning) -> String {
    if let Warning::IncludeDropped { file, .. } = fault {
        return format!("<include> is not followed; paste {file:?} in its place");
    }
    let line = roxmltree::Document::parse(text).ok().and_then(|document| {
        let is_it = |node: &roxmltree::Node| node.has_tag_name("road") && node.attribute("id") == Some(fault.road_id());
        Some(tcom_capture::text::line_at(text, document.descendants().find(is_it)?.range().start))
    });
    line.map_or(fault.to_string(), |line| format!("line {line}: {fault}"))
}

/// A file whose only road is at fault gives no warnings, so it is read again beside a sound road.
fn explain(text: &str, error: &ImportError) -> String {
    const SOUND: &str = r#"<road id="beamng-mock" length="9" junction="-1"><planView>
        <geometry s="0" x="0" y="0" hdg="0" length="9"><line/></geometry></planView><lanes><laneSection s="0"><right>
        <lane id="-1" type="driving"><width sOffset="0" a="3" b="0" c="0" d="0"/></lane>
        </right></laneSection></lanes></road></OpenDRIVE>"#;
    let again = xodr::load_str_with_provenance(&text.replace("</OpenDRIVE>", SOUND));
    let fault = again.ok().and_then(|(_, provenance)| provenance.warnings.into_iter().find(alters_road));
    fault.map_or(error.to_string(), |fault| located(text, &fault))
}
