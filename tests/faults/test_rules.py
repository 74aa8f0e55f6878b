"""Each action and each way to select, at the level of bytes. Most run before a simulation, a replay and a proxy."""

import contextlib
import json
import math
import socket

import msgpack
import pytest

from support.process import HOST, run, wait_until
from support.raw import tour

GRAVITY = {"type": "GetGravity"}
TRUE_REPLY = {"type": b"Gravity", "gravity": -9.807, "_id": 0}


def faulty(mock, **then):
    """A client that has sent one request which meets those actions."""
    mock.rule(GRAVITY, times=1, **then)
    client = mock.raw()
    client.send("GetGravity")
    return client


def failing(client, count, kind="GetGravity", **fields):
    return [nth for nth in range(1, count + 1) if "bngError" in client.ask(kind, **fields)]


def test_actions_that_change_the_message(any_mock):
    cases = [
        ({"reply": {"a": [1, "b"], "c": {"$base64": "/w=="}, "_id": 9}}, {"a": [1, b"b"], "c": b"\xff", "_id": 0}),
        ({"error": "boom"}, {"bngError": b"boom", "_id": 0}),
        ({"value_error": "boom"}, {"bngValueError": b"boom", "_id": 0}),
        ({"ignore": True}, {"type": b"Gravity", "_id": 0}),
        ({"patch": {"set": {"gravity": None, "new": {"a": "b"}}}}, TRUE_REPLY | {"gravity": None, "new": {"a": b"b"}}),
        ({"patch": {"remove": ["gravity"]}}, {"type": b"Gravity", "_id": 0}),
        (
            {"patch": {"mutate": {"gravity": "other_type", "type": "str"}}},
            {"type": "Gravity", "gravity": b"text", "_id": 0},
        ),
        ({"patch": {"mutate": {"gravity": "huge", "type": "empty"}}}, {"type": b"", "gravity": 1e308, "_id": 0}),
        ({"patch": {"mutate": {"?": "empty"}}}, TRUE_REPLY | {"gravity": 0}),
        ({"id": "wrong", "type": "missing"}, {"gravity": -9.807, "_id": 1e6}),
        ({"id": "missing", "type": "wrong"}, {"type": b"WrongType", "gravity": -9.807}),
    ]
    for then, expected in cases:
        client = faulty(any_mock, **then)
        assert client.receive() == expected
        assert client.ask("GetGravity", _id=0) == TRUE_REPLY
    assert math.isnan(faulty(any_mock, patch={"mutate": {"gravity": "nan"}}).receive()["gravity"])
    true_bytes = faulty(any_mock, delay_ms=0).receive_bytes()
    corrupt = faulty(any_mock, corrupt_bytes=1).receive_bytes()
    assert sum(one != other for one, other in zip(true_bytes, corrupt, strict=True)) == 1


def test_actions_that_change_the_stream(any_mock):
    dropped = faulty(any_mock, drop=True)
    assert dropped.ask("Pause") == {"type": b"Paused", "_id": 1}
    doubled = faulty(any_mock, duplicate=True)
    assert [doubled.receive(), doubled.receive(), doubled.ask("Pause")["_id"]] == [TRUE_REPLY, TRUE_REPLY, 1]
    assert faulty(any_mock, reorder=True).receive() == TRUE_REPLY
    any_mock.rule(GRAVITY, times=1, reorder=True)
    swapped = any_mock.raw()
    swapped.socket.sendall(swapped.request("GetGravity") + swapped.request("Pause"))
    assert [swapped.receive()["_id"] for _ in range(2)] == [1, 0]

    whole = swapped.frame(faulty(any_mock, delay_ms=0).receive_bytes())
    cut = faulty(any_mock, truncate_bytes=7)
    assert cut.input.read(7) == whole[:7] and cut.ask("Pause")["type"] == b"Paused"
    assert faulty(any_mock, close=True).input.read() == b""
    assert faulty(any_mock, close=True, truncate_bytes=999).input.read() == whole[:-1]
    with pytest.raises(ConnectionResetError):
        faulty(any_mock, reset=True).receive()
    cut = faulty(any_mock, reset=True, truncate_bytes=5)
    with pytest.raises(ConnectionResetError):
        assert cut.socket.recv(99) == whole[:5]
        cut.socket.recv(99)


@pytest.mark.parametrize(
    "then", [{"delay_ms": 300}, {"throttle_bytes_per_s": 100}, {"split_bytes": 1}], ids=["delay", "throttle", "split"]
)
def test_a_slow_reply_comes_whole_and_in_order(any_mock, then):
    any_mock.rule(GRAVITY, **then)
    client = any_mock.raw()
    client.socket.sendall(client.request("GetGravity") + client.request("Pause"))
    assert [client.receive(), client.receive()["_id"]] == [TRUE_REPLY, 1]


def test_a_delayed_reply_has_not_begun_when_a_throttled_one_has(any_mock):
    delayed = faulty(any_mock, delay_ms=3_600_000)
    wait_until(lambda: any_mock.api("GET /rules")["spent"])
    throttled = faulty(any_mock, throttle_bytes_per_s=2, patch={"set": {"filler": "x" * 1000}})
    assert 0 < len(throttled.socket.recv(9999)) < 1000
    assert not delayed.has_input()


def test_a_delayed_reply_holds_up_no_other_socket_and_outlives_quit(mock):
    held = faulty(mock, delay_ms=3_600_000)
    assert mock.raw().ask("GetGravity") == TRUE_REPLY
    mock.api("POST /reset")
    assert held.receive() is None
    mock.rule({"type": "Quit"}, delay_ms=5500)
    assert mock.raw().ask("Quit")["type"] == b"Quit"


def test_shuffled_keys_say_the_same(any_mock):
    before = any_mock.raw().ask("GetLevels")
    any_mock.rule(shuffle_keys=True)
    after = any_mock.raw().ask("GetLevels")
    assert after == before and msgpack.packb(after) != msgpack.packb(before)


def test_a_patch_reaches_into_lists_and_owns_up_to_a_wrong_path(any_mock):
    any_mock.rule({"vehicle": "ego", "type": "Sensor*"}, patch={"set": {"data.*.state.pos.2": 7, "dta.it": 1}})
    state = tour(any_mock)
    assert state["pos"][2] == 7 and state["time"] == pytest.approx(1)
    assert [notice["message"] for notice in any_mock.notices()] == ["rule 1 finds nothing to change at 'dta.it'"]


def test_exit_ends_the_process_and_close_port_the_vehicle(any_mock):
    ge = any_mock.raw()
    port = ge.ask("StartVehicleConnection", vid="ego")["result"]
    any_mock.rule({"type": "Control"}, close_port=True)
    ego = any_mock.raw(port)
    assert ego.ask("Control", throttle=1)["type"] == b"Controlled" and ego.receive() is None
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((HOST, int(port)))
    assert faulty(any_mock, exit=42).receive() is None
    assert any_mock.process.wait(30) == 42


def test_exit_keeps_its_status_without_a_log(serve):
    mock = serve("--log", "off")
    assert faulty(mock, exit=42).receive() is None
    assert mock.process.wait(30) == 42


def test_a_connection_is_turned_away(any_mock):
    any_mock.rule({"event": "connect", "nth": 2}, close=True)
    assert [any_mock.raw().ask("GetGravity") for _ in range(3)] == [TRUE_REPLY, None, TRUE_REPLY]


def test_a_stubbed_request_never_reaches_the_world_but_a_dropped_one_does(mock):
    client = mock.raw()
    for then in ({"error": "no"}, {"reply": {"type": "GravitySet"}}, {"ignore": True}):
        mock.rule({"type": "SetGravity"}, times=1, **then)
        client.ask("SetGravity", gravity=-1)
        assert client.ask("GetGravity")["gravity"] == -9.807
    mock.rule({"type": "SetGravity"}, drop=True)
    client.send("SetGravity", gravity=-1)
    assert client.ask("GetGravity")["gravity"] == -1


def test_inject_acts_on_a_simulation_and_a_game_and_says_that_a_replay_cannot(any_mock, request):
    gravity = faulty(any_mock, inject={"type": "SetGravity", "gravity": -1.6}).receive()["gravity"]
    is_replay = request.node.callspec.id == "replay"
    assert gravity == (-9.807 if is_replay else -1.6)
    assert ["inject has failed" in notice["message"] for notice in any_mock.notices()] == [True] * is_replay


@pytest.mark.parametrize(
    ("when", "times", "expected"),
    [
        ({"nth": 3}, None, [3]),
        ({"nth": 3}, 2, [3, 4]),
        ({"from_nth": 4}, None, [4, 5, 6]),
        ({}, 2, [1, 2]),
        ({"type": ["Pause", "Get*ty"], "port": "ge", "before_s": 3600}, None, [1, 2, 3, 4, 5, 6]),
        ({"port": "vehicle"}, None, []),
        ({"port": 1}, None, []),
        ({"vehicle": "*"}, None, []),
        ({"after_s": 3600}, None, []),
        ({"probability": 0}, None, []),
    ],
)
def test_which_requests_a_rule_selects(mock, when, times, expected):
    client = mock.raw()
    client.ask("GetGravity")
    mock.rule(when, times, error="boom")
    assert failing(client, 6) == expected
    listing = mock.api("GET /rules")
    assert [rule["fired"] for rule in listing["spent" if times else "rules"]] == [len(expected)]


def test_fields_are_a_subset_with_tests(mock):
    client, sent = mock.raw(), {"a": 0.30000001192092896, "list": [1, "x"], "map": {"b": "hello", "c": True}}
    fitting = [
        {"a": 0.3},
        {"list": [1, {"$regex": "^x$"}], "gone": None},
        {"map": {"b": {"$contains": "ell"}}},
        {"a": {"$min": 0.2, "$max": 0.4}, "map": {"$not": {"c": False}}},
    ]
    others = [{"a": 0.31}, {"a": "0.3"}, {"list": [1]}, {"a": None}, {"map": {"c": 1}}, {"a": {"$min": 0.4}}]
    for fields in fitting + others:
        rule = mock.rule({"fields": fields}, error="boom")
        assert failing(client, 1, **sent) == [1] * (fields in fitting), fields
        assert mock.api(f"DELETE /rules/{rule}")["rules"] == []


def test_a_window_of_world_time(serve):
    mock = serve("--start", "two_cars", "--clock", "stepped")
    mock.rule(GRAVITY | {"after_s": 1, "before_s": 2, "clock": "world"}, error="boom")
    client, seen = mock.raw(), []
    for _ in range(5):
        seen += [bool(failing(client, 1))]
        client.ask("Step", count=30, ack=True)
    assert seen == [False, False, True, True, False]


def test_all_rules_that_fit_act_and_the_newer_answer_wins(mock):
    mock.rule(GRAVITY, error="old")
    mock.rule(GRAVITY, reply={"a": 1})
    mock.rule(patch={"set": {"b": 2}})
    assert mock.raw().ask("GetGravity") == {"a": 1, "b": 2, "_id": 0}
    assert mock.api("DELETE /rules") == {"rules": [], "spent": []}
    assert mock.raw().ask("GetGravity") == TRUE_REPLY


def test_one_seed_gives_the_same_faults_whatever_else_is_sent(serve, tmp_path):
    rules = [{"when": GRAVITY | {"probability": 0.3}, "then": {"corrupt_bytes": 2}}]
    (tmp_path / "r.json").write_text(json.dumps({"rules": rules}))

    def replies(mock, is_noisy=False):
        client, other, found = mock.raw(), mock.raw(), []
        for _ in range(200):
            client.send("GetGravity", _id=0)
            found.append(client.receive_bytes())
            if is_noisy:
                other.ask("Pause")
        return found

    first, second, third = (serve("--rules", tmp_path / "r.json", "--seed", seed) for seed in (1, 1, 2))
    expected = replies(first)
    assert 120 < max(map(expected.count, expected)) < 160
    assert replies(second, is_noisy=True) == expected != replies(third)
    first.api("POST /reset")
    assert replies(first) == expected


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        ({"when": {"typ": "A"}, "then": {"drop": True}}, "when.typ: unknown field `typ`, expected one of"),
        ({"when": {"nth": 0}, "then": {"drop": True}}, "when.nth: counts from 1"),
        ({"when": {"probability": 2}, "then": {"drop": True}}, "when.probability: must be from 0 to 1"),
        ({"when": {"port": "car"}, "then": {"drop": True}}, 'when.port: give "ge", "vehicle" or'),
        ({"when": {"fields": {"a": {"$regex": "("}}}, "then": {"drop": True}}, "when.fields.a.$regex: "),
        ({"when": {"fields": {"a": {"$gt": 1}}}, "then": {"drop": True}}, "when.fields.a.$gt: the tests are"),
        ({"when": {"event": "start"}, "then": {"delay_ms": 1}}, "when.event: the start is over"),
        ({"when": {"event": "connect"}, "then": {"error": ""}}, "then.error: cannot go with the event connect"),
        ({"when": {}}, "missing field `then`"),
        ({"then": {"drop": False}}, "then: it has no action"),
        ({"then": {"delay_ms": -1}}, "then.delay_ms: invalid value"),
        ({"then": {"delay_ms": 10**9}}, "then.delay_ms: must be from 0 to 3600000"),
        ({"then": {"error": "a", "reply": {}}}, "then.reply: cannot go with error"),
        ({"then": {"drop": True, "duplicate": True}}, "then.duplicate: cannot go with drop"),
        ({"then": {"patch": {}}}, "then.patch: it needs"),
        ({"then": {"inject": {"type": "Control"}}}, "then.inject.type: must be a request of the game-engine port"),
        ({"times": 0, "then": {"drop": True}}, "times: must be at least 1"),
        ({"rules": [{"then": {"drop": True}}, {"then": {"split_bytes": 0}}]}, "rules[1].then.split_bytes: must be"),
        ([], "it must be a JSON object"),
    ],
)
def test_a_bad_rule_is_refused_with_field_and_cause(mock, rule, error):
    assert mock.api("POST /rules", rule, 400)["error"].startswith(error)
    assert mock.api("GET /rules")["rules"] == []


def test_a_misspelt_type_and_a_rule_that_never_fires_are_pointed_out(mock):
    added = mock.api("POST /rules", {"when": {"type": "Contol"}, "then": {"drop": True}})
    assert added["warnings"] == ["'Contol' is no known request type; is it Control?"]
    mock.stop()
    assert "never fired: rule 1" in mock.log()


def test_the_number_of_rules_is_limited(mock):
    mock.api("POST /rules", {"rules": [{"when": {"type": "A"}, "then": {"drop": True}}] * 999})
    assert "room for 1000" in mock.api("POST /rules", {"rules": [{"then": {"drop": True}}] * 2}, 400)["error"]
    assert len(mock.api("GET /rules")["rules"]) == 999


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ['{"rules": [\r\n{"then": {"error": "é"}}]}', '[[rules]]\r\nthen.error = "é"'])
def test_a_rules_file_as_people_save_it(serve, tmp_path, text, encoding):
    (tmp_path / "my rules").write_bytes(text.encode(encoding))
    assert serve("--rules", tmp_path / "my rules").raw().ask("Pause")["bngError"] == "é".encode()


def test_toml_is_sent_to_the_command_line(mock):
    answer = mock.api("POST /rules", b"[[rules]]\nthen.drop = true", 400, {"Content-Type": "application/json"})
    assert "give the file to --rules" in answer["error"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{"rules": [\n{"then": {"dorp": true}}]}', "rules[0].then.dorp: unknown field `dorp`"),
        (
            "[[rules]]\nthen.delay_ms = 'x'",
            'rules[0].then.delay_ms: invalid type: string "x", expected a whole number from 0 at line 2',
        ),
        ("[[rules]]\nthen.reply.a = nan", "use patch.mutate"),
        ('{"format": 2, "rules": []}', "format: this version reads only 1"),
        ("", "missing field `rules`"),
        ('{"then": {"drop": true}}', 'a rules file is JSON, as {"rules": [...]}'),
        ('[{"then": {"drop": true}}]', 'a rules file is JSON, as {"rules": [...]}'),
        ("rules:\n  - then: {drop: true}", "or TOML, with [[rules]] above each"),
    ],
)
def test_a_bad_rules_file_stops_the_start(tmp_path, text, error):
    (tmp_path / "r").write_text(text)
    result = run("--port", 0, "--rules", tmp_path / "r")
    assert result.returncode == 2 and f"{tmp_path / 'r'}: " in result.stderr and error in result.stderr


def test_chaos_gives_each_client_run_another_fault_and_repeats_by_seed(serve):
    def faults(seed):
        mock = serve("--chaos", "--seed", seed)
        for run_number in range(1, 25):
            client = mock.raw()
            client.socket.sendall(b"".join(client.request(kind) for kind in ("Hello", "GetGravity")))
            # The fault may be a reset, which can come before either.
            with contextlib.suppress(OSError):
                client.socket.shutdown(socket.SHUT_WR)
                client.input.read()
            wait_until(lambda: len(mock.api("GET /rules")["spent"]) == run_number)  # noqa: B023
        return mock.api("GET /rules")["spent"]

    first = faults(1)
    assert len({rule["name"].split(": ")[1] for rule in first}) == 24 and {rule["fired"] for rule in first} == {1}
    assert first == faults(1) != faults(2)


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("Step", {"count": 1, "ack": 0}, "Step has 0 for 'ack', which the game takes as true; send false"),
        ("Step", {"count": 1, "ack": True, "ACK": 1, "Cuont": 2, "mine": 3}, None),
        ("SetGravity", {"gravty": 1}, "SetGravity has the unknown key 'gravty', which is ignored; is it 'gravity'?"),
        ("Control", {"throttle": 1}, "'Control' must be sent to a vehicle's port"),
    ],
)
def test_a_new_clients_slips_raise_notices(any_mock, kind, fields, message):
    any_mock.raw().ask(kind, **fields)
    assert [(notice["message"], notice["count"]) for notice in any_mock.notices()] == [(message, 1)] * bool(message)


def test_under_strict_a_slip_changes_nothing_and_a_key_of_ones_own_passes(serve):
    mock = serve("--strict", "--start", "two_cars", "--clock", "stepped")
    client = mock.raw()
    assert b"Refused under --strict" in client.ask("Step", count=5, ack=0)["bngError"]
    assert client.ask("Step", count=6, ack=True, trace="abc")["type"] == b"Stepped"
    assert mock.api("GET /state")["time"] == pytest.approx(0.1)


def test_a_stub_waits_for_the_replies_before_it(any_mock):
    any_mock.rule({"type": "Pause"}, ignore=True, close=True)
    client = any_mock.raw()
    client.socket.sendall(client.request("Step", count=60, ack=True) + client.request("Pause"))
    assert [client.receive(), client.receive()] == [{"type": b"Stepped", "_id": 0}, None]


def test_a_mutation_that_changes_nothing_is_owned_up_to(mock):
    assert faulty(mock, patch={"mutate": {"gravity": "str"}}).receive() == TRUE_REPLY
    assert [notice["kind"] for notice in mock.notices()] == ["rule"]


def test_chaos_goes_on_after_a_reset(serve):
    mock, names = serve("--chaos"), []
    for _ in range(3):
        mock.raw().send("Hello")
        names.append(wait_until(lambda: sum(mock.api("GET /rules").values(), []))[0]["name"].split(":")[0])  # noqa: RUF017
        mock.api("POST /reset")
    assert names == ["chaos run 1", "chaos run 2", "chaos run 3"]
