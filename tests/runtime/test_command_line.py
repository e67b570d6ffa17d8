import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest
from google.longrunning import operations_pb2

from brevilex.core.services import service_modules
from tests.interfaces import BREVILEX, brevilex, made_up_frequencies
from tests.runtime.test_server import operations

PROFILED = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}


def imported(*arguments):
    return set(re.findall(r"\| +(\w+)$", brevilex(*arguments, env=PROFILED).stderr, re.MULTILINE))


def test_help_and_remote_calls_stay_light(server, inputs, tmp_path):
    heavy = {"numba", "matplotlib", "torch", "scipy"}
    assert not imported("--help") & (heavy | {"numpy", "polars", "grpc"})
    for service in service_modules():
        assert not imported(service, "--help") & heavy
    remote = imported("phonotactics", "train", inputs / "counts.tsv", "--server", server, "--out", tmp_path)
    assert "grpc" in remote
    assert not remote & heavy


def test_without_out_nothing_is_written(inputs, tmp_path):
    ascii_locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = brevilex("phonotactics", "train", inputs / "export_utf16.txt", cwd=tmp_path, env=ascii_locale)
    assert "3 forms" in done.stdout
    assert "fallback" in done.stderr
    assert not list(tmp_path.iterdir())


def test_json_is_the_record(tmp_path):
    done = brevilex(
        "phonotactics", "train", "-", "--json", "--no-report", "--out", tmp_path, input="pat\ntap\n"
    )
    assert done.stdout == (tmp_path / "result.json").read_text("utf-8")
    assert json.loads(done.stdout)["summary"]["forms"] == 2
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["counts_bad.tsv"], 1, "counts_bad.tsv, line 5"),
        (["counts.tsv", "--estimator", "lmplz"], 2, "--estimator"),
        (["counts.tsv", "--order", "five"], 2, "--order"),
        (["counts.tsv", "--order", "2.7"], 2, "whole number"),
        (["~$words.xlsx"], 1, "Cannot read"),
        (["counts.tsv", "--threads", "0"], 1, "--threads must be"),
        (["counts.tsv", "--xlsx"], 1, "--out"),
        (["counts.tsv", "--out", "."], 1, "not from an earlier result"),
        ([], 2, "LEXICONS"),
    ],
)
def test_mistakes_get_a_message(inputs, arguments, status, message):
    done = brevilex("phonotactics", "analyze", *arguments, cwd=inputs, status=status)
    assert message in done.stderr
    assert not done.stdout


def test_a_result_never_replaces_its_own_input(inputs, tmp_path):
    brevilex("phonotactics", "train", inputs / "tiny_lexicon.txt", "--no-report", "--out", tmp_path)
    done = brevilex("phonotactics", "score", tmp_path, inputs / "to_score.txt", "--out", tmp_path, status=1)
    assert "an input of this run" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a Unix terminal")
@pytest.mark.parametrize("remote", [False, True])
def test_ctrl_c_stops_promptly_and_leaves_nothing(server, tmp_path, remote):
    import pty

    (tmp_path / "list.txt").write_text(made_up_frequencies(20_000))
    command = [BREVILEX, "phonotactics", "analyze", "list.txt", "--resamples", "100000", "--out", "out"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        command + ["--server", server] * remote,
        cwd=tmp_path,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Resampling" not in shown:
            shown += os.read(screen, 4096)
        start = time.monotonic()
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
    os.close(screen)
    assert time.monotonic() - start < 3
    assert [path.name for path in tmp_path.iterdir()] == ["list.txt"]
    if remote:
        latest = operations(server).ListOperations(operations_pb2.ListOperationsRequest()).operations[-1]
        assert "cancelled" in latest.error.message
