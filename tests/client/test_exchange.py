from acpmux_actors.client import Record
from acpmux_actors.client.exchange import Exchange


def says(text):
    return "session_update", {
        "sessionUpdate": "agent_message_chunk",
        "content": {"type": "text", "text": text},
    }


def reply_in(*log):
    exchange = Exchange(Record(sessionId="s", promptId="mine"), answer=None, cursor=0)
    for seq, (kind, msg) in enumerate(log, 1):
        exchange.take(Record(sessionId="s", seq=seq, kind=kind, msg=msg))
    return exchange.text


def test_mail_that_was_turned_down_gets_the_reply_of_the_turn_that_takes_it():
    log = [
        ("user_message", {"promptId": "mine", "turnId": "1"}),
        says("busy with something else"),
        ("steer_withdrawn", {"promptId": "mine", "turnId": "1"}),
        says("still busy"),
        ("turn_result", {"turnId": "1"}),
        ("user_message", {"promptId": "mine", "turnId": "2"}),
        says("yours"),
        ("turn_result", {"turnId": "2"}),
        says("an afterthought"),
    ]
    assert reply_in(*log) == "yours"


def test_words_on_either_side_of_a_tool_call_do_not_run_together():
    taken = "user_message", {"promptId": "mine", "turnId": "1"}
    call = "session_update", {"sessionUpdate": "tool_call"}
    log = [taken, call, says("Let me "), says("look."), call, says("Found it.\n"), call, says("Done.")]
    assert reply_in(*log) == "Let me look.\nFound it.\nDone."
