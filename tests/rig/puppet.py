"""An agent process that hands its stdio to the test, which then plays the agent."""

import json
import os
import select
import socket
import sys

test = socket.socket(socket.AF_UNIX)
test.connect(sys.argv[1])
test.sendall(json.dumps(dict(os.environ)).encode() + b"\n")
while True:
    for source in select.select([0, test.fileno()], [], [])[0]:
        if not (data := os.read(source, 1 << 16)):
            sys.exit()
        if source == 0:
            test.sendall(data)
        else:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
