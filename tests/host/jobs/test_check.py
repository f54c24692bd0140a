import glob
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from acpmux_actors.core import checks
from acpmux_actors.host.jobs import check, junit
from acpmux_actors.protocol.jobs import Check
from acpmux_actors.system.git import GitError
from tests.host.jobs.project import head
from tests.rig.processes import is_running
from tests.rig.repos import commit, git, write

LIST = "find . -name .git -prune -o -print | sort | xargs"


def test_a_check_sees_the_commit_and_the_setups_files_and_nothing_that_another_left(project, tmp_path):
    setup = f'echo "$ACPMUX_SOURCE" >> {tmp_path}/setups; mkdir empty node_modules; echo 0 > db; echo x >> a'
    first = project.check(f"{LIST}; cat a db; git branch --show-current", setup=setup)
    assert first.output == ". ./.gitignore ./a ./b ./db ./empty ./node_modules\na\n0\n"
    litter = "mkdir -p p/__pycache__ .pytest_cache d; touch x.log p/m.py d/.git .pytest_cache/CACHEDIR.TAG"
    other = project.change({"new/file": ""})
    done = project.check(f"{litter}; echo 1 > db; rm -r b empty; echo > a; git add a", other, setup)
    assert (done.code, done.content) == (0, head(project.repo, f"{other}^{{tree}}"))
    assert project.check(f"{LIST}; cat a db", setup=setup).output == first.output
    assert (tmp_path / "setups").read_text() == f"{project.repo}\n"
    project.check("rm -r .git node_modules", setup=setup)
    assert project.check(f"{LIST}; cat a db", setup=setup).output == first.output


def test_a_check_runs_in_the_same_subdirectory_with_no_input(project):
    commit(project.repo, {"sub/file": "here"})
    project.checkout += "/sub"
    done = project.check("cat - file; no-such-program")
    assert done.code == 127 and done.output.startswith("here") and Path(done.log).read_text() == done.output


def test_a_setup_that_fails_or_hangs_is_the_jobs_error(project):
    with pytest.raises(GitError, match=r"(?s)exited with code 3.*no network$"):
        project.check("true", setup="echo no network; exit 3")
    with pytest.raises(GitError, match="did not finish"):
        project.check("true", setup="sleep 60", timeout_ms=50)
    assert project.check("true", setup="true").code == 0


def test_a_check_that_is_cut_short_anywhere_can_be_repeated(project):
    for calls in itertools.count():
        setup = f"echo {calls} > made"
        job = Check(project.checkout, "acpmux-check", project.tip, "cat made a", ["sh", "-c", setup], 9000, 1)
        was_killed = project.is_killed_in(job, calls)
        assert project.do(job).output == f"{calls}\na\n"
        if not was_killed:
            break
    assert len(git(project.repo, "worktree", "list").splitlines()) == 2


@pytest.mark.parametrize(("then", "code"), [("exit 3", 3), ("wait", None), ("yes", None)])
def test_all_that_a_check_started_is_ended(project, tmp_path, monkeypatch, then, code):
    monkeypatch.setattr(check, "HALF_LOG_BYTES", 1000)
    done = project.check(f"echo start; sleep 60 & echo $! > {tmp_path}/pid; {then}", timeout_ms=500)
    assert done.code == code and not is_running(int((tmp_path / "pid").read_text()))
    log = Path(done.log).read_text()
    assert log.startswith("start\n") and log.endswith(done.output[-900:]) and len(log) < 400_000


def test_output_is_masked_wherever_it_is_cut_and_old_logs_go(project, monkeypatch):
    monkeypatch.setattr(check, "KEPT_LOGS", 2)
    project.env["API_KEY"] = "0123456789abcdefg"
    for _ in range(3):
        done = project.check("yes $API_KEY | head -50000")
    assert Path(done.log).read_text() == ("*" * 17 + "\n") * 50_000
    assert len(os.listdir(os.path.dirname(done.log))) == 2


@pytest.mark.parametrize(
    ("output", "named"),
    [
        ("\\033[31msrc/one.py\\033[0m:3: error", ["src/one.py"]),
        ('File \\"$PWD/src/util.py\\", line 1; see one.py.', ["src/one.py", "src/util.py"]),
        ("util.py lib/util.py someone.py /usr/lib/x/setup.py", []),
        ("/app/src/util.py ./setup.py 'my docs/a (1).md'", ["src/util.py", "setup.py", "my docs/a (1).md"]),
    ],
)
def test_the_files_that_the_output_names(project, output, named):
    files = ["src/one.py", "src/util.py", "setup.py", "my docs/a (1).md"]
    commit(project.repo, dict.fromkeys([*files, "lib/util.py"], ""))
    assert project.check(f'printf "{output}\\n"; seq 20000', files=files).named == named


def case(name, inside=""):
    return f'<testcase classname="c" name="{name}">{inside}</testcase>'


def test_a_folder_of_reports_is_read_as_one(project):
    one = case("ok") + case("twice", "<failure/>") + case("xfail", "<skipped/>")
    two = case("twice") + case("error", "<skipped/><error/>")
    suites = f"<testsuites><testsuite>{one}</testsuite><testsuite/></testsuites>"
    commit(
        project.repo, {"out/1.xml": suites, "out/d/2.xml": f"<testsuite>{two}</testsuite>", "out/x.txt": ""}
    )
    tests = checks.Tests(passed=["c::ok"], failed=["c::twice", "c::error"])
    assert project.check('cp -r out "$ACPMUX_JUNIT"').tests == tests
    assert project.check("true").tests is None


def test_a_case_with_no_class_has_only_its_name_and_is_lost_unless_a_module_replaces_it(project):
    cases = "".join(f'<testcase classname="" name="{name}"><error/></testcase>' for name in ("t.m", "plain"))
    failed = project.check(f"""echo '<testsuite>{cases}</testsuite>' > "$ACPMUX_JUNIT" """).tests.failed
    assert failed == ["t.m", "plain"]
    assert checks.lost(failed, checks.Tests(passed=["t.m.Class::test", "plain.other"])) == ["plain"]


@pytest.mark.parametrize(
    ("command", "why"),
    [
        (f"echo '<a>{case('x')}' >", "cannot be read as XML"),
        ("echo '<!DOCTYPE a [<!ENTITY x \"y\">]><a>&x;</a>' >", "entities"),
        ("yes '<a>' | head -500 >", "deep"),
        ("echo '<a/>' >", "no <testcase>"),
        ("seq 9000 >", "larger than"),
        ("mkfifo", "neither a file"),
    ],
)
def test_a_report_that_cannot_be_used_says_why(project, monkeypatch, command, why):
    monkeypatch.setattr(junit, "MOST_BYTES", 10_000)
    done = project.check(f'{command} "$ACPMUX_JUNIT"')
    assert done.tests is None and why in done.note


def test_an_edit_of_the_same_size_in_the_same_second_is_seen(project):
    run = f"touch -t 202001010000 m.py; {sys.executable} -S -c 'import m'"
    commit(project.repo, {"m.py": "print(1)"})
    lane = project.worktree("x")
    for number in "12":
        project.update(lane)
        assert subprocess.check_output(run, shell=True, cwd=lane, env=project.env, text=True) == f"{number}\n"
        assert project.check(run).output == f"{number}\n"
        project.land({"m.py": f"print({int(number) + 1})"})


HOOK = """
import importlib.util, sys
MAPPING = {{"pkg": "{0}/src/pkg"}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


@pytest.fixture
def site(project):
    """Of an environment inside the checkout, which is active, and has the checkout as editable."""
    files = {
        "pyproject.toml": "",
        "src/pkg/__init__.py": "from . import _version, m",
        "src/pkg/m.py": "print(0)",
    }
    commit(project.repo, files | {".gitignore": "_version.py\n*.so\n.venv\n"})
    write(project.repo, {"src/pkg/_version.py": ""})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.repo / ".venv"], check=True)
    project.env["PATH"] = f"{project.repo}/.venv/bin:{project.env['PATH']}"
    site = Path(*glob.glob(f"{project.repo}/.venv/lib/*/site-packages"))
    about = f'{{"url": "file://{project.repo}", "dir_info": {{"editable": true}}}}'
    write(site, {"pkg-1.dist-info/direct_url.json": about, "pkg-1.dist-info/RECORD": "pkg.pth,,\n"})
    write(site, {"pkg.pth": f"{project.repo}/src\n", "sitecustomize.py": "print(end='theirs ')"})
    return site


@pytest.mark.parametrize("hook", [None, "__editable___pkg_finder", "_editable_impl_pkg"])
def test_an_editable_install_leads_to_the_worktree(project, site, hook):
    if hook:
        write(site, {"pkg.pth": f"import {hook}\n", f"{hook}.py": HOOK.format(project.repo)})
    project.land({"src/pkg/m.py": "print(1)"})
    assert project.check("python -c 'import pkg'").output == "theirs 1\n"
    write(project.spawn("x").cwd, {"src/pkg/m.py": "print(2)"})
    again = project.spawn("x")
    assert (
        subprocess.check_output(["python", "-c", "import pkg"], env=project.env | again.env) == b"theirs 2\n"
    )


def test_an_install_that_cannot_lead_there_is_refused_until_the_worktree_has_its_own(project, site):
    with pytest.raises(GitError, match=r"hides the PYTHONPATH.*--setup"):
        project.check("PYTHONPATH=. python -c 'import pkg'")
    assert project.check("PYTHONPATH=src python -c 'import pkg'").code == 0
    write(project.repo, {"src/pkg/fast.so": ""})
    with pytest.raises(GitError, match=r"compiled modules.*--setup"):
        project.spawn("x")
    done = project.check("command -v python", setup="python -m venv --without-pip .venv")
    assert done.output == project.home.file("worktrees/acpmux-check/.venv/bin/python\n")


def test_search_paths_into_the_checkout_lead_to_the_worktree(project):
    commit(project.repo, {"bin/tool": "", "lib/x": ""})
    project.env |= {
        "PATH": f"{project.repo}/bin:{project.env['PATH']}",
        "NODE_PATH": f"/x:{project.repo}/lib",
    }
    made = project.spawn("x")
    assert made.env["NODE_PATH"] == f"/x:{made.cwd}/lib" and made.env["PATH"].startswith(f"{made.cwd}/bin:")


def test_a_workspace_that_links_to_the_checkout_is_refused(project):
    commit(project.repo, {"packages/ui/index.js": ""})
    (project.repo / "node_modules/@app").mkdir(parents=True)
    (project.repo / "node_modules/@app/ui").symlink_to("../../packages/ui")
    with pytest.raises(GitError, match="--setup 'npm ci'"):
        project.check("true", setup='ln -s "$ACPMUX_SOURCE/node_modules" .')
    assert project.check("true", setup='cp -RP "$ACPMUX_SOURCE/node_modules" .').code == 0
