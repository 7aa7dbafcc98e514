"""What the model concludes: a normal belief about each mark, and a few numbers for each grader."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.models.scores.marks.beliefs import Readings, totals
from preflearn.models.scores.marks.evidence import Evidence, linked_parts
from preflearn.models.scores.marks.graders import Graders
from preflearn.models.scores.marks.propagation import Propagation
from preflearn.models.scores.marks.scale import Scale
from preflearn.results.normal import NORMAL_95

# The class-wide variances are estimates. Each variance grows by this over the noise's degrees of
# freedom, and by a little more for tails that are heavier than normal. Both are set by simulation.
_DOUBT_OF_VARIANCES = 4.0
_HEAVY_TAILS = 1.04


@dataclass(frozen=True)
class Solution:
    """Its fields are part of the saved format.

    Before it is clipped to the scale, a submission's mark is `means` + `own_sds` × a standard
    normal number of its own + `loadings` × a few that the class shares.

    Attributes:
        staff: Each submission's staff mark, which is final, or NaN.
        reliable: For each submission, the expected number of marks from graders who looked.
        judges: A row for each grader.
        parameters: The class-wide numbers by name.
    """

    bottom: float
    top: float
    means: Array
    own_sds: Array
    loadings: Array
    staff: Array
    reliable: Array
    judges: pd.DataFrame
    parameters: dict[str, float]

    @classmethod
    def of(cls, evidence: Evidence, anchors: pd.Series) -> Self:
        """`anchors` has staff marks by the submission's position."""
        scale = evidence.scale
        found = Propagation(evidence)
        found.settle()
        staff = np.full(evidence.n_submissions, np.nan)
        if len(anchors):
            marks = anchors.to_numpy()
            staff[anchors.index] = marks
            found.anchor(anchors.index.to_numpy(), Readings.of(marks, scale, scale.step_of(marks)))

        graders = found.graders
        means = found.merits.mean
        variances = found.variances * (_HEAVY_TAILS + _DOUBT_OF_VARIANCES / graders.degrees)
        variances += _of_closed_circles(evidence, found.prior.variance, graders.bias)
        careful = graders.careful.sum(axis=0)
        parameters = {
            "class_mean": found.prior.mean,
            "class_sd": found.prior.variance**0.5,
            "bias_sd": graders.bias**0.5,
            "noise_sd": (graders.noise + graders.readings.rounding_variance) ** 0.5,
            "lazy_share": float(1 - careful[np.unique(evidence.links[0])].mean()),
        }
        of_one_mark = graders.noise + graders.bias + graders.readings.rounding_variance
        if (line := found.line) is None:
            # These graders may happen to be kinder, all in all, than graders in general.
            counts = np.bincount(evidence.marks.graders)
            of_class = graders.bias * float((counts / counts.sum()) @ (counts / counts.sum()))
            loadings = np.full((1, len(means)), of_class**0.5)
        else:
            loadings = line.loadings(means)
            variances = variances * (line.slope**2 + line.covariance[1, 1]) + line.scatter
            of_one_mark = of_one_mark * line.slope**2 + line.scatter
            means = line.at(means)
            parameters["staff_shift"] = line.level - line.centre
            parameters["staff_slope"] = line.slope
            parameters["staff_scatter"] = line.scatter**0.5
        # Full marks say "at least the top", however far beyond. A normal belief of that width would
        # reach far below it too, so it is drawn in toward the end.
        clipped = np.clip(means, *scale)
        narrowing = np.where(means == clipped, 1, np.sqrt(np.minimum(of_one_mark / variances, 1)))
        return cls(
            bottom=scale.bottom,
            top=scale.top,
            means=clipped + narrowing * (means - clipped),
            own_sds=narrowing * np.sqrt(variances),
            loadings=narrowing * loadings,
            staff=staff,
            reliable=totals(careful[evidence.links[0]], evidence.links[1], len(means)),
            judges=_judges(graders, evidence, found.prior.variance),
            parameters=parameters,
        )

    @property
    def scale(self) -> Scale:
        return Scale(self.bottom, self.top)

    @property
    def is_anchored(self) -> Array:
        return np.asarray(~np.isnan(self.staff))

    @property
    def sds(self) -> Array:
        return np.asarray(np.sqrt(self.own_sds**2 + (self.loadings**2).sum(axis=0)))

    def marks(self) -> dict[str, Array]:
        """Each submission's expected `mark`, and the ends of its 95% interval."""
        sds = self.sds
        over_top = _mean_excess(self.means - self.top, sds)
        under_bottom = _mean_excess(self.bottom - self.means, sds)
        mark = np.clip(self.means - over_top + under_bottom, *self.scale)
        columns = {
            "mark": mark,
            "mark_low": np.clip(self.means - NORMAL_95 * sds, self.bottom, mark),
            "mark_high": np.clip(self.means + NORMAL_95 * sds, mark, self.top),
        }
        return {name: np.where(self.is_anchored, self.staff, of) for name, of in columns.items()}

    def chances_of_reaching(self, mark: float, rounding: float) -> Array:
        """The chance of each submission's deserving this mark, or up to `rounding` less."""
        from scipy.special import ndtr

        if mark <= self.bottom or mark > self.top:
            return np.full(len(self.means), float(mark <= self.bottom))
        chances = ndtr((self.means - mark + rounding) / self.sds)
        return np.where(self.is_anchored, self.staff >= mark, chances)


def _of_closed_circles(evidence: Evidence, class_variance: float, bias_variance: float) -> Array:
    """The variance that messages miss where a few people mark only each other, as in a team.

    The whole circle may be better and its graders harsher. Messages see that where the links form
    a tree, and less of it the more loops there are.
    """
    graders, submissions = evidence.links
    parts = linked_parts(graders, submissions, evidence.n_submissions)
    sizes = np.bincount(parts)
    _, first_links = np.unique(graders, return_index=True)
    n_graders = np.bincount(parts[submissions[first_links]], minlength=len(sizes))
    n_links = np.bincount(parts[submissions], minlength=len(sizes))
    loops = (n_links - sizes - n_graders + 1) / np.maximum(n_links, 1)
    # What the whole class shares is counted elsewhere.
    apart = 1 - n_graders / n_graders.sum()
    return np.asarray((loops * apart / (sizes / class_variance + n_graders / bias_variance))[parts])


def _mean_excess(means: Array, sds: Array) -> Array:
    """The mean of a normal number's positive part."""
    from scipy.special import ndtr

    z = means / sds
    return np.asarray(means * ndtr(z) + sds * np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi))


def _judges(graders: Graders, evidence: Evidence, class_variance: float) -> pd.DataFrame:
    """Bias and noise are hers if she looked at the work."""
    kinds = graders.kinds
    careful = graders.careful.sum(axis=0)
    biases = graders.biases
    bias = (kinds * biases.mean).sum(axis=0)
    bias_sd = np.sqrt((kinds * (biases.variance + (biases.mean - bias) ** 2)).sum(axis=0))
    signal = class_variance / (class_variance + graders.noises)
    columns = {
        "marks": np.bincount(evidence.marks.graders, minlength=evidence.n_graders),
        "reliability": (graders.careful * signal).sum(axis=0),
        "bias": bias,
        "bias_low": bias - NORMAL_95 * bias_sd,
        "bias_high": bias + NORMAL_95 * bias_sd,
        "noise": (kinds * np.sqrt(graders.noises)).sum(axis=0),
        "lazy": np.clip(1 - careful, 0, 1),
    }
    return pd.DataFrame(columns)
