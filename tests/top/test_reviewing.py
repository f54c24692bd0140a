from tests.cli.projects import make_project


async def test_a_small_screen_lists_eighteen_and_one_key_reaches_each_trouble(client, top, tmp_path):
    client.new("fix", cwd=make_project(tmp_path / "project"), check="true")
    briefs = {"good": "cost 0.25\nwrite new.txt new\nfinish Add a", "stuck": "blocked Which port?"}
    later = [{"name": f"t{n}", "brief": "finish", "after": ["stuck"]} for n in range(20)]
    client.add_tasks("fix", [{"name": name, "brief": brief} for name, brief in briefs.items()] + later)
    client.wait("fix", tree=True)
    client.new("short", "stop max_tokens")
    client.new("asker", "ask Push")
    async with top(size=(80, 24)) as view:
        await view.sees("1 asks you · 1 failed · 1 blocked", "n Next")
        await view.sees("├ good", "$0.25", "Add a")
        await view.sees("├ t14")  # the eighteenth
        for name in "├ stuck", "short", "asker", "├ stuck":
            view.press("n")
            await view.sees(f"▌{name}")

        view.press("tab")
        await view.sees("> blocked Which port?")
        view.press("w")
        await view.sees("▲ blocked  1")
        view.press("escape")
        await view.sees("▌├ stuck")
        view.press("up")
        await view.sees("▌├ good")
        view.press("d")
        await view.sees("+new")


async def test_a_wide_screen_has_more_columns_and_a_diff_that_follows_the_selection(client, top, tmp_path):
    project = make_project(tmp_path / "project")
    for name in "one", "two":
        client.new(name, f"context 50000\nwrite {name}.txt by {name}", cwd=project, worktree=True)
        client.wait(name)
    async with top(size=(200, 50)) as view:
        await view.sees("▌one", "scripted", "1 file", "25%")
        view.press("d")
        await view.sees("+by one")
        view.press("down")
        await view.sees("+by two")
        client.ask("two", "write two.txt again")
        await view.sees("+again")


async def test_a_request_is_denied_with_a_reason(client, top):
    client.new("lead", "sh git push")
    async with top(size=(80, 24)) as view:
        await view.sees("Press a")
        view.press("a")
        await view.sees("y Allow", "N Say why not", "esc Close")
        view.press("N")
        await view.sees("Deny: git push")
        view.press(*"not yet", "enter")
        await view.sees("Denied: git push")
    client.wait("lead")
    assert "not yet" in client.events("lead", kinds=["user_message"])[-1].msg.text
