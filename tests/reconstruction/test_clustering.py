import numpy as np

from brevilex.reconstruction.clustering import cluster

SOUNDS = list("aeiouptkbdgmnlrs")


def test_untrained_embeddings_seldom_show_a_group():
    rng = np.random.default_rng(0)
    drift = rng.standard_normal(64)
    shown = [cluster(SOUNDS, rng.standard_normal((16, 64)) + drift, rng)[1].height > 0 for _ in range(10)]
    assert sum(shown) <= 2
    assert cluster(["a", "t"], rng.standard_normal((2, 64)), rng)[1].is_empty()


def test_a_learned_group_is_found():
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((16, 64))
    vectors[:5] += 1.5 * rng.standard_normal(64)
    groups = [set(members.split()) for members in cluster(SOUNDS, vectors, rng)[1]["members"]]
    assert set("aeiou") in groups
    assert all(group <= set("aeiou") or not group & set("aeiou") for group in groups)
