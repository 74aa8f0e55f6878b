//! Compares the stock vehicles with figures that others have read from the game or measured in it.

use tcom_protocol::table;

use crate::harness::{Harness, stock_content};

const FRAME_S: f64 = 1.0 / 60.0;
const KMH_100_MPS: f64 = 100.0 / 3.6;
/// The largest relative error that is accepted.
const TOLERANCE: f64 = 0.1;

/// Returns the component along -Y, the direction in which the car drives, of a vector of its state.
fn forward_component(harness: &mut Harness, key: &str) -> f64 {
    let reading = harness.poll_sensor("State");
    let vector = reading["state"][key].as_list().unwrap();
    -vector[1].as_number().unwrap()
}

fn speed_mps(harness: &mut Harness) -> f64 {
    forward_component(harness, "vel")
}

fn position_m(harness: &mut Harness) -> f64 {
    forward_component(harness, "pos")
}

/// Runs frames until the car's speed satisfies `is_reached`, and returns the seconds that it took.
fn run_until_speed(harness: &mut Harness, is_reached: impl Fn(f64) -> bool) -> f64 {
    for frames in 1..=10_000 {
        harness.send_to_engine(table! { "type" => "Step", "count" => 1 });
        if is_reached(speed_mps(harness)) {
            return f64::from(frames) * FRAME_S;
        }
    }
    panic!("the speed is never reached");
}

/// A kind of published figure.
#[derive(Debug, Clone, Copy)]
enum Figure {
    /// The time from a standstill to this speed in m/s.
    SecondsToSpeed(f64),
    /// The braking distance from 100 km/h.
    BrakingDistanceM,
    TopSpeedMps,
}

/// Drives the test for `figure` with a stock vehicle, and returns the result.
fn measure(model: &str, config: &str, figure: Figure) -> f64 {
    let mut harness = Harness::with_car(stock_content(), model, config);
    assert_eq!(harness.notices(), []);
    harness.set_pedals(1.0, 0.0);
    match figure {
        Figure::SecondsToSpeed(target_mps) => {
            run_until_speed(&mut harness, |speed_mps| speed_mps >= target_mps)
        }
        Figure::TopSpeedMps => {
            harness.send_to_engine(table! { "type" => "Step", "count" => 60 * 180 });
            speed_mps(&mut harness)
        }
        Figure::BrakingDistanceM => {
            // Braking starts above 100 km/h, so that the brakes are on when the measuring starts.
            run_until_speed(&mut harness, |speed_mps| speed_mps >= KMH_100_MPS + 2.0);
            harness.set_pedals(0.0, 1.0);
            run_until_speed(&mut harness, |speed_mps| speed_mps <= KMH_100_MPS);
            let start_m = position_m(&mut harness);
            run_until_speed(&mut harness, |speed_mps| speed_mps <= 0.1);
            position_m(&mut harness) - start_m
        }
    }
}

#[test]
fn stock_vehicles_perform_within_a_tenth_of_their_published_figures() {
    use Figure::{BrakingDistanceM, SecondsToSpeed, TopSpeedMps};
    let to_100 = SecondsToSpeed(KMH_100_MPS);
    let published = [
        ("etk800", "etk856t_M", to_100, 6.9),
        (
            "etk800",
            "etk856t_M",
            SecondsToSpeed(2.0 * KMH_100_MPS),
            28.8,
        ),
        ("etk800", "etk856t_M", BrakingDistanceM, 35.3),
        ("etk800", "etk856t_M", TopSpeedMps, 70.38),
        ("etk800", "etk856t_A", to_100, 6.2),
        ("etk800", "etk856t_A", BrakingDistanceM, 35.2),
        ("etk800", "etk856t_A", TopSpeedMps, 70.15),
        ("etk800", "etk854t_A", to_100, 7.0),
        ("etk800", "etk854t_A", BrakingDistanceM, 37.8),
        ("etk800", "etk854t_A", TopSpeedMps, 62.17),
        ("etk800", "etk856ttsport_A", to_100, 4.8),
        ("etk800", "etk856ttsport_A", BrakingDistanceM, 32.8),
        ("etk800", "etk856ttsport_A", TopSpeedMps, 82.01),
        ("etk800", "844_track_M", BrakingDistanceM, 38.3),
        ("etkc", "kc6_360_M", SecondsToSpeed(26.82), 4.66),
        ("etkc", "kc6_360_M", BrakingDistanceM, 35.1),
        ("vivace", "vivace_E", to_100, 8.1),
        ("vivace", "vivace_E", BrakingDistanceM, 37.1),
        ("vivace", "vivace_E", TopSpeedMps, 159.0 / 3.6),
        ("vivace", "trackday_M", BrakingDistanceM, 28.3),
        ("covet", "race", BrakingDistanceM, 50.2),
        ("etki", "drift", BrakingDistanceM, 51.0),
        ("sunburst", "sport_RS_M", BrakingDistanceM, 37.4),
    ];

    // Every comparison is printed before the test fails.
    let mut misses = 0;
    for (model, config, figure, expected) in published {
        let actual = measure(model, config, figure);
        let error = actual / expected - 1.0;
        println!(
            "{model} {config} {figure:.1?}: {actual:.1} against {expected:.1} ({:+.1} %)",
            error * 100.0
        );
        if error.abs() > TOLERANCE {
            misses += 1;
        }
    }
    assert_eq!(misses, 0);
}

#[test]
fn every_stock_vehicle_drives_off_unless_it_is_a_prop_or_a_trailer() {
    let available = Harness::new(stock_content(), "freeroam")
        .send_to_engine(table! { "type" => "GetAvailableVehicles" });
    let models = available["vehicles"].as_table().unwrap().entries();
    assert!(models.len() >= 12);
    for (model, description) in models {
        for (config, _) in description["configurations"].as_table().unwrap().entries() {
            let mut harness = Harness::with_car(
                stock_content(),
                model.as_text().unwrap(),
                config.as_text().unwrap(),
            );
            harness.set_pedals(1.0, 0.0);
            harness.send_to_engine(table! { "type" => "Step", "count" => 300 });
            let expected_mps = if matches!(description["type"].as_text(), Some("Prop" | "Trailer"))
            {
                0.0..=0.0
            } else {
                5.0..=45.0
            };
            let speed_mps = speed_mps(&mut harness);
            assert!(
                expected_mps.contains(&speed_mps),
                "{model:?} {config:?}: {speed_mps} m/s after 5 s"
            );
        }
    }
}
