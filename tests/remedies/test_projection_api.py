import mpmath
import numpy as np
import pandas as pd
import pytest

import regcheck


def matrix(seed=0, shape=(40, 4)):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("shape", [(40, 4), (5, 5), (4, 9), (7, 1)])
def test_agrees_with_numpy(shape):
    a, v = matrix(shape=shape), matrix(1, (shape[0], 2))
    p, hat = regcheck.projection(a), a @ np.linalg.pinv(a)
    assert p.rank == min(shape)
    assert p.singular_values == pytest.approx(np.linalg.svd(a, compute_uv=False))
    assert p.condition_number == pytest.approx(np.linalg.cond(a) if shape[0] >= shape[1] else np.inf)
    assert p.matrix() == pytest.approx(hat)
    assert p.leverage == pytest.approx(np.diag(hat))
    assert p.project(v) == pytest.approx(hat @ v)
    assert p.project(v[:, 0].tolist()) == pytest.approx(hat @ v[:, 0])
    assert regcheck.verify_projection(p.matrix()).ok


def test_dependent_columns_at_any_scale():
    a = matrix()
    p = regcheck.projection(np.c_[a, a[:, 0] + a[:, 1], np.zeros(40)] * [1e300, 1, 1e-300, 1e9, 1e-7, 1])
    assert (p.rank, p.condition_number) == (4, np.inf)
    assert p.matrix() == pytest.approx(a @ np.linalg.pinv(a))
    assert regcheck.projection(np.zeros((3, 2))).project([1, 2, 3]).tolist() == [0, 0, 0]


def test_rank_follows_the_float_type():
    frame = pd.DataFrame(matrix().astype("float32")).assign(total=lambda f: f[0] + f[1])
    assert regcheck.projection(frame).rank == regcheck.projection(frame.to_numpy()).rank == 4
    assert regcheck.projection(frame.astype(float)).rank == 5


def test_an_ill_conditioned_matrix_gives_a_true_projector():
    a = np.vander(np.linspace(1, 2, 14), 8)
    with mpmath.workdps(60):
        exact = mpmath.matrix(a)
        hat = np.array((exact * (exact.T * exact) ** -1 * exact.T).tolist(), float)
    assert regcheck.projection(a).matrix() == pytest.approx(hat, abs=1e-7)
    assert regcheck.verify_projection(regcheck.projection(a).matrix()).idempotence_error < 1e-14
    assert not regcheck.verify_projection(a @ np.linalg.inv(a.T @ a) @ a.T).ok


def test_each_fault_has_its_own_error():
    oblique = regcheck.verify_projection([[1, 1], [0, 0]])
    assert (oblique.ok, oblique.idempotence_error, oblique.trace_error) == (False, 0, 0)
    assert oblique.symmetry_error == pytest.approx(2**0.5)
    shrunk = regcheck.verify_projection(np.diag([1, 0.5, 0]))
    assert (shrunk.ok, shrunk.idempotence_error, shrunk.symmetry_error, shrunk.trace_error) == (False, 0.25, 0, 0.5)
    assert regcheck.verify_projection(np.diag([1, 1, 0]), rank=3).trace_error == 1
    assert not regcheck.verify_projection([[np.nan]]).ok
    assert regcheck.verify_projection(regcheck.projection(matrix()).matrix().astype("float32")).ok


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: regcheck.projection(np.ones(200_000)).matrix(), "298 GiB"),
        (lambda: regcheck.projection([[1, np.nan]]), "missing or infinite"),
        (lambda: regcheck.projection([["a"]]), "real numbers"),
        (lambda: regcheck.projection(np.ones((0, 2))), "some rows"),
        (lambda: regcheck.projection(matrix()).project([1, 2]), "40 rows"),
        (lambda: regcheck.verify_projection(matrix()), "square"),
    ],
)
def test_refuses(call, words):
    with pytest.raises(regcheck.RegcheckError, match=words):
        call()
