import numpy as np
import pytest
from scipy import optimize, special

from brevilex.reconstruction import calibration
from brevilex.reconstruction.calibration import Calibration, Judged, Trial


def trial(count, seed):
    """Four candidates for each set, with scores that are twice too sure, and often none is right."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 2, (count, 4))
    correct = (scores / 2 + rng.gumbel(size=scores.shape)).argmax(axis=1)[:, None] == np.arange(4)
    correct[rng.random(count) < 0.3] = False
    return Trial(np.repeat(np.arange(count, dtype=np.int32), 4), scores.ravel(), correct.ravel())


@pytest.mark.parametrize("count", [1, 20, 400])
def test_the_fit_is_scipys(count, monkeypatch):
    trials = [trial(count, seed) for seed in range(2)]
    ours = Calibration.fit(trials).coefficients
    monkeypatch.setattr(calibration, "minimize", lambda loss, start: optimize.minimize(loss, start).x)
    assert ours == pytest.approx(Calibration.fit(trials).coefficients, abs=1e-4)


def test_the_fit_finds_the_true_factor_and_share_of_misses():
    tried = trial(3000, 0)
    fitted = Calibration.fit([tried])
    assert np.exp(fitted.coefficients[0]) == pytest.approx(0.5, abs=0.05)
    confidence = fitted.confidence(Judged(tried.sets, tried.scores, tried.scores))
    assert confidence.sum() / 3000 == pytest.approx(0.73, abs=0.02)  # 0.7, and the finished model's gain


@pytest.mark.parametrize("odds_of_none", [-3.0, 0.0])
def test_ems_gain_does_not_depend_on_how_often_no_candidate_is_right(odds_of_none):
    sets, scores, _ = trial(200, 0)
    before, after = Judged(sets, scores, scores), Judged(sets, 4 * scores, scores)
    tested = Calibration((0.0, odds_of_none, 0.0, 0.0))

    def log_odds(calibrated, judged):
        return special.logit(calibrated.confidence(judged).reshape(-1, 4).max(axis=1).mean())

    gain = log_odds(tested.after_em(2700, before, after), after) - log_odds(tested, before)
    assert gain == pytest.approx(0.3 * 0.9**2, abs=0.005)
