"""Lua chunks through the real client. A target is the client itself, or one of its vehicles."""

import json


def run(target, chunk):
    return target.queue_lua_command(chunk, True)


def value(target, expression):
    return json.loads(run(target, f"return jsonEncode({expression})"))
