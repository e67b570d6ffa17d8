"""Markov chains against worked values, closed forms and plain linear algebra."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brevilex.core.context import Context
from brevilex.core.errors import InputError
from brevilex.data.sources import File
from brevilex.iterated_learning import markov
from brevilex.iterated_learning.markov_chains import reduction, spectrum
from brevilex.iterated_learning.markov_chains.structure import Chain
from tests.interfaces import same_everywhere

STICKY = [[0.8, 0.1, 0.1], [0.4, 0.2, 0.4], [0.4, 0.4, 0.2]]


def read(text, **options):
    return markov(File("matrix.csv", text.encode()), **options)


@pytest.mark.parametrize(
    ("matrix", "steps", "stationary", "modulus"),
    [
        (
            [[0.3, 0.4, 0.3], [0.3, 0.3, 0.4], [0.4, 0.3, 0.3]],
            [0.3, 0.3, 0.4, 0.34, 0.33, 0.33, 0.333, 0.334, 0.333],
            [1 / 3] * 3,
            0.1,
        ),
        (STICKY, [0.4, 0.2, 0.4, 0.56, 0.24, 0.2, 0.624, 0.184, 0.192], [2 / 3, 1 / 6, 1 / 6], 0.4),
    ],
)
def test_worked_values(matrix, steps, stationary, modulus):
    result = markov(matrix, start="2", steps=3)
    np.testing.assert_allclose(result.trajectory["probability"][3:], steps)
    np.testing.assert_allclose(result.stationary["stationary"], stationary)
    assert (result.second_eigenvalue, 0.5 ** (1 / result.half_life)) == pytest.approx((modulus, modulus))


@pytest.mark.parametrize(
    "text",
    [
        "0.8 0.2\n0.6 0.4\n",
        "4/5,1/5\n3/5,2/5\n",
        "0,8;0,2\n0,6;0,4\n",
        "a,b\n.8,.2\n.6,.4\n",
        "a,.8,.2\nb,.6,.4\n",
        ",b,a\na,.2,.8\nb,.4,.6\n",
        ",1,2\n1,.8,.2\n2,.6,.4\n",
        "state,0,1\n0,.8,.2\n1,.6,.4\n",
        "1,2\n.8,.2\n.6,.4\n",
        "4/5 1/5\n3/5 2/5\n",
        ",sun,rain\nRain,.2,.8\nSun,.4,.6\n",
        ",to_b,to_a\nfrom a,.2,.8\nfrom b,.4,.6\n",
        ",X2,X1\n1,.2,.8\n2,.4,.6\n",
        "b a\na 0.2 0.8\nb 0.4 0.6\n",
        "b\ta\na\t0.2\t0.8\nb\t0.4\t0.6\n",
        '"b" "a"\n"a" 0.2 0.8\n"b" 0.4 0.6\n',
        "# by hand\n,#,b\n#,.8,.2\nb,.6,.4\n",
        "from,to,p\n#,#,.8\n#,b,.2\nb,#,.6\nb,b,.4\n",
        "from,to,p\na,a,.8\na,b,.2\nb,a,.6\nb,b,.4\n",
    ],
)
def test_matrices_as_people_type_them(text):
    np.testing.assert_allclose(read(text).stationary["stationary"], [0.75, 0.25])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".8,.6\n.2,.4\n", "transpose"),
        ("8,2\n6,4\n", "--normalize"),
        ("1.5,-.5\n0,1\n", "line 1.*negative"),
        ("1,0\n0,1\n1,0\n0,1\n", "not square"),
        (".4,.6\n.2,.8\n.3,.7\n", "not square"),
        ("5,3,2\n1,1,8\n", "not square"),
        ("from,to,p\na,b,1\n", "'b' sum to 0"),
        ("from,to,p\na,a,.5\na,a,.5\n", "line 3.*twice"),
    ],
)
def test_bad_matrices(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_names_of_states():
    assert read(",A,B\n0,.8,.2\n1,.6,.4\n").stationary["state"].to_list() == ["A", "B"]
    assert read("0,1\n0,1\n1,0\n", header=True).period == 2


def test_a_chain_without_a_unique_stationary_distribution_says_so(server, tmp_path):
    path = tmp_path / "matrix.csv"
    path.write_text(",t,a,b,c\nt,.2,.2,.6,\na,,1,,\nb,,,,1\nc,,,1,\n")
    result = same_everywhere(server, tmp_path / "result", markov, path)
    assert "no unique stationary distribution" in result.report().finding
    np.testing.assert_allclose(result.classes, [[1, 1, 1, 0.25], [2, 2, 2, 0.75]])
    np.testing.assert_allclose(
        result.stationary["stationary", "long_run"], [[0, 0], [1, 0.25], [0.5, 0.375], [0.5, 0.375]]
    )
    assert math.isnan(result.half_life)


def test_rare_moves_keep_their_precision():
    result = markov([[1, 1e-200, 0], [3e-200, 0.5, 0.5], [0, 0.5, 0.5]])
    np.testing.assert_allclose(result.stationary["stationary"], [0.6, 0.2, 0.2])


def test_rare_moves_keep_their_precision_across_blocks():
    """Symmetric flows give a reversible chain, whose stationary distribution is each state's total flow."""
    flows = np.triu(10 ** np.random.default_rng(0).uniform(-120, 0, (400, 400)))
    flows *= np.outer(*[np.logspace(0, -70, 400)] * 2)
    totals = (flows := flows + flows.T).sum(axis=1)
    found = Chain(flows / totals[:, None], Context()).stationary
    np.testing.assert_allclose(found, totals / totals.sum(), rtol=1e-10)


@pytest.mark.parametrize(("dense_states", "most_moves"), [(100, 1000), (0, 1000), (0, 0)])
@settings(max_examples=40)
@given(st.integers(1, 9), st.integers(0, 10**6))
def test_every_method_agrees_with_powers_of_the_matrix(dense_states, most_moves, size, seed):
    rng = np.random.default_rng(seed)
    matrix = rng.uniform(0.2, 1, (size, size)) * (rng.random((size, size)) < 0.12)
    matrix[np.arange(size), rng.integers(size, size=size)] += 0.5
    matrix /= matrix.sum(axis=1, keepdims=True)
    limit, start = np.linalg.matrix_power((matrix + np.eye(size)) / 2, 2**16), rng.dirichlet(np.ones(size))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reduction, "_DENSE_STATES", dense_states)
        patch.setattr(reduction, "_BLOCK", 3)
        patch.setattr(reduction, "_MOST_MOVES", most_moves)
        chain = Chain(matrix, Context())
        np.testing.assert_allclose(chain.absorption()[:, chain.classes] * chain.stationary, limit, atol=1e-8)
        np.testing.assert_allclose(chain.long_run(start), start @ limit, atol=1e-8)
    moduli = np.sort(np.abs([0, *np.linalg.eigvals(matrix)]))
    assert chain.periods.sum() == (moduli > 1 - 1e-9).sum()
    assert chain.second_modulus.value == pytest.approx(moduli[-2], abs=0.02 if moduli[-2] < 0.02 else 1e-6)


def walk(size, up, absorbing=False):
    states = np.arange(size)
    targets = np.clip([states + 1, states - 1], 0, size - 1)
    if absorbing:
        targets[:, [0, -1]] = states[[0, -1]]
    moves = {"from": np.tile(states, 2), "to": targets.ravel(), "weight": np.repeat([up, 1 - up], size)}
    return markov(pl.DataFrame(moves), normalize=True, start="100", steps=2)


def test_a_drifting_walk_over_100_000_states():
    result = walk(100_000, 0.6)
    np.testing.assert_allclose(result.stationary["stationary"][::-1][:50], (2 / 3) ** np.arange(50) / 3)
    assert result.second_eigenvalue == pytest.approx(2 * 0.24**0.5 * math.cos(math.pi / 100_000), abs=1e-12)


def test_the_gamblers_ruin_over_100_000_states():
    result = walk(100_001, 0.5, absorbing=True)
    np.testing.assert_allclose(result.classes["absorption"], [0.999, 0.001])
    np.testing.assert_allclose(
        result.absorption.filter(closed_class=2)["probability"], np.arange(1, 10**5) / 10**5
    )


@pytest.mark.parametrize(
    ("reversible", "staying", "tolerance"), [(True, 0, 1e-8), (False, 0, 0.01), (False, 200, 1e-8)]
)
def test_the_sparse_eigenvalue_is_the_dense_one(monkeypatch, reversible, staying, tolerance):
    rng = np.random.default_rng(0)
    matrix = (rng.random((200, 200)) < 0.02) + np.roll(np.eye(200), 1, axis=1)
    matrix = matrix + matrix.T * reversible
    matrix[0, 0] += staying
    matrix /= matrix.sum(axis=1, keepdims=True)
    monkeypatch.setattr(spectrum, "_DENSE_STATES", 10)
    expected = np.sort(np.abs(np.linalg.eigvals(matrix)))[-2]
    assert Chain(matrix, Context()).second_modulus.value == pytest.approx(expected, abs=tolerance)
