"""The agents of these tests. Each real agent process loads this file, so it imports little."""

import base64
import os
import signal
import sys
import time

MIB = 1 << 20
IGNORES_SIGTERM = (
    "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); print(flush=True); time.sleep(600)"
)


async def talker(turn):
    """Numbered chunks, in several writes."""
    for burst in range(3):
        for chunk in range(20):
            turn.say(f"{turn.number}.{burst}.{chunk} ")
        await turn.sleep(turn.random.uniform(0, 0.01))


async def listener(turn):
    """Turns of up to 50 ms, so that steers often race their end."""
    await turn.work(turn.random.uniform(0, 0.05))
    return f"heard {len(turn.mail)}"


async def wiper(turn):
    await turn.sh('rm -rf "$PWD"')


async def foreman(turn):
    async for mail in turn.inbox():
        if mail.from_person:
            await turn.spawn(mail.text, "go")
            await turn.wait(0.05)
    return "ok"


async def hand(turn):
    for step in range(5):
        await turn.send(None, f"step {step}")
        turn.note(await turn.ask(f"edit {step}"))
    await turn.offer(turn.name, "side work")
    return f"{turn.name} is done"


async def gated(turn):
    """Mail is a path. Says `before`, and `after` once that file exists."""
    turn.say("before ")
    while turn.text.startswith("/") and not os.path.exists(turn.text):
        await turn.sleep(0.01)
    return "after"


async def firehose(turn):
    """Mail is `COUNT SIZE`, and perhaps a path to wait for. Writes updates that cannot be joined."""
    count, size, *gate = turn.text.split(" ", 2)
    while gate and not os.path.exists(gate[0]):
        await turn.sleep(0.01)
    for number in range(int(count)):
        title = base64.b64encode(os.urandom(int(size)))[: int(size)].decode()  # which hardly compresses
        turn.update("tool_call", toolCallId=str(number), title=title, status="completed")
    return "done"


async def long_line(turn):
    """Mail is the length of one line to write: an update that spaces pad to that size."""
    if not turn.text.isdigit():
        return "well again"
    start = b'{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":'
    end = b'{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"it fits"}}}}'
    whole, rest = divmod(int(turn.text) - len(start + end), MIB)
    turn.raw(start)
    for _ in range(whole):
        turn.raw(b" " * MIB)
    turn.raw(b" " * rest + end + b"\n")
    return None


async def bulky_sender(turn):
    """Mail is the size of a message, and then of an offer, to send."""
    from acpmux_actors.harness.agent.tools import ToolError

    text = "x" * int(turn.text)
    for attempt in (lambda: turn.send("inbox", text, wake=False), lambda: turn.offer("title", text)):
        try:
            await attempt()
            turn.note("accepted")
        except ToolError as error:
            turn.note(error.reason)


async def stubborn(turn):
    """Deaf to a cancel, SIGTERM and the end of its input, as is a child in a process group of its own."""
    import subprocess

    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    child = subprocess.Popen([sys.executable, "-c", IGNORES_SIGTERM], process_group=0, stdout=subprocess.PIPE)
    child.stdout.readline()
    turn.say("half done")
    await turn.sleep(0.001)  # lets that text out
    turn.note([os.getpid(), child.pid])
    time.sleep(600)


async def dispatcher(turn):
    """The person's mail is how many children to run. Keeps every slot busy."""
    from acpmux_actors.harness.agent.tools import ToolError

    memory = turn.memory
    if turn.number == 1:
        memory.update(total=int(turn.text), spawned=0)
    while memory["spawned"] < memory["total"]:
        last = min(memory["spawned"] + 10, memory["total"])
        names = [f"c{number}" for number in range(memory["spawned"], last)]
        memory["spawned"] = last
        while names:
            tasks = {name: turn.start(turn.spawn(name, f"echo I am {name}")) for name in names}
            for name, task in tasks.items():
                try:
                    await task
                    names.remove(name)
                except ToolError as error:
                    assert error.reason == "capacity.full", error
                    await turn.sleep(0.01)


async def lander(turn):
    """Writes a file of its own name. It needs no memory, so any turn can take the place of a lost one."""
    name, files = turn.name.rpartition("/")[2], turn.files
    is_warned = any("check fails" in mail.body for mail in turn.mail) or files.get(name) == "good\n"
    if "shared" in name:
        lines = {line for line in files["shared"].splitlines() if line.startswith("lander")}
        replace(turn, "shared", "".join(f"{line}\n" for line in sorted({*lines, name})))
    replace(turn, name, "BAD\n" if "bad" in name and not is_warned else "good\n")
    await turn.finish()


def replace(turn, name, text):
    """A kill leaves the old text or the new."""
    turn.files["new.log"] = text
    os.replace(f"{turn.cwd}/new.log", f"{turn.cwd}/{name}")


SCRIPTS = {
    "talker": talker,
    "listener": listener,
    "wiper": wiper,
    "foreman": foreman,
    "foreman/*": hand,
    "*gated": gated,
    "firehose": firehose,
    "long-line": long_line,
    "bulky-sender": bulky_sender,
    "*stubborn": stubborn,
    "dispatcher": dispatcher,
    "*/lander-*": lander,
}
TRAITS = {"*never-ready": {"start": "hangs"}}
