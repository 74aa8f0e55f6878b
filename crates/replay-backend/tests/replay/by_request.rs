//! `--match request`.

use backend_api::Matching;

use crate::exchanges::{control, get_gravity, pause, poll, set_gravity, step, teleport};
use crate::rig::{Case, Setup, check_cases};

#[test]
fn a_query_gets_the_first_unused_reply_and_then_the_last_again() {
    let recorded = [get_gravity(-9.0), poll(1), get_gravity(-3.0), poll(2)];
    let cases = &[
        Case {
            name: "reordered",
            live: &[poll(1), poll(2), get_gravity(-9.0), get_gravity(-3.0)],
            complaints: &[],
        },
        Case {
            name: "repeated",
            live: &[poll(1), poll(2), poll(2), poll(2)],
            complaints: &[],
        },
        Case {
            name: "left out",
            live: &[get_gravity(-9.0)],
            complaints: &[],
        },
    ];
    check_cases(|| Setup::new(Matching::Request, &recorded), cases);
}

#[test]
fn setters_must_come_as_recorded() {
    let recorded = [control(0.1), control(0.2), set_gravity(-3.0), pause()];
    let cases = &[
        Case {
            name: "setters of different types are swapped",
            live: &[pause(), set_gravity(-3.0), control(0.1), control(0.2)],
            complaints: &[],
        },
        Case {
            name: "setters of one type are swapped",
            live: &[control(0.2), control(0.1), set_gravity(-3.0), pause()],
            complaints: &["Control on vehicle 'ego' comes in another order than in the recording"],
        },
        Case {
            name: "repeated",
            live: &[
                control(0.1),
                control(0.2),
                set_gravity(-3.0),
                pause(),
                pause(),
            ],
            complaints: &["Pause on GE is sent more often than in the recording"],
        },
        Case {
            name: "left out",
            live: &[control(0.1), set_gravity(-3.0), pause()],
            complaints: &[
                "recorded setters that were not sent: 1 on vehicle 'ego', from Control \
                     at drive.tcap:4",
            ],
        },
    ];
    check_cases(|| Setup::new(Matching::Request, &recorded), cases);
}

#[test]
fn setters_and_polls_keep_their_count_of_steps() {
    let recorded = [control(0.5), get_gravity(-9.0), step(10), poll(1)];
    let cases = &[
        Case {
            name: "another query may move",
            live: &[control(0.5), step(10), get_gravity(-9.0), poll(1)],
            complaints: &[],
        },
        Case {
            name: "a late setter",
            live: &[step(10), control(0.5)],
            complaints: &["Control on vehicle 'ego' was recorded after another count of steps"],
        },
        Case {
            name: "an early poll",
            live: &[control(0.5), poll(1)],
            complaints: &[
                "SensorRequest on vehicle 'ego' was recorded after another count of \
                     steps",
            ],
        },
    ];
    check_cases(|| Setup::new(Matching::Request, &recorded), cases);
}

#[test]
fn a_miss_names_the_nearest_request() {
    let recorded = [control(0.1), control(0.8), teleport(1.0)];
    let cases = &[
        Case {
            name: "a changed value",
            live: &[
                control(0.1),
                control(0.8),
                teleport(1.0),
                control(0.9).fails(
                    "Replay miss of Control on vehicle 'ego': the nearest recorded request \
                     is Control at drive.tcap:4, where throttle is 0.9 now, 0.8 in the \
                     recording.",
                ),
            ],
            complaints: &[],
        },
        Case {
            name: "a type of another port",
            live: &[
                control(0.1),
                control(0.8),
                teleport(1.0),
                teleport(1.0).on("ego").fails(
                    "Replay miss of Teleport on vehicle 'ego': the recording has no \
                     Teleport on this connection.",
                ),
            ],
            complaints: &[],
        },
    ];
    check_cases(|| Setup::new(Matching::Request, &recorded), cases);
}
