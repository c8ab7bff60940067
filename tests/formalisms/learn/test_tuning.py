import numpy as np

from formalisms.learn.tuning import minimise, runs_for


def test_a_quiet_simulation_takes_fewer_runs_and_a_noisy_one_no_more_than_promised():
    wanted, runs = np.array([0.8, -0.5]), {}
    for noise in (0.002, 0.05):

        def simulate(jobs, noise=noise):
            runs[noise] = runs.get(noise, 0) + len(jobs)
            return [
                0.1 * np.tanh(x - wanted) + np.random.default_rng(seed).normal(0, noise, 2)
                for x, seed in jobs
            ]

        found = minimise(simulate, np.zeros(2), np.full(2, -5.0), np.full(2, 5.0), 1)
        assert 0.1 * np.abs(found - wanted).max() < max(noise / 6, 0.002)
    assert 3 * runs[0.002] < runs[0.05] <= runs_for(2)
