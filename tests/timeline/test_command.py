from xml.etree import ElementTree

import pytest

from acpmux_actors.view.timeline import history
from acpmux_actors.view.timeline.activity import Doing

SVG = "{http://www.w3.org/2000/svg}"


def words(svg):
    return "\n".join(ElementTree.fromstring(svg).itertext())


def test_it_draws_a_real_tree_from_its_log(client, acpmux, logged, tmp_path):
    client.new("lead", "hang", capacity=1)
    client.set_turn_cap("lead", 1)
    client.new("first", "ask Push the branch", parent="lead")
    logged("lead/first", "permission_request")
    client.new("second", "echo done", parent="lead")
    client.allow("lead/first")
    logged("lead/second", "turn_result")
    logged("lead", "user_message", 2)  # the notice
    client.set_turn_cap("lead", 0)
    client.send("lead", "echo enough", interrupt=True)
    client.wait("lead", tree=True)

    result = acpmux.json("timeline", "lead", "-o", "night.svg")
    taken = client.events("lead/second", kinds=["slot_taken"])[0]
    assert result["sessions"] == 3
    assert result["timeMs"]["waitingForSlot"] == taken.at - taken.msg.waited_since
    svg = (tmp_path / "night.svg").read_text()
    for expected in "lead/first: Push the branch", "capacity 1", "up to 1 waiting", "1 turn cap notice":
        assert expected in words(svg)
    assert "digest of 2 messages" in words(svg)
    assert acpmux("timeline", "lead", "-o", "-").stdout == svg


def test_agents_text_stays_text_in_well_formed_xml(client, acpmux):
    client.new("lead", "ask </text><script>alert(1)</script>&x; ]]> \x00\x1b[31m\ufffe\uffff")
    client.wait("lead", until_person=True)
    svg = acpmux("timeline", "lead", "-o", "-").stdout
    assert "</text><script>alert(1)</script>&x; ]]> \\x00\\x1b[31m\ufffd\ufffd" in words(svg)
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "title", "rect", "text", "path"}


@pytest.mark.parametrize("config", [{"defaultHarness": "scripted", "stallMs": 50}])
def test_a_stall_ends_with_the_agents_next_output(client, logged, tmp_path):
    client.new("lead", "sh until [ -e go ]; do sleep 0.02; done", cwd=tmp_path, policy="approve-all")
    stall = logged("lead", "stalled")
    (tmp_path / "go").touch()
    client.wait("lead")
    output = client.events("lead", stall.seq, kinds=["session_update"])[0]
    row = history.read(client, "lead", output.at + 1000).rows[0]
    assert next(each[:2] for each in row.stretches if each.doing is Doing.STALLED) == (stall.at, output.at)


def test_an_idle_session_draws_and_bad_input_is_explained(client, acpmux):
    client.new("lead")
    assert "nothing has run" in words(acpmux("timeline", "lead", "-o", "-").stdout)
    assert "Did you mean lead?" in acpmux("timeline", "laed", "-o", "a.svg", code=4).stderr
    assert "ends in .svg" in acpmux("timeline", "lead", "-o", "a.png", code=2).stderr
    assert "20m, 8h or 2d" in acpmux("timeline", "lead", "-o", "a.svg", "--last", "soon", code=2).stderr
    assert "Cannot write no/a.svg" in acpmux("timeline", "lead", "-o", "no/a.svg", code=1).stderr
