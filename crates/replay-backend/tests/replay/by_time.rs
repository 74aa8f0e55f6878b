//! `--match time`.

use backend_api::Matching;

use crate::exchanges::{
    control, get_gravity, pause, poll, poll_sensors, set_gravity, step, step_without_ack, teleport,
};
use crate::rig::{Case, Setup, check_cases};

#[test]
fn a_poll_gets_the_reply_of_its_step() {
    let recorded = [poll(0), step(10), poll(10), poll(11), step(10), poll(20)];
    let cases = &[
        Case {
            name: "joined steps",
            live: &[step(20), poll(20)],
            complaints: &[],
        },
        Case {
            name: "split steps",
            live: &[step(4), step_without_ack(6), poll(10)],
            complaints: &[],
        },
        Case {
            name: "several polls at one step",
            live: &[poll(0), poll(0), step(10), poll(10), poll(11), poll(11)],
            complaints: &[],
        },
        Case {
            name: "a step without a poll",
            live: &[
                step(8),
                poll(0).fails(
                    "Replay miss of SensorRequest on vehicle 'ego': the recording has no \
                     SensorRequest after 8 steps; the nearest is after 10, at drive.tcap:6.",
                ),
            ],
            complaints: &[],
        },
        Case {
            name: "a query that was never recorded",
            live: &[get_gravity(0.0).fails(
                "Replay miss of GetGravity on GE: the recording has no GetGravity after \
                     0 steps.",
            )],
            complaints: &[],
        },
        Case {
            name: "an invalid step",
            live: &[
                step(0).fails(
                    "Replay miss of Step on GE: its count is not a whole number from 1 to \
                     1000000.",
                ),
                poll(0),
            ],
            complaints: &[],
        },
    ];
    check_cases(|| Setup::new(Matching::Time, &recorded), cases);
}

#[test]
fn a_poll_is_composed_from_the_recorded_ones() {
    let recorded = [
        poll_sensors(&[("a", "State", 1), ("b", "Damage", 2)]),
        poll_sensors(&[("c", "Electrics", 3)]),
    ];
    let cases = &[
        Case {
            name: "fewer sensors",
            live: &[poll_sensors(&[("b", "Damage", 2)])],
            complaints: &[],
        },
        Case {
            name: "sensors of two polls",
            live: &[poll_sensors(&[("c", "Electrics", 3), ("a", "State", 1)])],
            complaints: &[],
        },
        Case {
            name: "a renamed sensor",
            live: &[poll_sensors(&[("renamed", "State", 1)])],
            complaints: &[],
        },
    ];
    check_cases(|| Setup::new(Matching::Time, &recorded), cases);
}

#[test]
fn a_query_is_answered_from_its_side_of_a_change() {
    let recorded = [poll(1), teleport(5.0), poll(2), get_gravity(-9.0)];
    let cases = &[
        Case {
            name: "the poll before is repeated",
            live: &[poll(1), poll(1), teleport(5.0), poll(2)],
            complaints: &[],
        },
        Case {
            name: "the poll before is left out",
            live: &[teleport(5.0), poll(2)],
            complaints: &[],
        },
        Case {
            name: "only the other side has a reply",
            live: &[get_gravity(-9.0), teleport(5.0)],
            complaints: &[
                "GetGravity on GE is answered from the other side of a change, such as \
                     a teleport, at the same step",
            ],
        },
    ];
    check_cases(|| Setup::new(Matching::Time, &recorded), cases);
}

#[test]
fn only_some_setters_divide_the_replies_of_a_step() {
    let recorded = [
        poll(1),
        set_gravity(-3.0),
        poll(2),
        get_gravity(-3.0),
        control(0.5),
        get_gravity(-4.0),
    ];
    let cases = &[Case {
        name: "gravity moves no vehicle, and a control waits for a frame",
        live: &[
            poll(1),
            poll(2),
            set_gravity(-3.0),
            get_gravity(-3.0),
            get_gravity(-4.0),
            control(0.5),
        ],
        complaints: &[],
    }];
    check_cases(|| Setup::new(Matching::Time, &recorded), cases);
}

#[test]
fn a_setter_that_differs_is_acknowledged_with_a_notice() {
    let recorded = [set_gravity(-3.0), pause(), step(10), control(0.5)];
    let cases = &[
        Case {
            name: "unchanged",
            live: &[set_gravity(-3.0), pause(), step(10), control(0.5)],
            complaints: &[],
        },
        Case {
            name: "changed",
            live: &[set_gravity(-3.0), pause(), step(10), control(0.9)],
            complaints: &[
                "Control on vehicle 'ego' differs from the recording in throttle, so \
                     the recorded replies do not show its effect",
            ],
        },
        Case {
            name: "new, with a result",
            live: &[
                set_gravity(-3.0),
                pause(),
                teleport(1.0),
                step(10),
                control(0.5),
            ],
            complaints: &[
                "Teleport on GE is not in the recording at this step, so the recorded \
                     replies do not show its effect",
            ],
        },
        Case {
            name: "repeated",
            live: &[set_gravity(-3.0), pause(), pause(), step(10), control(0.5)],
            complaints: &["Pause on GE is sent more often than in the recording"],
        },
        Case {
            name: "swapped",
            live: &[pause(), set_gravity(-3.0), step(10), control(0.5)],
            complaints: &["SetGravity on GE comes in another order than in the recording"],
        },
        Case {
            name: "removed before a step",
            live: &[pause(), step(10), control(0.5)],
            complaints: &[
                "Step on GE passes over a recorded SetGravity on GE, whose effect stays \
                     in the replies",
            ],
        },
        Case {
            name: "removed after the last step",
            live: &[set_gravity(-3.0), pause(), step(10)],
            complaints: &[
                "recorded setters that were not sent: 1 on vehicle 'ego', from Control \
                     at drive.tcap:8",
            ],
        },
    ];
    check_cases(|| Setup::new(Matching::Time, &recorded), cases);
}
