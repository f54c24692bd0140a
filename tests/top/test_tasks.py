from tests.cli.projects import make_project


async def test_it_shows_tasks_before_they_start_and_the_running_check(client, top, tmp_path):
    client.new("fix", cwd=make_project(tmp_path / "project"), check="sleep 60", capacity=1)
    async with top(size=(80, 24)) as view:
        await view.sees("check 1 running", "on the result")
        client.add_tasks("fix", [{"name": f"t{n}", "brief": "hang"} for n in range(100)])
        await view.sees("0 of 100 tasks done")
        await view.sees("├ t0", "running")
        view.press("down", "down")
        await view.sees("▌├ t1", "ready")
        view.press("tab")
        await view.sees("acpmux task cancel fix/t1")
        client.cancel_task("fix/t0")
        await view.sees("> hang")
        view.press("tab")
        await view.sees("▌├ t1", "running")
        view.press("end")
        await view.sees("78 more")
        client.remove("fix", tree=True)
        await view.sees("No sessions yet")
