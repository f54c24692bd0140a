import click
import pytest

from acpmux_actors.cli import params, task_file


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("1h30m", 5400), ("1h 30m", 5400), ("30min", 1800), ("8H", 28_800), ("500ms", 0.5), ("2 hours", 7200)],
)
def test_a_time_may_be_written_in_the_usual_ways(typed, seconds):
    assert params.seconds(typed) == seconds


@pytest.mark.parametrize("typed", ["", "h", "1h30", "-1m", "1h-5m", "2 months", "nan", "1,5h", "99999d"])
def test_a_time_in_doubt_is_refused(typed):
    with pytest.raises(click.BadParameter):
        params.seconds(typed)


@pytest.mark.parametrize("typed", ["2m", "2,000,000", "2_000_000", "2,000k"])
def test_a_count_may_be_written_in_the_usual_ways(typed):
    assert params.POSITIVE(typed) == 2_000_000


@pytest.mark.parametrize("typed", ["1,5M", "1,00", "1.000"])
def test_a_count_in_doubt_is_refused(typed):
    with pytest.raises(click.BadParameter):
        params.POSITIVE(typed)


def test_a_task_file_may_be_in_the_home_where_no_shell_has_said_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "plan.md").write_text("## docs\nWrite them.")
    assert [task["name"] for task in task_file.read("~/plan.md")] == ["docs"]
