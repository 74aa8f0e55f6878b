//! The roads of an OpenDRIVE file. In each lane section, the lanes for vehicles that lie side by
//! side become one road.

use std::collections::BTreeMap;

use xodr::{ImportError, Lane, Layer, Warning};

use super::carriageway::{Carriageway, joints};
use super::{RoadBudget, Scenery};

const MAX_LANES: usize = 100;
pub const MAX_BYTES: u64 = 256 << 20;
/// The XML parser sets 72 bytes aside for each `<` and `=`, and may double that.
const MAX_MARKS: usize = 4_000_000;

pub fn read(text: &str) -> Result<Scenery, String> {
    if memchr::memchr2_iter(b'<', b'=', text.as_bytes()).count() > MAX_MARKS {
        return Err(format!(
            "it may have {MAX_MARKS} tags and attributes; export a smaller area"
        ));
    }
    let (network, provenance) =
        xodr::load_str_with_provenance(text).map_err(|error| explain(text, &error))?;
    provenance
        .warnings
        .iter()
        .find(|warning| alters_road(warning))
        .map_or(Ok(()), |fault| Err(located(text, fault)))?;
    let mut groups = BTreeMap::<_, Vec<(i32, &Lane)>>::new();
    for lane in network
        .lanes()
        .iter()
        .filter(|lane| lane.kind.is_drivable() && lane.layer != Layer::Temporary)
    {
        if let Some((place, road)) = network
            .road_lane(lane.id)
            .and_then(|place| Some((place, network.road(place.road)?)))
        {
            groups
                .entry((road.od_id(), place.section))
                .or_default()
                .push((place.od_id, lane));
        }
    }
    let mut carriageways = Vec::new();
    for ((id, part), mut lanes) in groups {
        if lanes.len() > MAX_LANES {
            return Err(format!("road {id}: it may have {MAX_LANES} lanes"));
        }
        lanes.sort_by_key(|(number, _)| *number);
        // The centre lane has the number 0 and no width, so the lanes -1 and 1 are neighbours too.
        let side_by_side = lanes.chunk_by(|(right, _), (left, _)| {
            left.abs_diff(*right) == 1 || (*right, *left) == (-1, 1)
        });
        for (index, neighbours) in side_by_side.enumerate() {
            carriageways.push(Carriageway {
                name: match (part, index) {
                    (0, 0) => format!("road_{id}"),
                    (_, 0) => format!("road_{id}_{part}"),
                    _ => format!("road_{id}_{part}_{index}"),
                },
                lanes: neighbours.iter().map(|(_, lane)| *lane).collect(),
                is_in_junction: network
                    .road_by_od_id(id)
                    .is_some_and(|road| road.junction().is_some()),
            });
        }
    }

    let (mut scenery, mut budget) = (Scenery::default(), RoadBudget::default());
    for (carriageway, joints) in carriageways.iter().zip(joints(&network, &carriageways)) {
        let roads = carriageway.roads(&network, joints, &mut budget);
        scenery
            .roads
            .extend(roads.map_err(|cause| format!("{}: {cause}", carriageway.name))?);
    }
    if scenery.roads.is_empty() {
        Err("it has no driving lane".to_owned())
    } else {
        Ok(scenery)
    }
}

/// The reader drops what it cannot make out, and goes on. That matters where it changes what is
/// used here.
fn alters_road(warning: &Warning) -> bool {
    const USED: [&str; 5] = [
        "elevation",
        "superelevation",
        "width",
        "border",
        "laneOffset",
    ];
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
        let is_it = |node: &roxmltree::Node| {
            node.has_tag_name("road") && node.attribute("id") == Some(fault.road_id())
        };
        Some(tcom_capture::text::line_at(
            text,
            document.descendants().find(is_it)?.range().start,
        ))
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
    let fault = again
        .ok()
        .and_then(|(_, provenance)| provenance.warnings.into_iter().find(alters_road));
    fault.map_or(error.to_string(), |fault| located(text, &fault))
}
