"""What the experiments share: repeated fits, figures, and the table of findings."""

import copy
import math
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import preflearn as pf

# The paper's prior on alpha, and the default prior of the package that it used for Plackett-Luce.
MALLOWS = pf.Mallows(alpha_rate=0.1)
LUCE = pf.PlackettLuce(score_prior=1)


class Study:
    """Collects an experiment's findings.

    Args:
        scale: Multiplies the number of repeats, and below 1 the largest data set too.
        spread: Runs the repeats: `map`, or that of an executor.
    """

    def __init__(self, potatoes, out, scale=1.0, spread=map):
        self.folder, self.out, self.scale, self.spread = Path(potatoes), Path(out), scale, spread
        self.potatoes = pf.read(self.folder / "potato_visual.csv")
        self.truth = pf.read(self.folder / "potato_true_ranking.csv").to_table().iloc[0]
        self.rows, self.fits, self.unconverged = [], 0, Counter()
        self.out.mkdir(parents=True, exist_ok=True)

    def repeat(self, count, work, *arguments):
        """The results of `work(study, *arguments, seed)` for each seed from 0."""
        seeds, results = range(max(2, round(count * self.scale))), []
        for result, fits, late in self.spread(
            partial(_alone, self._blank(), work, arguments), seeds
        ):
            results.append(result)
            self.fits += fits
            self.unconverged += late
        return results

    def _blank(self):
        """A copy that has counted nothing, and can go to another process."""
        blank = copy.copy(self)
        blank.spread, blank.rows, blank.fits, blank.unconverged = map, [], 0, Counter()
        return blank

    def fit(self, model, data, seed, min_ess=100, max_seconds=30):
        """A fit that runs out of time is counted, and used like any other."""
        self.fits += 1
        try:
            return model.fit(data, seed=seed, min_ess=min_ess, max_seconds=max_seconds, threads=1)
        except pf.NotConverged as error:
            self.unconverged[repr(model)] += 1
            return error.fit

    def save(self, figure, name):
        figure.savefig(self.out / f"{name}.png", dpi=100)

    def note(self, where, what, published, values, runs=None):
        """Set the mean of our repeats beside a published value.

        Args:
            published: "0.45", "0.6 to 0.85", "above 0", "below 2", or "" if there is none.
            runs: How many runs the published value is the mean of, which makes it uncertain too.
        """
        values = np.asarray(values, dtype=float)
        mean, count = values.mean(), len(values)
        spread = stats.t.ppf(0.975, count - 1) * values.std(ddof=1) if count > 1 else 0
        reach, fair = spread / count**0.5, spread * (1 / count + (1 / runs if runs else 0)) ** 0.5
        digits = 3 if reach < 0.02 else 2 if reach < 2 else 0
        ours = f"{mean:.{digits}f} ± {reach:.{digits}f}" if reach else f"{mean:g}"
        verdict = _verdict(published, mean - fair, mean + fair) if published else ""
        self.rows.append((where, what, published, ours, str(count), verdict))

    def table(self):
        header = ("Where", "Quantity", "Published", "Ours", "Repeats", "Verdict")
        lines = [f"| {' | '.join(row)} |" for row in [header, ("---",) * 6, *self.rows]]
        total = f"{self.fits - self.unconverged.total():,} of {self.fits:,} posteriors converged."
        for model, count in self.unconverged.items():
            total += f" `{model}` ran out of time in {count}."
        return "\n".join([*lines, "", total])


def _alone(study, work, arguments, seed):
    study = study._blank()
    return work(study, *arguments, seed), study.fits, study.unconverged


def _verdict(published, low, high):
    match published.split():
        case ["above", number]:
            least, most = float(number), math.inf
        case ["below", number]:
            least, most = -math.inf, float(number)
        case [first, "to", last]:
            least, most = float(first), float(last)
        case _:
            rounding = 0.5 / 10 ** len(published.partition(".")[2])
            least, most = float(published) - rounding, float(published) + rounding
    if high < least or low > most:
        return "**differs**"
    return "unclear" if math.isinf(most - least) and (low < least or high > most) else "agrees"


def panels(rows, columns, width=4.6, height=4.4):
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def heat(fit, name, ax, **options):
    """A heat plot, with `name` before its title."""
    fit.plot.heatmap(ax=ax, **options)
    for side in ("left", "center"):
        if title := ax.get_title(side):
            ax.set_title(f"{name}: {title}", loc=side, fontsize=10)


def truncated_poisson(random, mean, most, count):
    sizes = np.arange(1, most + 1)
    chances = stats.poisson.pmf(sizes, mean)
    return random.choice(sizes, count, p=chances / chances.sum())


def next_hits(recommended, full, known, m):
    """The mean number of recommended items that are among the `m` after an assessor's `known`."""
    beyond = full.to_table().sub(known, axis=0)
    hits = sum(beyond.at[row.assessor, row.item] <= m for row in recommended.itertuples())
    return hits / len(beyond)
