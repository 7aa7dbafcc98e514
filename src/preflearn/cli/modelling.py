"""The flags that choose a model and steer its fit."""

import ast
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

import preflearn
from preflearn.cli.reading import listed_in
from preflearn.errors import check_choice, listed, suggestion

# Where flags are given without --model, the first model here that has them all is taken.
MODELS = {
    "mallows": "Mallows",
    "bradley-terry": "BradleyTerry",
    "plackett-luce": "PlackettLuce",
    "matrix-factorization": "MatrixFactorization",
    "thurstone": "Thurstone",
    "mallows-bradley-terry": "MallowsBradleyTerry",
    "hierarchical-bradley-terry": "HierarchicalBradleyTerry",
    "dynamic-bradley-terry": "DynamicBradleyTerry",
    "dynamic-mallows": "DynamicMallows",
    "noisy-sort": "NoisySort",
    "borda": "Borda",
    "kemeny": "Kemeny",
}
Distance = Literal["footrule", "spearman", "kendall", "cayley", "hamming", "ulam"]
Scheduler = Annotated[str | None, Parameter(name="--scheduler")]


@Parameter(name="*", group=Group("The model", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """
    Args:
        model: mallows, bradley-terry, plackett-luce, matrix-factorization, thurstone,
            mallows-bradley-terry, hierarchical-bradley-terry, dynamic-bradley-terry,
            dynamic-mallows, noisy-sort, borda or kemeny. By default, one that suits the data.
        distance: How Mallows measures the distance between rankings.
        clusters: How many groups of assessors there are: a number, auto (to compare several
            numbers), or nonparametric (for Plackett-Luce).
        max_clusters: The most that --clusters auto tries (6).
        mistakes: How comparisons may contradict the assessor's own ranking, for Mallows.
        ties: For Bradley-Terry, davidson or half; for Plackett-Luce, davidson or unordered.
        assessor_covariates: Columns, such as age, that shift each item's score. For
            Plackett-Luce, Bradley-Terry or Thurstone.
        factors: The length of a matrix factorization's vectors.
        period: For a dynamic model: day, week, month, quarter, year, or for numbers a length.
        set: Any other option of the model, as in --set alpha_rate=0.1. May be repeated.
    """

    model: str | None = None
    distance: Distance | None = None
    clusters: str | None = None
    max_clusters: int | None = None
    mistakes: Literal["auto", "none", "bernoulli", "logistic"] | None = None
    ties: str | None = None
    assessor_covariates: list[str] | None = None
    factors: int | None = None
    period: str | None = None
    set: list[str] | None = None

    def options(self) -> dict[str, Any]:
        """The options that were given, by their names in Python."""
        options = given(self)
        options.pop("model", None)
        if options.pop("max_clusters", None) is not None and self.clusters != "auto":
            raise ValueError("--max-clusters is for --clusters auto.")
        if self.clusters is not None and self.clusters not in ("auto", "nonparametric"):
            if not self.clusters.isdecimal():
                raise ValueError(f"--clusters must be a number or auto, not {self.clusters!r}.")
            options["clusters"] = int(self.clusters)
        if self.assessor_covariates is not None:
            options["assessor_covariates"] = tuple(listed_in(self.assessor_covariates))
        if self.period is not None:
            options["period"] = _literal(self.period)
        for entry in options.pop("set", ()):
            name, equals, value = entry.partition("=")
            if not equals:
                raise ValueError(f"--set needs NAME=VALUE, as in alpha_rate=0.1, not {entry!r}.")
            options[name.strip().replace("-", "_")] = _literal(value.strip())
        return options

    def choose(self, data: Any, *, individuals: bool = False, usual: str = "") -> tuple[Any, str]:
        """The model and, if it was not named, why it was chosen."""
        options, reason = self.options(), ""
        if self.model is not None or usual:
            kind = model_class(self.model or usual)
        else:
            model, reason = preflearn.choose_model(data, individuals=individuals)
            kind = type(model)
        if self.model is None and not _takes(kind, options):
            others = [getattr(preflearn, name) for name in MODELS.values()]
            if "ties" not in options and not isinstance(data, preflearn.Comparisons):
                # Bradley-Terry would split the rankings into pairs.
                others.insert(1, preflearn.PlackettLuce)
            other = next((other for other in others if _takes(other, options)), None)
            if other is not None:
                kind, reason = other, f"Chose {other.__name__}, which has {listed(options)}."
        known = [field.name for field in fields(kind)]
        for name in options:
            if name not in known:
                has = f"It has {listed(known, 20)}." if known else "It has none."
                raise ValueError(
                    f"{kind.__name__} has no option {name!r}. {has}{suggestion(name, known)}"
                )
        if self.clusters == "auto":
            del options["clusters"]
        return kind(**options), reason


@Parameter(name="*", group=Group("Sampling", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Effort:
    """
    Args:
        min_ess: The effective sample size that every parameter and rank must reach (400).
        max_seconds: When to give up (600, or 40 for each count of --clusters auto). With --out
            the work is saved, and can be resumed.
        threads: By default, one for each core.
        executor: The address of a Dask scheduler, whose workers then do the work.
    """

    min_ess: float | None = None
    max_seconds: float | None = None
    threads: int | None = None
    executor: Scheduler = None

    def taken_by(self, call: Callable[..., Any], what: str) -> dict[str, Any]:
        """The settings for a call. A seed or threads that it has no use for do no harm."""
        settings, known = given(self), inspect.signature(call).parameters
        if any(each.kind is each.VAR_KEYWORD for each in known.values()):
            return settings
        for name in settings.keys() - known.keys() - {"seed", "threads"}:
            raise ValueError(f"{flag(name)} has no meaning for {what}.")
        return {name: value for name, value in settings.items() if name in known}


@Parameter(name="*", group=Group("Sampling", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Sampling(Effort):
    seed: Annotated[int | None, Parameter(help="Gives the same result on every run.")] = None
    chains: Annotated[int | None, Parameter(help="How many chains to run (4).")] = None


def given(flags: Any) -> dict[str, Any]:
    """The fields of a group of flags that are not at their defaults."""
    values = {field.name: (getattr(flags, field.name), field.default) for field in fields(flags)}
    return {name: value for name, (value, default) in values.items() if value != default}


def flag(name: str) -> str:
    return "--scheduler" if name == "executor" else "--" + name.replace("_", "-")


def model_class(name: str) -> Any:
    """A model by its name in the shell or in Python, or by the word `factorization`."""
    names = {python.lower(): shell for shell, python in MODELS.items()}
    names["factorization"] = "matrix-factorization"
    shell = names.get(name.lower().replace("-", "").replace("_", ""), name)
    check_choice("--model", shell, MODELS)
    return getattr(preflearn, MODELS[shell])


def _takes(kind: Any, options: dict[str, Any]) -> bool:
    if options.get("clusters") == "nonparametric" and kind.__name__ != "PlackettLuce":
        return False
    return options.keys() <= {field.name for field in fields(kind)}


def _literal(text: str) -> Any:
    """A value as Python reads it. Words are text, or with commas a tuple of texts."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return tuple(word.strip() for word in text.split(",")) if "," in text else text
