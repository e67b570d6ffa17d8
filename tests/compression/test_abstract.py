"""`compression abstract`, with the real Stitch."""

import sys

import pytest

from brevilex import compression
from brevilex.compression import abstraction
from brevilex.compression.programs import inline, read_programs, term_of
from brevilex.core.errors import InputError
from brevilex.data.sources import File
from tests.interfaces import same_everywhere

pytestmark = pytest.mark.usefixtures("older_python")

PROGRAMS = ["(a (b c d) e fn_0)", "(a (b c d) g fn_0)", "((a (b c d)) é fn_0)"]


def test_programs_through_every_interface(server, tmp_path):
    (tmp_path / "programs.txt").write_text("; three\n" + "\n".join(PROGRAMS).replace(" g", "\n g"), "utf-8")
    result = same_everywhere(server, tmp_path / "out", compression.abstract, tmp_path / "programs.txt")
    assert result.library.select("rule", "body", "uses").rows() == [("ffn_0", "(a (b c d) #0 fn_0)", 3)]
    assert (result.raw_length, result.description_length, result.cost_before) == (18, 6 + 3 * 2, 3 * 605)
    assert compression.abstract(PROGRAMS).summary == result.summary


def test_an_abstraction_may_give_another_only_some_of_its_arguments():
    abstractions = {"move": (2, term_of("(shift #1 #0 0)")), "far": (0, term_of("(move 9)"))}
    assert inline(term_of("(far (far a))"), abstractions) == term_of("(shift (shift a 9 0) 9 0)")


def test_stitchs_published_cost(reference_data):
    result = compression.abstract(
        reference_data / "compression/stitch/nuts-bolts.json", iterations=3, shuffles=0
    )
    assert (result.cost_before, result.cost_after) == (1_919_558, 316_890)


def test_a_crash_or_a_long_run_is_an_ordinary_error(monkeypatch, tmp_path):
    with pytest.raises(InputError, match="Stitch failed"):
        compression.abstract(["(lam a b)", "(f $x)"])
    monkeypatch.setattr(abstraction, "WORKER", worker := tmp_path / "worker.py")
    worker.write_text("import time; time.sleep(600)")
    with pytest.raises(InputError, match="not finished after"):
        compression.abstract(PROGRAMS, time_limit=0.001)
    worker.write_text("import os; os._exit(139)")
    with pytest.raises(InputError, match="exit status 139"):
        compression.abstract(PROGRAMS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(f a)\n(f (g a)\n(f b)", "line 2: a bracket is never closed"),
        ("(f a))", "line 1: a bracket closes nothing"),
        ("(f a)\nf a", "line 2: 'f' stands outside brackets"),
        ('["(f a)", "(f #0)"]', "program 2: '#0' cannot be a symbol"),
        ('["(f a) (f b)"]', "program 1: this is 2 expressions"),
        ("[1]", "must be a JSON list"),
        ("(" * 300, "nested more than"),
        ("\n", "has no programs"),
    ],
)
def test_faults_name_their_place(text, message):
    with pytest.raises(InputError, match=message):
        read_programs(File("programs.txt", text.encode()), None)


@pytest.mark.parametrize("python", [None, "", "no-such-python", sys.executable])
def test_without_stitch_the_message_says_how_to_get_it(monkeypatch, python):
    monkeypatch.delenv("BREVILEX_OLDER_PYTHON")
    if python is not None:
        monkeypatch.setenv("BREVILEX_OLDER_PYTHON", python)
    with pytest.raises(InputError, match="pip install stitch_core"):
        compression.abstract(PROGRAMS)
