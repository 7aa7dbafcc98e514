"""What the experiments share: repeated fits, figures, and the table of findings."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import preflearn as pf

# The paper's prior on alpha, and the default prior of the package that it used for Plackett-Luce.
MALLOWS = pf.Mallows(alpha_rate=0.1)
LUCE = pf.PlackettLuce(score_prior=1)


class Study:
    """Collects the findings. `scale` multiplies the number of repeats and the largest data set."""

    def __init__(self, potatoes, out, scale=1.0):
        self.folder, self.out, self.scale = Path(potatoes), Path(out), scale
        self.potatoes = pf.read(self.folder / "potato_visual.csv")
        self.truth = pf.read(self.folder / "potato_true_ranking.csv").to_table().iloc[0]
        self.rows, self.fits, self.unconverged = [], 0, Counter()
        self.out.mkdir(parents=True, exist_ok=True)

    def repeats(self, count):
        return range(max(2, round(count * self.scale)))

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
        late = "".join(f"; {count} of `{model}`" for model, count in self.unconverged.items())
        total = f"Of {self.fits:,} posteriors, {self.unconverged.total()} did not converge{late}."
        return "\n".join([*lines, "", total, ""])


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
