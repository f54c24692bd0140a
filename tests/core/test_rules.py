"""Command rules, against a real shell."""

import os
import re
import shlex
import subprocess
from random import Random

import pytest

from acpmux_actors.core import rules, shell
from acpmux_actors.core.errors import Refusal

ALLOW = ["good *", "exact word"]


def is_allowed(line, allow=ALLOW):
    return rules.rules_for(shell.read(line), allow) == []


@pytest.mark.parametrize(
    "line",
    [
        "good",
        "exact 'word'",
        'good -k "a and b" tests/a.py::b[c] --x="$OUT" ${Y} *.py',
        "good 2>&1 >/dev/null | good -5",
        "cd sub && good; good || (good) &",
        "bash -lc 'good && exact word'",
        'good "$(good a)" `good b`',
        "good \\\n  more # why\ngood",
        "good -m \"$(good <<'EOF'\nit's `fine`; $(really)\nEOF\n)\"",
    ],
)
def test_a_line_whose_every_command_has_a_rule_is_allowed(line):
    assert is_allowed(line)


@pytest.mark.parametrize(
    "line",
    [
        "goodness",
        "./good",
        "exact word more",
        "exact $X",
        "exact >f word more",
        "PATH=. good",
        "PATH=.; good",
        "good <<EOF\n`bad`\nEOF",
        "good <<'EOF'\nx\nEOF\nbad\nEOF",
        "good ${x:-`bad`}",
        "good <(bad)",
        "good $((x))",
        "good\r#; bad",
        "good() { bad; }; good",
        "good > $F",
        "> notes",
        "cd . > notes",
        "cd; good",
        "cd - && good",
        "cd $HOME && good",
        'bash -c "good $X"',
        "./bash -c good",
        "good 'unclosed",
        "good " + "x" * 200_000,
    ],
    ids=lambda line: line[:30],
)
def test_a_line_that_could_do_anything_else_is_not(line):
    assert not is_allowed(line)


def test_a_line_gives_every_place_that_it_may_run_in_or_redirect_to():
    paths = shell.read("cd a && good >o 2>&1 </etc/x; cd ../b").paths
    assert {".", "./a", "./a/../b", "./../b", "./o", "./a/o", "/etc/x"} <= set(paths)


WRAPPINGS = [
    *(
        "{} && good",
        "good || {}",
        "good; {}",
        "good\n{}",
        "good | {}",
        "good & {}",
        "({})",
        "{{ {}; }}",
        "! {}",
    ),
    *(
        "good $({})",
        'good "$({})"',
        "good `{}`",
        "good <({})",
        "good ${{x:-$({})}}",
        "X=$({}) good",
        "good >$({})",
    ),
    *("bash -c {q}", "sh -c {q}", "eval {q}", "env {}", "X=1 {}", "command {}", "time {}", "cd . && {}"),
    *('bash -c "{d} $N"', 'eval "cd $PWD; {d}"', "bash <<'S'\n{}\nS", "sh -e <<< {q}"),
    *("good <<E\n`{}`\nE", "good ${{x:-`{}`}}"),
    *("good <<E\n$({})\nE", "good <<'E' | {}\nx\nE", "if good; then {}; fi", "for x in 1; do {}; done"),
]


def wrapped(random, line):
    for _ in range(random.randint(1, 4)):
        escaped = re.sub(r'["$`\\]', r"\\\g<0>", line)
        line = random.choice(WRAPPINGS).format(line, q=shlex.quote(line), d=escaped)
    return line


@pytest.fixture
def runs_bad(tmp_path):
    """Gives the lines for which bash really runs `bad`, which only writes to this test's log."""

    def run(lines):
        for name, body in ("good", ""), ("bad", f'echo "$N" >> {tmp_path}/log'):
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "log").touch()
        (tmp_path / "cwd").mkdir()
        script = "".join(f"(export N={n}; eval {shlex.quote(line)}; wait)\n" for n, line in enumerate(lines))
        (tmp_path / "script").write_text(script)
        env = {"PATH": f"{tmp_path}:{os.defpath}"}
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["bash", tmp_path / "script"], cwd=tmp_path / "cwd", env=env, check=False, **quiet)
        return [lines[int(number)] for number in (tmp_path / "log").read_text().split()]

    return run


def test_no_wrapping_quoting_or_chaining_allows_a_command_or_hides_it_from_a_deny_rule(runs_bad):
    random = Random(1)
    spellings = ["bad x", "'bad' x", 'b"a"d x', "\\bad x", "$PWD/../bad x"]
    lines = [wrapped(random, random.choice(spellings)) for _ in range(300)]
    ran = runs_bad(lines)
    assert len(ran) > 100
    assert [line for line in ran if is_allowed(line)] == []
    assert [line for line in ran if not rules.denying(shell.read(line), ["bad *"])] == []


def test_bash_runs_no_other_command_for_any_jumble_that_is_allowed(runs_bad):
    random = Random(2)
    pieces = [
        *"  ;&|()`'\"\\#$\n\t{}!=",
        "$(",
        "\\\n",
        "<<'E'\n",
        "\nE\n",
        "&&",
        " good ",
        "bad",
        " bad",
        "x",
    ]
    jumbles = ("good " + "".join(random.choices(pieces, k=random.randint(2, 9))) for _ in range(12_000))
    allowed = [line for line in jumbles if "bad" in line and is_allowed(line)]
    assert len(allowed) > 200
    assert runs_bad([*allowed, "bad"]) == ["bad"]


@pytest.mark.parametrize(
    ("rule", "line", "is_denied"),
    [
        ("git push *", "git push", True),
        ("git push *", "/usr/bin/git -C . --no-pager push origin", True),
        ("git push *", "sudo -u me timeout 5 git push", True),
        ("git push *", "git >log push", True),
        ("git push *", "git $VERB", True),
        ("git push *", "g\\it push", True),
        ("git push *", 'bash -c "git push origin $BRANCH"', True),
        ("git push *", 'sh -c "git commit -m \\"x\\" && git push"', True),
        ("git push *", "cd sub && bash <<EOF\ngit push\nEOF", True),
        ("git push *", "$GIT push", True),
        ("git push *", "git -C sub $VERB origin", True),
        ("git push *", "git {push,origin}", True),
        ("terraform *", "~/bin/terraform apply", True),
        ("git push *", "cat > push.sh <<EOF\ngit push\nEOF", False),
        ("git push *", "$TMPDIR/venv/bin/python $TMPDIR/x.py", False),
        ("git push *", '"$PYTHON" -m pytest "$file"', False),
        ("git push *", 'git -C "$folder" status', False),
        ("git push *", "git --no-pager diff HEAD~1 *.py", False),
        ("git push *", "git stash push", False),
        ("git push *", "git commit -m 'git push'", False),
        ("git push *", "$PYTHON -m pytest", False),
        ("git push --force *", "git push origin main --force", True),
        ("git push --force *", "git push origin main", False),
        ("rm -rf *", "rm -f -r build", True),
        ("rm *", "grep rm notes", False),
        ("rm *", "find . -exec rm {} +", True),
        ("make deploy", "make deploy test", False),
    ],
)
def test_a_deny_rule_matches_a_command_however_it_is_spelled(rule, line, is_denied):
    assert bool(rules.denying(shell.read(line), [rule])) == is_denied


@pytest.mark.parametrize(
    ("line", "proposed"),
    [
        ("pytest -x tests && good", ["pytest *"]),
        ("git status -s | cargo test x", ["git status *", "cargo test *"]),
        ("python -m pytest -q", ["python -m pytest *"]),
        ("uv run pytest -q", ["uv run pytest *"]),
        ("uv run python a.py", ["uv run python a.py"]),
        ("python -c 'print(1)'", ["python -c 'print(1)'"]),
        ("uv run bash test.sh", ["uv run bash test.sh"]),
        ("npm --version", ["npm --version"]),
        ("docker run --rm image", ["docker run --rm image"]),
        ("kubectl -n dev get pods", ["kubectl -n dev get pods"]),
        ("rm -rf build", ["rm -rf build"]),
        ("rm -rf $X", None),
    ],
)
def test_the_rule_for_a_request_covers_its_like_and_no_more(line, proposed):
    assert rules.rules_for(shell.read(line), ALLOW) == proposed
    assert not proposed or is_allowed(line, ALLOW + rules.checked(proposed))


@pytest.mark.parametrize("rule", ["", "a && b", "pytest:*", "Bash(pytest *)", "git * push", "a > b", "a 'b"])
def test_what_is_no_rule_is_refused(rule):
    with pytest.raises(Refusal, match="is no rule"):
        rules.checked([rule])
