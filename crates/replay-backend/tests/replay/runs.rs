//! Recordings of several runs, and the summary that spans them.

use backend_api::Matching;

use crate::exchanges::{get_gravity, hello, pause, poll, quit, step};
use crate::rig::{Case, Setup, check_cases};

#[test]
fn a_replay_goes_from_run_to_run() {
    let recorded = [
        hello(),
        get_gravity(-1.0),
        quit(),
        hello(),
        get_gravity(-2.0),
        quit(),
    ];
    let cases = &[
        Case {
            name: "a Quit starts the next run, and the first follows the last",
            live: &[
                get_gravity(-1.0),
                quit(),
                get_gravity(-2.0),
                quit(),
                get_gravity(-1.0),
            ],
            complaints: &[],
        },
        Case {
            name: "a new client starts the next run without a Quit",
            live: &[hello(), get_gravity(-1.0), hello(), get_gravity(-2.0)],
            complaints: &[],
        },
        Case {
            name: "a run that was not begun omits nothing",
            live: &[hello(), get_gravity(-1.0), quit(), hello()],
            complaints: &[],
        },
        Case {
            name: "a run that was only quit omits its records",
            live: &[hello(), quit(), get_gravity(-2.0)],
            complaints: &["unused records: 1 on GE, from GetGravity at drive.tcap:4"],
        },
    ];
    check_cases(|| Setup::new(Matching::Sequence, &recorded), cases);
}

#[test]
fn a_recorded_reconnection_stays_in_its_run() {
    let recorded = [hello(), get_gravity(-1.0), hello(), get_gravity(-2.0)];
    let cases = &[Case {
        name: "unchanged",
        live: &[hello(), get_gravity(-1.0), hello(), get_gravity(-2.0)],
        complaints: &[],
    }];
    check_cases(|| Setup::new(Matching::Sequence, &recorded), cases);
}

#[test]
fn steps_are_counted_anew_in_each_run() {
    let recorded = [step(10), poll(1), quit(), step(5), poll(2)];
    let cases = &[Case {
        name: "unchanged",
        live: &[step(10), poll(1), quit(), step(5), poll(2)],
        complaints: &[],
    }];
    check_cases(|| Setup::new(Matching::Time, &recorded), cases);
}

#[test]
fn each_capture_is_a_run_of_its_own() {
    let mut setup = Setup::new(Matching::Sequence, &[pause()]);
    setup.capture_count = 2;
    let mut replay = setup.start();

    replay.expect(&[pause(), quit()]);
    assert_eq!(replay.monitor.summary(true).unused.len(), 1);
    replay.expect(&[pause()]);
    assert!(replay.monitor.summary(true).unused.is_empty());
}

#[test]
fn the_summary_counts_misses_and_lists_unused_records() {
    let mut replay = Setup::new(Matching::Request, &[get_gravity(-1.0), poll(1), poll(2)]).start();
    replay.expect(&[hello()]);
    assert!(!replay.monitor.summary(true).was_used);

    let miss = "Replay miss of Pause on GE: the recording has no Pause on this connection.";
    replay.expect(&[pause().fails(miss), poll(1), quit(), pause().fails(miss)]);
    let summary = replay.monitor.summary(true);
    assert!(summary.was_used);
    assert_eq!(summary.miss_count, 2);
    assert_eq!(summary.misses, [(miss.to_owned(), 2)]);
    assert_eq!(summary.omissions, []);
    assert_eq!(
        replay.without_folder(&summary.unused.join("; ")),
        "1 on GE, from GetGravity at drive.tcap:2; \
         1 on vehicle 'ego', from SensorRequest at drive.tcap:6"
    );

    let mut total = summary.clone();
    total.add(summary);
    assert_eq!(
        (total.miss_count, total.misses),
        (4, vec![(miss.to_owned(), 4)])
    );

    replay.monitor.clear();
    let cleared = replay.monitor.summary(true);
    assert_eq!((cleared.miss_count, cleared.was_used), (0, false));
}

#[test]
fn connecting_uses_a_recording_of_nothing_else() {
    let mut replay = Setup::new(Matching::Sequence, &[hello(), quit()]).start();
    assert!(!replay.monitor.summary(true).was_used);
    replay.expect(&[hello()]);
    assert!(replay.monitor.summary(true).was_used);
}
