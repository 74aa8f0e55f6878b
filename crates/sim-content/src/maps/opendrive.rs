//! Reads the roads of an OpenDRIVE file. In each lane section, the lanes for vehicles that lie side
//! by side become one road.

use std::collections::BTreeMap;

use xodr::{ImportError, Lane, Layer, RoadNetwork, Warning};

use super::carriageway::{Carriageway, joint_ids};
use crate::scenery::{RoadBudget, Scenery};

/// Maximum size of an OpenDRIVE file.
pub const MAX_BYTES: u64 = 256 << 20;
/// Maximum number of `<` and `=` in a file. The XML parser reserves 72 bytes for each, and may
/// double that.
const MAX_TAGS_AND_ATTRIBUTES: usize = 4_000_000;
/// Maximum number of lanes for vehicles in one lane section.
const MAX_LANES: usize = 100;

/// The kinds of OpenDRIVE record that decide the shape of a road.
const SHAPE_RECORDS: [&str; 5] = [
    "elevation",
    "superelevation",
    "width",
    "border",
    "laneOffset",
];

/// A lane with its OpenDRIVE id, which counts outwards from the centre lane, positive to the left.
struct NumberedLane<'a> {
    number: i32,
    lane: &'a Lane,
}

/// Reads the text of an OpenDRIVE file. Fails if any of its roads would lose its shape or its speed
/// limit, or if it has no lane for vehicles.
pub fn read(text: &str) -> Result<Scenery, String> {
    if memchr::memchr2_iter(b'<', b'=', text.as_bytes()).count() > MAX_TAGS_AND_ATTRIBUTES {
        return Err(format!(
            "it may have {MAX_TAGS_AND_ATTRIBUTES} tags and attributes; export a smaller area"
        ));
    }
    let (network, provenance) = xodr::load_str_with_provenance(text)
        .map_err(|error| describe_import_error(text, &error))?;
    if let Some(warning) = provenance.warnings.into_iter().find(alters_road) {
        return Err(describe_warning(text, &warning));
    }

    let carriageways = find_carriageways(&network)?;
    let mut scenery = Scenery::default();
    let mut budget = RoadBudget::default();
    for (carriageway, joints) in carriageways.iter().zip(joint_ids(&network, &carriageways)) {
        let roads = carriageway
            .build_roads(&network, joints, &mut budget)
            .map_err(|cause| format!("{}: {cause}", carriageway.name))?;
        scenery.roads.extend(roads);
    }
    if scenery.roads.is_empty() {
        return Err("it has no driving lane".to_owned());
    }
    Ok(scenery)
}

/// Groups the permanent lanes for vehicles into carriageways.
fn find_carriageways(network: &RoadNetwork) -> Result<Vec<Carriageway<'_>>, String> {
    let mut lanes_by_section = BTreeMap::<_, Vec<NumberedLane>>::new();
    for lane in network.lanes() {
        if !lane.kind.is_drivable() || lane.layer == Layer::Temporary {
            continue;
        }
        if let Some(location) = network.road_lane(lane.id)
            && let Some(road) = network.road(location.road)
        {
            let number = location.od_id;
            lanes_by_section
                .entry((road.od_id(), location.section))
                .or_default()
                .push(NumberedLane { number, lane });
        }
    }

    let mut carriageways = Vec::new();
    for ((road_id, section), mut lanes) in lanes_by_section {
        if lanes.len() > MAX_LANES {
            return Err(format!("road {road_id}: it may have {MAX_LANES} lanes"));
        }
        let is_in_junction = network
            .road_by_od_id(road_id)
            .is_some_and(|road| road.junction().is_some());
        lanes.sort_by_key(|numbered| numbered.number);
        for (index, neighbours) in lanes.chunk_by(are_side_by_side).enumerate() {
            let name = match (section, index) {
                (0, 0) => format!("road_{road_id}"),
                (_, 0) => format!("road_{road_id}_{section}"),
                _ => format!("road_{road_id}_{section}_{index}"),
            };
            carriageways.push(Carriageway {
                name,
                lanes: neighbours.iter().map(|numbered| numbered.lane).collect(),
                is_in_junction,
            });
        }
    }
    Ok(carriageways)
}

fn are_side_by_side(right: &NumberedLane, left: &NumberedLane) -> bool {
    // The centre lane has the number 0 and no width, so the lanes -1 and 1 are neighbours too.
    left.number.abs_diff(right.number) == 1 || (right.number == -1 && left.number == 1)
}

/// Returns whether a warning is about something that the roads are built from.
///
/// The `xodr` crate drops whatever it cannot read, and goes on with a warning.
fn alters_road(warning: &Warning) -> bool {
    match warning {
        Warning::RecordDropped { record, .. } | Warning::RecordValueUnreadable { record, .. } => {
            SHAPE_RECORDS.contains(&record.trim_matches(['<', '>']))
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

/// Turns a warning into an error message, with the line of its road if that can be found.
fn describe_warning(text: &str, warning: &Warning) -> String {
    if let Warning::IncludeDropped { file, .. } = warning {
        return format!("<include> is not followed; paste {file:?} in its place");
    }
    match line_of_road(text, warning.road_id()) {
        Some(line) => format!("line {line}: {warning}"),
        None => warning.to_string(),
    }
}

fn line_of_road(text: &str, road_id: &str) -> Option<usize> {
    let document = roxmltree::Document::parse(text).ok()?;
    let road = document
        .descendants()
        .find(|node| node.has_tag_name("road") && node.attribute("id") == Some(road_id))?;
    Some(tcom_capture::text::line_at(text, road.range().start))
}

/// Explains why a file could not be imported.
///
/// A file whose only road is faulty fails without any warning, so it is read again with a valid
/// road added, which brings out the warning.
fn describe_import_error(text: &str, error: &ImportError) -> String {
    const VALID_ROAD_AND_END_TAG: &str = concat!(
        r#"<road id="beamng-mock" length="9" junction="-1"><planView>"#,
        "\n        ",
        r#"<geometry s="0" x="0" y="0" hdg="0" length="9"><line/></geometry>"#,
        r#"</planView><lanes><laneSection s="0"><right>"#,
        "\n        ",
        r#"<lane id="-1" type="driving"><width sOffset="0" a="3" b="0" c="0" d="0"/></lane>"#,
        "\n        ",
        "</right></laneSection></lanes></road></OpenDRIVE>",
    );
    let with_valid_road = text.replace("</OpenDRIVE>", VALID_ROAD_AND_END_TAG);
    if let Ok((_, provenance)) = xodr::load_str_with_provenance(&with_valid_road)
        && let Some(warning) = provenance.warnings.into_iter().find(alters_road)
    {
        return describe_warning(text, &warning);
    }
    error.to_string()
}
