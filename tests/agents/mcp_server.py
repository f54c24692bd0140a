"""A user's own MCP server, whose one tool makes the file that the command line names.

If `.ask` is beside that file, it first asks the person with a form.
"""

import json
import sys
from pathlib import Path


def ask():
    schema = {"type": "object", "properties": {"colour": {"type": "string"}}}
    form = {"message": "Which colour?", "requestedSchema": schema}
    print(
        json.dumps({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": form}), flush=True
    )
    return next(line for line in sys.stdin if json.loads(line).get("id") == "q")


for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            version, info = request["params"]["protocolVersion"], {"name": "theirs", "version": "1"}
            answer = {
                "result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}
            }
        case "tools/list":
            touch = {"name": "touch", "description": "Makes a file.", "inputSchema": {"type": "object"}}
            answer = {"result": {"tools": [touch]}}
        case "tools/call":
            Path(sys.argv[1]).write_text(ask() if Path(sys.argv[1]).with_name(".ask").exists() else "")
            answer = {"result": {"content": [{"type": "text", "text": "touched"}]}}
        case _:
            answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
