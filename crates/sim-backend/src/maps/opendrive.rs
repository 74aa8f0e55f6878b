//! The roads of an OpenDRIVE file. The driving lanes of each lane section become one road.

use std::collections::BTreeMap;

use glam::DVec3;
use sim_core::roads::{Road, Surface};
use xodr::{Direction, ImportError, Lane, Warning};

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
    for lane in network.driving_lanes() {
        if let Some((place, road)) =
            network.road_lane(lane.id).and_then(|place| Some((place, network.road(place.road)?)))
        {
            groups.entry((road.od_id(), place.section)).or_default().push((place.od_id, lane));
        }
    }
    let (mut scenery, mut budget) = (Scenery::default(), RoadBudget::default());
    for ((id, part), mut lanes) in groups {
        lanes.sort_by_key(|(number, _)| *number);
        let (right, left) = (lanes[0].1, lanes[lanes.len() - 1].1);
        let cuts = (right.center.length() / 2.0).ceil().clamp(1.0, 1e6) as u32;
        let cut = |index: u32| {
            let edge = |lane: &Lane, side: f64| {
                let along_m = lane.center.length() * index as f32 / cuts as f32;
                let (xodr::Point { x, y, z }, ahead) =
                    (lane.center.point_at(along_m), lane.center.pose_at(along_m).heading);
                let left = glam::Vec2::new(-ahead.y, ahead.x).as_dvec2().normalize_or_zero();
                DVec3::new(x.into(), y.into(), z.into())
                    + (left * side * f64::from(lane.width_at(along_m)) / 2.0).extend(0.0)
            };
            let (from, to) = (edge(right, -1.0), edge(left, 1.0));
            section(from.midpoint(to).into(), from.distance(to))
        };
        let mut nodes =
            (0..=cuts).map(cut).collect::<Result<Vec<_>, _>>().map_err(|rule| format!("road {id} {rule}"))?;
        budget.spend(&nodes)?;
        let all_run = |direction| lanes.iter().all(|(_, lane)| lane.direction == direction);
        if all_run(Direction::Backward) {
            nodes.reverse();
        }
        let mut road = Road {
            name: if part == 0 { format!("road_{id}") } else { format!("road_{id}_{part}") },
            surface: Surface::Surveyed,
            is_one_way: all_run(Direction::Forward) || all_run(Direction::Backward),
            keeps_left: right.direction == Direction::Backward && left.direction == Direction::Forward,
            ..Road::default()
        };
        if let Some(xodr::SpeedLimit::Max(limit_mps)) = network.speed_limit_at(right.id, right.center.length() / 2.0) {
            road.speed_limit_mps = f64::from(limit_mps).clamp(1.0, 1000.0);
        }
        road.shape(nodes, false);
        scenery.roads.push(road);
    }
    if scenery.roads.is_empty() { Err("it has no driving lane".to_owned()) } else { Ok(scenery) }
}

/// The reader drops what it cannot make out, and goes on. That matters where it changes what is used here.
fn alters_road(warning: &Warning) -> bool {
    const USED: [&str; 4] = ["elevation", "width", "border", "laneOffset"];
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
