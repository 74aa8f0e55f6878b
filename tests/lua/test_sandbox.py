"""No chunk holds up or ends the server, or reaches beyond it."""

import pytest
from beamngpy.logging import BNGError

from support.drives import car, start

LOOP = "while true do end"
ENDLESS = [
    LOOP,
    "::again:: goto again",
    f"while true do pcall(function() {LOOP} end) end",
    f"local function f() pcall(f) pcall(f) {LOOP} end f()",
    f"xpcall(function() {LOOP} end, function() {LOOP} end)",
    f"xpcall(error, function() {LOOP} end)",
    f"while true do coroutine.resume(coroutine.create(function() {LOOP} end)) end",
    "local function f(n) for _ = 1, 9 * math.min(n, 1) do coroutine.wrap(f)(n - 1) end end f(30)",
    f"while true do load(function() {LOOP} end) end",
    "load(function() return ' ' end)",
    "return ('a'):rep(99):find(('a-'):rep(30) .. 'b')",
    "return ('a'):rep(1e6):match('.-.-b')",
    "return ('a'):rep(99):gsub(('a*'):rep(30) .. 'b', '')",
    "for _ in ('('):rep(1e6):gmatch('%b()') do end",
    "return ('x'):rep(2^31 - 1)",
    "local s = ('x'):rep(2e7) while true do local t = s .. 'y' end",
    "local s = ('x'):rep(2e7) while true do s:upper() end",
    "local s = ('x'):rep(1e7) local t = s .. '' .. 'y' while s < t do end",
    "local function f(...) return f(1, ...) end f()",
    "table.insert({}, -2^31, 1)",
    "local t = {} for i = 1, 30 do t = {t, t} end return jsonEncode(t)",
    "local t = {} for i = 1, 40 do t = {t, t} end settings.setValue('a', t)",
    "return load('if a then ' .. ('elseif a then '):rep(40000) .. 'end')",
    "return load('local a return a' .. (' or a'):rep(12e4))",
    "while true do castRayStatic(vec3(0, 0, 9), vec3(1, 0, -1), 1e9) end",
    "while true do scenetree.ego:reset() end",
    f"return setmetatable({{}}, {{__tostring = function() {LOOP} end}})",
    f"scenetree.ego:queueLuaCommand('{LOOP}')",
]
HOGS = [
    "local s = 'x' while true do s = s .. s end",
    "local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(100):rep(100) .. i end",
    "while true do pcall(function() local s = 'x' while true do s = s .. s end end) end",
    "hoard = {} for i = 1, 1e9 do hoard[i] = {i} end",
]


@pytest.mark.parametrize("chunk", ENDLESS + HOGS)
def test_a_runaway_chunk_ends_in_an_error_reply(bng, chunk):
    start(bng, car())
    with pytest.raises(BNGError, match=r"Lua was stopped: .*(budget of work|not enough memory)"):
        bng.queue_lua_command(chunk)
    assert bng.queue_lua_command("return #scenetree.ego:getName():rep(1e6)", True) == "3000000"


def test_the_budget_is_one_of_work(serve):
    counts = []
    for bng in (serve().open(), serve().open()):
        with pytest.raises(BNGError):
            bng.queue_lua_command("n = 0 while true do n = n + 1 end")
        counts.append(int(bng.queue_lua_command("return n", True)))
    assert counts[0] == counts[1] > 5e6


def test_a_hoard_in_the_globals_is_cleared(bng):
    with pytest.raises(BNGError, match="are cleared"):
        bng.queue_lua_command("big = ('x'):rep(1e3):rep(1e3) hoard = {} for i = 1, 1e9 do hoard[i] = big .. i end")
    assert bng.queue_lua_command("return hoard", True) == "nil"


def test_garbage_does_not_count_as_a_hoard(bng):
    for _ in range(5):
        assert bng.queue_lua_command("for i = 1, 100 do s = ('x'):rep(1e3):rep(500) end return #s", True) == "500000"


@pytest.mark.parametrize(
    ("chunk", "cause"),
    [
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("return ('a'):rep(3e5):find(('a?'):rep(3e5))", "pattern too complex"),
        ("local function f(s) return (s:gsub('.', f)) end f('a')", "stack overflow"),
        ("return setmetatable({}, {__tostring = function(t) return ('%s'):format(t) end})", "stack overflow"),
        ("local function f() return table.sort({1, 2}, f) end f()", "stack overflow"),
        ("local function f() return coroutine.wrap(f)() end f()", "stack overflow"),
        ("assert(load('return ' .. ('('):rep(1e5)))", "too many C levels"),
        ("return unpack({}, 1, 1e9)", "too many results"),
        ("assert(load('\\27Lua'))", "binary chunk"),
        ("scenetree.ego:queueLuaCommand('electrics.values.big = (\"x\"):rep(1e5)')", "over 65536 bytes"),
        ("string.dump(print)", "'dump'"),
        ("io.open('x', 'w')", "'io'"),
        ("os.execute('true')", "'os.execute'"),
        ("dofile('x')", "'dofile'"),
        ("require('ffi')", "module 'ffi' not found"),
        ("package.loadlib('x', 'y')", "'package.loadlib'"),
        ("debug.sethook()", "'debug.sethook'"),
        ("extensions.tech_techCapture.enableRequestCapture('../out')", "may not hold '..'"),
        ("scenetree.ego:setPositionNoPhysicsReset(vec3(0/0, 0, 0))", "finite number"),
    ],
)
def test_what_is_too_deep_or_reaches_outside_is_an_error(bng, chunk, cause):
    start(bng, car())
    with pytest.raises(BNGError, match=cause):
        bng.queue_lua_command(chunk, True)
    assert bng.queue_lua_command("return 1", True) == "1"


def test_no_finalizer_runs_and_no_length_is_believed(bng):
    bng.queue_lua_command(f"setmetatable({{}}, {{__gc = function() {LOOP} end}}) for i = 1, 1e5 do local t = {{}} end")
    liar = "setmetatable({}, {__len = function() return 2^31 - 2 end})"
    chunk = f"local t = {liar} table.insert(t, 1, 'a') table.sort(t) return table.concat(t) .. (''):rep(2^31 - 1)"
    assert bng.queue_lua_command(chunk, True) == "a"
    bng.control.quit_beamng()
