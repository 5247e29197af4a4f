"""What only a real process shows: imports, pipes, signals, terminals and full disks."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import fasttree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and signals")


def start(line, prelude="", **settings):
    program = f"import sys\n{prelude}\nfrom fasttree.cli import main\nsys.exit(main())"
    environment = os.environ | {"PYTHONPATH": str(Path(fasttree.__file__).parents[1])}
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | settings
    return subprocess.Popen(
        [sys.executable, "-c", program, *line.split()], env=environment, **settings
    )


def one_line(process):
    lines = process.communicate(timeout=60)[1].splitlines()
    assert len(lines) == 1, lines
    return lines[0]


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", {"pandas", "sklearn", "pyarrow"}),
        ("train shop.csv --target churn --missing-values pro -o m.json", {"pandas", "sklearn"}),
        ("predict model.json shop.csv --proba", {"pandas", "sklearn"}),
        ("inspect shop.csv", {"pandas", "sklearn"}),
    ],
)
def test_slow_imports_are_avoided(trained, line, unwanted):
    process = start(line, "import atexit; atexit.register(lambda: print(*sys.modules))")
    loaded = set(process.communicate()[0].splitlines()[-1].split())
    assert process.returncode == 0
    assert "fasttree.cli" in loaded
    assert not loaded & unwanted


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_pipe_as_input(trained, name):
    process = start(f"predict model.json {name}", stdin=subprocess.PIPE)
    out = process.communicate(Path("shop.csv").read_text())[0]
    assert out == trained("predict model.json shop.csv").out


def test_a_closed_pipe(trained):
    process = start("predict model.json shop.csv")
    process.stdout.close()
    assert "pipe closed" in one_line(process)
    assert process.returncode == 141


def test_a_full_disk(trained):
    with open("/dev/full", "w") as full:
        assert "No space left" in one_line(start("show model.json", stdout=full))
    before = Path("model.json").read_bytes()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    process = start("train shop.csv --target churn -o model.json", limit)
    assert "model.json: File too large" in one_line(process)
    assert Path("model.json").read_bytes() == before
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_the_old_output(trained, number, status):
    Path("out.csv").write_text("old")
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start("predict model.json - -o out.csv", listen, stdin=subprocess.PIPE)
    while not list(Path().glob(".out.csv*")):
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    assert process.wait(30) == status
    assert "Traceback" not in process.communicate()[1]
    assert Path("out.csv").read_text() == "old"
    assert not list(Path().glob(".*"))


def test_a_terminal_gets_a_progress_bar(cli):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    at_once = "import fasttree.cli.console as console; console.PROGRESS_DELAY = 0"
    process = start("train shop.csv --target churn", at_once, stderr=terminal)
    process.communicate()
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "\rReading" in shown
    assert "\rGrowing" in shown


def capped(megabytes):
    return f"import resource\nresource.setrlimit(resource.RLIMIT_AS, ({megabytes << 20},) * 2)"


@pytest.mark.skipif("FASTTREE_SANITIZER" in os.environ, reason="it reserves terabytes itself")
@pytest.mark.parametrize("megabytes", [75, 170, 300, 450, 1400])
def test_under_a_cap_on_addresses_it_works_or_says_so_in_one_line(cli, megabytes):
    process = start("train shop.csv --target churn -q --n-jobs 2", capped(megabytes))
    out, err = process.communicate(timeout=60)
    if process.returncode or megabytes < 100:
        assert (process.returncode, len(err.splitlines())) == (1, 1), err
        assert "ulimit -v" in err
        assert megabytes < 1400
    else:
        assert "spend" in out


@pytest.mark.skipif("FASTTREE_SANITIZER" in os.environ, reason="it reserves terabytes itself")
@pytest.mark.parametrize(
    ("action", "status", "line"),
    [
        ("os.abort()", 1, "ulimit -v"),
        ("os.kill(os.getppid(), 2), time.sleep(30)", 130, "interrupted"),
    ],
)
def test_under_a_cap_an_abort_and_ctrl_c_are_one_line_each(cli, action, status, line):
    patch = f"import os, time, fasttree.cli.arguments as a\na.parse = lambda _: ({action})"
    process = start("inspect shop.csv", f"{capped(4000)}\n{patch}")
    assert line in one_line(process)
    assert process.returncode == status


@pytest.mark.skipif("FASTTREE_SANITIZER" in os.environ, reason="it reserves terabytes itself")
def test_under_a_cap_ctrl_c_just_after_the_fork_is_one_line(cli):
    patch = (
        "import os, time, fasttree.cli.arguments as a\n"
        "a.parse = lambda _: (os.kill(os.getppid(), 2), time.sleep(30))\n"
        "fork = os.fork\n"
        "os.fork = lambda: (child := fork(), child and time.sleep(0.5))[0]"
    )
    process = start("inspect shop.csv", f"{capped(4000)}\n{patch}")
    assert "interrupted" in one_line(process)
    assert process.returncode == 130
