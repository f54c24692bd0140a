import pytest

HOSTILE = "\x1b[2J\x9b[b]x[/nope][@click=app.quit]<i>&lt;\u202e"
SHOWN = r"\x1b[2J\x9b[b]x[/nope][@click=app.quit]<i>&lt;\u202e"
MARKUP = "[b]x[/nope]<i>"  # a title or a sender may hold no control character
SCRIPT = f"""
async def lead(turn):
    await turn.offer({MARKUP!r}, "offered " + {HOSTILE!r})
    await turn.work(title="tool " + {HOSTILE!r})
    turn.say("said " + {HOSTILE!r} + "\\n12:00:00 from the person\\nlast " + {HOSTILE!r})
    diff = {{"type": "diff", "path": "a.py", "oldText": "old", "newText": {HOSTILE!r}}}
    await turn.ask("asked " + {HOSTILE!r}, content=[diff], rawInput={{"command": {HOSTILE!r}}})
    turn.say("!")
    turn.fail("failed " + {HOSTILE!r})

SCRIPTS = {{"lead": lead}}
"""


@pytest.fixture
def config(tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    return {
        "defaultHarness": "scripted",
        "autoResumeDelaysMs": [3_600_000],
        "harnesses": {"scripted": {"env": {"ACPMUX_SCRIPT": str(script)}}},
    }


async def test_escapes_markup_and_html_stay_text_everywhere(client, top):
    client.new("lead", f"mailed {HOSTILE}")
    client.wait("lead", until_person=True)
    client.send("lead", f"waiting {HOSTILE}", from_agent=MARKUP, steer=False)
    async with top(size=(300, 40)) as view:

        async def sees(*pieces):
            await view.sees(*pieces)
            assert not {"\x1b", "\x9b", "\u202e"} & set(view.text)

        await sees("Press a", f"asked {SHOWN}")
        await sees("needs you", f"asked {SHOWN}")
        for piece in f"> mailed {SHOWN}", f"• tool {SHOWN}", f"said {SHOWN}", "│   12:00:00 from the person":
            await sees(piece)
        view.press("b")
        await sees(f"│ {MARKUP} · ")
        await sees(f"waiting {SHOWN}")
        view.press("escape")
        await view.loses("Mailbox of")
        view.press("a")
        await sees("y Allow")
        await sees(f"$ {SHOWN}")
        await sees(f"+{SHOWN}")
        view.press("y")
        await sees(f"Allowed: asked {SHOWN}")
        await sees("retrying", f"failed {SHOWN}")
        await sees("retry in 5", f"failed {SHOWN}")
        view.press("a")
        await sees(f"> offered {SHOWN}")
        await sees(f"│ lead offers: {MARKUP}")
