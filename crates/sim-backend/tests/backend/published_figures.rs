//! The stock vehicles against figures that others have read from the game or measured in it.

use tcom_protocol::table;

use crate::rig::{Rig, stock};

const FRAME_S: f64 = 1.0 / 60.0;
const KMH_100_MPS: f64 = 100.0 / 3.6;
const TOLERANCE: f64 = 0.1;

/// The speed along -Y, and the place on that axis.
fn motion(rig: &mut Rig) -> (f64, f64) {
    let state = &rig.sense("State")["state"];
    let y = |key: &str| -state[key].as_list().unwrap()[1].as_number().unwrap();
    (y("vel"), y("pos"))
}

fn seconds_until(rig: &mut Rig, holds: impl Fn(f64) -> bool) -> f64 {
    let frames = (0..10_000).find(|_| {
        rig.ge(table! { "type" => "Step", "count" => 1 });
        holds(motion(rig).0)
    });
    f64::from(frames.expect("the speed is never reached") + 1) * FRAME_S
}

#[derive(Debug, Clone, Copy)]
enum Figure {
    SecondsTo(f64),
    BrakingFrom100M,
    TopSpeedMps,
}

fn measure(model: &str, config: &str, figure: Figure) -> f64 {
    let mut rig = Rig::with_car(stock(), model, config);
    assert_eq!(rig.notices(), []);
    rig.control(1.0, 0.0);
    match figure {
        Figure::SecondsTo(target_mps) => {
            seconds_until(&mut rig, |speed_mps| speed_mps >= target_mps)
        }
        Figure::TopSpeedMps => {
            rig.ge(table! { "type" => "Step", "count" => 60 * 180 });
            motion(&mut rig).0
        }
        Figure::BrakingFrom100M => {
            seconds_until(&mut rig, |speed_mps| speed_mps >= KMH_100_MPS + 2.0);
            rig.control(0.0, 1.0);
            seconds_until(&mut rig, |speed_mps| speed_mps <= KMH_100_MPS);
            let (_, start_m) = motion(&mut rig);
            seconds_until(&mut rig, |speed_mps| speed_mps <= 0.1);
            motion(&mut rig).1 - start_m
        }
    }
}

#[test]
fn stock_vehicles_perform_within_a_tenth_of_their_published_figures() {
    use Figure::{BrakingFrom100M, SecondsTo, TopSpeedMps};
    let to_100 = SecondsTo(KMH_100_MPS);
    let published = [
        ("etk800", "etk856t_M", to_100, 6.9),
        ("etk800", "etk856t_M", SecondsTo(2.0 * KMH_100_MPS), 28.8),
        ("etk800", "etk856t_M", BrakingFrom100M, 35.3),
        ("etk800", "etk856t_M", TopSpeedMps, 70.38),
        ("etk800", "etk856t_A", to_100, 6.2),
        ("etk800", "etk856t_A", BrakingFrom100M, 35.2),
        ("etk800", "etk856t_A", TopSpeedMps, 70.15),
        ("etk800", "etk854t_A", to_100, 7.0),
        ("etk800", "etk854t_A", BrakingFrom100M, 37.8),
        ("etk800", "etk854t_A", TopSpeedMps, 62.17),
        ("etk800", "etk856ttsport_A", to_100, 4.8),
        ("etk800", "etk856ttsport_A", BrakingFrom100M, 32.8),
        ("etk800", "etk856ttsport_A", TopSpeedMps, 82.01),
        ("etk800", "844_track_M", BrakingFrom100M, 38.3),
        ("etkc", "kc6_360_M", SecondsTo(26.82), 4.66),
        ("etkc", "kc6_360_M", BrakingFrom100M, 35.1),
        ("vivace", "vivace_E", to_100, 8.1),
        ("vivace", "vivace_E", BrakingFrom100M, 37.1),
        ("vivace", "vivace_E", TopSpeedMps, 159.0 / 3.6),
        ("vivace", "trackday_M", BrakingFrom100M, 28.3),
        ("covet", "race", BrakingFrom100M, 50.2),
        ("etki", "drift", BrakingFrom100M, 51.0),
        ("sunburst", "sport_RS_M", BrakingFrom100M, 37.4),
    ];
    let misses = published
        .into_iter()
        .filter(|&(model, config, figure, expected)| {
            let actual = measure(model, config, figure);
            let error = actual / expected - 1.0;
            println!(
                "{model} {config} {figure:.1?}: {actual:.1} against {expected:.1} ({:+.1} %)",
                error * 100.0
            );
            error.abs() > TOLERANCE
        });
    assert_eq!(misses.count(), 0);
}

#[test]
fn every_stock_vehicle_drives_off_unless_it_is_a_prop_or_a_trailer() {
    let available = Rig::new(stock(), "freeroam").ge(table! { "type" => "GetAvailableVehicles" });
    let models = available["vehicles"].as_table().unwrap().entries();
    assert!(models.len() >= 12);
    for (model, described) in models {
        for (config, _) in described["configurations"].as_table().unwrap().entries() {
            let mut rig =
                Rig::with_car(stock(), model.as_text().unwrap(), config.as_text().unwrap());
            rig.control(1.0, 0.0);
            rig.ge(table! { "type" => "Step", "count" => 300 });
            let expected_mps = if matches!(described["type"].as_text(), Some("Prop" | "Trailer")) {
                0.0..=0.0
            } else {
                5.0..=45.0
            };
            let (speed_mps, _) = motion(&mut rig);
            assert!(
                expected_mps.contains(&speed_mps),
                "{model:?} {config:?}: {speed_mps} m/s after 5 s"
            );
        }
    }
}
