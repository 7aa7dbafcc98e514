"""The flags that choose a model."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from cyclopts import Group, Parameter

import preflearn
from preflearn.cli.flags import given, listed_in
from preflearn.errors import check_choice, listed, suggestion

if TYPE_CHECKING:
    from preflearn.data import Data
    from preflearn.models.base import Model
    from preflearn.models.choice import Choice

# Where flags are given without --model, the first model here that has them all is taken.
MODELS = {
    "mallows": "Mallows",
    "bradley-terry": "BradleyTerry",
    "plackett-luce": "PlackettLuce",
    "matrix-factorization": "MatrixFactorization",
    "item-to-item": "ItemToItem",
    "thurstone": "Thurstone",
    "mallows-bradley-terry": "MallowsBradleyTerry",
    "hierarchical-bradley-terry": "HierarchicalBradleyTerry",
    "mixed-logit": "MixedLogit",
    "latent-class-logit": "LatentClassLogit",
    "dynamic-bradley-terry": "DynamicBradleyTerry",
    "dynamic-plackett-luce": "DynamicPlackettLuce",
    "dynamic-mallows": "DynamicMallows",
    "noisy-sort": "NoisySort",
    "majorities": "Majorities",
    "averages": "Averages",
    "marks": "Marks",
    "recommender": "Recommender",
    "borda": "Borda",
    "kemeny": "Kemeny",
}
Chooser: TypeAlias = Callable[["Data"], "Choice"]
Distance = Literal["footrule", "spearman", "kendall", "cayley", "hamming", "ulam"]


@Parameter(name="*", group=Group("The model", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """
    Args:
        model: mallows, bradley-terry, plackett-luce, matrix-factorization, item-to-item,
            recommender, thurstone, mallows-bradley-terry, hierarchical-bradley-terry, mixed-logit,
            latent-class-logit, dynamic-bradley-terry, dynamic-plackett-luce, dynamic-mallows,
            noisy-sort, majorities, averages, marks, borda or kemeny. By default, one that suits
            the data.
        distance: How Mallows measures the distance between rankings.
        clusters: How many groups of assessors there are: a number, auto (to compare several
            numbers), or nonparametric (for Plackett-Luce).
        max_clusters: The most that --clusters auto tries (6).
        mistakes: How comparisons may contradict the assessor's own ranking, for Mallows.
        ties: For Bradley-Terry, davidson or half; for Plackett-Luce, davidson or unordered.
        covariates: What differs between the two sides of a comparison, such as length for
            length_a and length_b; or style, for every count of style.
        assessor_covariates: Columns, such as age, that shift each item's score. For
            Plackett-Luce, Bradley-Terry, Thurstone or the mixed logit.
        factors: The length of a matrix factorization's vectors, or how many factors relate the
            mixed logit's utilities.
        period: For a dynamic model: day, week, month, quarter, year, or for numbers a length.
        set: Any other option of the model, as in --set alpha_rate=0.1. May be repeated.
    """

    model: str | None = None
    distance: Distance | None = None
    clusters: str | None = None
    max_clusters: int | None = None
    mistakes: Literal["auto", "none", "bernoulli", "logistic"] | None = None
    ties: str | None = None
    covariates: list[str] | None = None
    assessor_covariates: list[str] | None = None
    factors: int | None = None
    period: str | None = None
    set: list[str] | None = None

    def options(self) -> dict[str, Any]:
        """The options that were given, by their names in Python."""
        options = given(self)
        for name in ("model", "max_clusters", "set"):
            options.pop(name, None)
        if self.max_clusters is not None and self.clusters != "auto":
            raise ValueError("--max-clusters is for --clusters auto.")
        if self.clusters is not None and self.clusters not in ("auto", "nonparametric"):
            if not self.clusters.isdecimal():
                raise ValueError(f"--clusters must be a number or auto, not {self.clusters!r}.")
            options["clusters"] = int(self.clusters)
        for name in options.keys() & {"covariates", "assessor_covariates"}:
            options[name] = tuple(listed_in(options[name]))
        if self.period is not None:
            options["period"] = _literal(self.period)
        for entry in self.set or ():
            name, equals, value = entry.partition("=")
            if not equals:
                raise ValueError(f"--set needs NAME=VALUE, as in alpha_rate=0.1, not {entry!r}.")
            options[name.strip().replace("-", "_")] = _literal(value.strip())
        return options

    def choose(
        self, data: "Data", default: Chooser | None = None, *, usual: str = "", mle: bool = False
    ) -> tuple["Model", str]:
        """The model and, unless it is the named or the `usual` one, why it was chosen.

        Args:
            default: Chooses where no flag does; `choose_model` if it is left out.
        """
        from preflearn.models.choice import likelihood_model

        options = self.options()
        if self.model is not None:
            return self.build(model_class(self.model)), ""
        if usual:
            kind = model_class(usual)
            reason = ""
        else:
            model, reason = (default or preflearn.choose_model)(data)
            if not options and not mle:
                return model, reason
            kind = type(model)
            if not mle and "clusters" not in options and _takes(kind, options):
                # The default's own options stay, such as its limit on a voter's influence.
                return replace(model, **options), reason
        if mle and not options and not usual:
            kind = likelihood_model(data)
            return self.build(kind), f"Chose {kind.__name__}, which has an estimate."
        if not _takes(kind, options) and (other := _first_that_takes(options, data)):
            return self.build(other), f"Chose {other.__name__}, which has {listed(options)}."
        return self.build(kind), reason

    def build(self, kind: type["Model"]) -> "Model":
        """A model of this class, with the options."""
        options = self.options()
        known = option_names(kind)
        for name in options:
            if name not in known:
                has = f"It has {listed(known, 20)}." if known else "It has none."
                raise ValueError(
                    f"{kind.__name__} has no option {name!r}. {has}{suggestion(name, known)}"
                )
        if self.clusters == "auto":
            del options["clusters"]
        return kind(**options)


def model_class(name: str) -> type["Model"]:
    """A model by its name in the shell or in Python, or by `factorization` or `ease`."""
    names = {python.lower(): shell for shell, python in MODELS.items()}
    names |= {"factorization": "matrix-factorization", "ease": "item-to-item"}
    shell = names.get(name.lower().replace("-", "").replace("_", ""), name)
    check_choice("--model", shell, MODELS)
    kind: type[Model] = getattr(preflearn, MODELS[shell])
    return kind


def option_names(model: "Model | type[Model]") -> list[str]:
    return [field.name for field in fields(model)]


def _first_that_takes(options: dict[str, Any], data: "Data") -> type["Model"] | None:
    from preflearn.data import Dataset
    from preflearn.data.studies import is_study
    from preflearn.models.choice import likelihood_model

    if is_study(Dataset(data)):
        for kind in (preflearn.LatentClassLogit, preflearn.MixedLogit):
            if _takes(kind, options):
                return kind
    names = list(MODELS)
    suits_pairs = "ties" in options and ("clusters" not in options or options["ties"] == "half")
    if not suits_pairs and not isinstance(data, preflearn.Comparisons):
        # Bradley-Terry would split the rankings into pairs.
        names.insert(names.index("bradley-terry"), "plackett-luce")
    kinds = [likelihood_model(data), *map(model_class, names)]
    return next((kind for kind in kinds if _takes(kind, options)), None)


def _takes(kind: type["Model"], options: dict[str, Any]) -> bool:
    if options.get("clusters") == "nonparametric" and kind is not preflearn.PlackettLuce:
        return False
    if options.get("ties") == "unordered" and kind is preflearn.BradleyTerry:
        return False
    return options.keys() <= set(option_names(kind))


def _literal(text: str) -> object:
    """A value as Python reads it. Words are text, or with commas a tuple of texts."""
    try:
        return ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return tuple(word.strip() for word in text.split(",")) if "," in text else text
