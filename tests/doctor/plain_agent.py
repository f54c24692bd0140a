"""An ACP agent with only the traits that its arguments name. It notes in ~/asked what it is asked."""

import json
import os
import subprocess
import sys
import time

traits = sys.argv[1:]
if "crashes" in traits:
    sys.exit("\x1b[2Jmissing libfoo")
if "litters" in traits:  # as a real one runs what the settings in its directory name
    open("littered", "w").close()
for request in map(json.loads, sys.stdin):
    method, outcome = request["method"], {"result": {"stopReason": "end_turn"}}
    with open(os.path.expanduser("~/asked"), "a") as asked:
        print(method, file=asked)
    if method == "initialize":
        outcome = {"result": {"protocolVersion": 1, "_meta": {"steering": {"supported": "steers" in traits}}}}
    elif "logged-out" in traits:
        outcome = {"error": {"code": -32000, "message": "Authentication required"}}
    elif method == "session/new":
        outcome = {"result": {"sessionId": "talk"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **outcome}), flush=True)
    if method == "session/new" and "tools" in traits:  # late, as some real agents do
        time.sleep(0.5 if "slow" in traits else 0)
        server = request["params"]["mcpServers"][0]
        relay = subprocess.Popen(
            [server["command"], *server["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        os.write(relay.stdin.fileno(), b'{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}\n')
