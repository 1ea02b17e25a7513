"""`infer`, and the object that it returns."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils import check_random_state

from nnstat._ensemble.conformal import check_level
from nnstat._errors import InputError, warn
from nnstat._estimators.base import as_fitted
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.outputs import Output, choose_output
from nnstat._model.record import Model
from nnstat._progress import listener, showing_progress
from nnstat._schedule import cached_property, one_blas_thread
from nnstat._streaming.dataset import Dataset
from nnstat._table.frames import as_frame, as_table
from nnstat._table.targets import beside, checked_weight_type
from nnstat._table.variables import dense, find_variables, variables_of
from nnstat.inference import _caveats as caveats
from nnstat.inference._analysis import GROUPING, Analysis, Subgroups
from nnstat.inference._criteria import Criteria, criteria_of
from nnstat.inference._effects import Contrasts, contrasts_of, subgroups_of
from nnstat.inference._relevance import holm
from nnstat.inference._study import (
    Origin,
    Study,
    as_weighted_in_training,
    model_for_inference,
    study_of,
)
from nnstat.inference._summary import Columns, shortened, summary_of
from nnstat.inference._surface import Points, chunks

_FIGURES = ("estimate", "std_error", "lower", "upper", "p_value")
_EFFECTS = ("variable", "contrast", *_FIGURES, "note", "model_estimate", "by")


def infer(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    output: Any = None,
    cov_type: str = "robust",
    weight_type: str = "frequency",
    random_state: Any = None,
) -> "Inference":
    """Confidence bands, average effects and tests for a fitted ``MLP`` or ``Tabular`` model.

    Parameters
    ----------
    model : MLPRegressor, MLPClassifier, TabularRegressor or TabularClassifier
    X, y, sample_weight
        The training rows, in any order. Other rows are refused.
    groups : array or column name, optional
        Clusters of dependent rows. Required if the model was fitted with them.
    output : optional
        The class or the target. By default the second of two classes, or the only target.
    cov_type : {"robust", "model"}, default="robust"
        "robust" corrects the model's bias, and allows for unequal noise and for groups. "model"
        takes the model as true and the noise as equal.
    weight_type : {"frequency", "sampling"}, default="frequency"
        Whether a weight counts observations, or is a survey's: one over the chance of being drawn.
    random_state : int, optional
        For refits. None gives the same result each time.

    Returns
    -------
    Inference

    Examples
    --------
    >>> import nnstat
    >>> penguins = nnstat.datasets.load_penguins().drop_nulls()
    >>> model = nnstat.MLPRegressor(random_state=0).fit(penguins, "body_mass_g")
    >>> tests = nnstat.infer(model, penguins, "body_mass_g").variable_tests(["flipper_length_mm"])
    >>> tests["p_value"][0] < 0.001
    True
    """
    if cov_type not in ("robust", "model"):
        raise InputError(f"cov_type must be 'robust' or 'model'. Got {cov_type!r}.")
    record = model_for_inference(model)
    groups = beside(as_table(X), groups, "groups") if isinstance(groups, str) else groups
    chosen, data = choose_output(record.targets, output), Dataset.of(X, y, sample_weight, groups)
    data = replace(data, y=record.targets.in_order(data.y))
    robust, is_sampled = cov_type == "robust", checked_weight_type(weight_type) == "sampling"
    data = as_weighted_in_training(record, data) if is_sampled else data
    study, in_order = study_of(record, data, chosen, robust, is_sampled, groups)
    seed = 0 if random_state is None else int(check_random_state(random_state).randint(2**31))
    if caveat := caveats.beyond_validation(record, study):
        warn(caveat, kind="not_validated")
    if caveats.looks_like_a_survey(study):
        warn(caveats.about_frequencies(study), kind="survey_weights")
    return Inference(record, study, chosen, Origin(as_fitted(model), data, in_order, seed))


class Inference:
    """What `infer` returns. Each part is computed when it is first asked for.

    Attributes
    ----------
    effective_parameters, log_evidence, aic, bic : float or None
        Of a single network, in the target's units. None for an ensemble, a very large network or
        sampling weights, and the evidence also without a decay.
    """

    def __init__(self, model: Model, study: Study, output: Output, origin: Origin) -> None:
        self._model, self._study, self._output = model, study, output
        self._analysis = Analysis(model, study, origin)
        self._like_pandas = origin.data.table.is_pandas

    @showing_progress()
    @one_blas_thread()
    def mean_interval(self, X: Any, level: float = 0.95) -> np.ndarray:
        """Bounds for the mean, or the probability, in each row: shape (rows, 2).

        They hold the model's prediction, but are not centred on it where it seems biased. For a new
        observation, use the model's ``predict_interval``.
        """
        check_level(level)
        rows, bounds = dense(self._model.parse(X)), []
        self._model.encoding.scaled(rows.numbers, np.dtype(float), quiet=False)  # warns
        if caveat := caveats.about_bands(self._study):
            warn(caveat, kind="not_validated")
        surface = self._analysis.surface(on_link=True)
        for part in map(rows.take, chunks(len(rows.codes), 1024)):
            each = scipy.sparse.eye_array(len(part.codes), format="csc")
            readings = surface.read(Points(part), each, on_link=True)
            (centre, own), reach = readings.T[:2], surface.spread(readings).half_width(level)
            lower, upper = np.minimum(centre - reach, own), np.maximum(centre + reach, own)
            bounds.append(np.column_stack([lower, upper]))
        means = np.sort(self._study.family.link.mean(np.vstack(bounds)))  # A link may decrease.
        return means.clip(*self._model.targets.bounds)

    def average_effects(
        self, level: float = 0.95, scale: str = "response", reference: Any = None, *, by: Any = None
    ) -> Any:
        """Each number's mean slope, and each level's mean difference from a reference level.

        Parameters
        ----------
        level : float, default=0.95
        scale : {"response", "link"}, default="response"
            "link" gives a classifier's effects in log-odds, and those on counts and amounts in logs
            of ratios.
        reference : dict, optional
            From a column to its reference level. By default that is the first in sorted order.
        by : column, optional
            One of the model's, with at most 20 values. Each effect is averaged within each value.
            A treatment's own column gives the effect on the treated and on the untreated.

        Returns
        -------
        DataFrame
            ``variable, contrast, estimate, std_error, lower, upper, p_value, note,
            model_estimate``, and ``by`` if it was given. ``model_estimate`` is the effect in the
            model's own predictions, and ``estimate`` is that effect corrected for its bias.
        """
        return as_frame(self._effects(level, scale, reference, by), self._like_pandas)

    def variable_tests(self, variables: Any = None) -> Any:
        """Whether each variable tells anything about the mean, given all the others.

        Returns
        -------
        DataFrame
            ``variable, statistic, p_value, p_adjusted, note``. The statistic is the normal deviate
            with that p-value. Holm's adjustment is for the variables asked for.
        """
        return as_frame(self._tests(variables), self._like_pandas)

    @showing_progress()
    def summary(self, *, scale: str = "response") -> str:
        """The fit, the effects, the tests and the method: text, or HTML in a notebook.

        ``scale`` is as in `average_effects`.
        """
        family, effects = self._study.family, shortened(self._effects(scale=scale))
        words = "the probability of " * family.classifies
        if scale == "link" and not family.is_least_squares:
            words = "the log-odds of " if family.classifies else "the log of the mean of "
        tables = {
            f"Average effects on {words}{self._output.phrase}, with 95% intervals": effects,
            "Does each variable matter, given the others?": self._tests(),
        }
        title = f"{self._model.name}: inference for {self._output.phrase}"
        notes = [caveats.TWO_ESTIMATES] * self._study.robust + self._notes()
        return summary_of(title, self._facts(), tables, notes)

    @property
    def effective_parameters(self) -> float | None:
        return self._criteria.effective_parameters if self._criteria else None

    @property
    def log_evidence(self) -> float | None:
        return self._criteria.log_evidence if self._criteria else None

    @property
    def aic(self) -> float | None:
        return self._criteria.aic if self._criteria else None

    @property
    def bic(self) -> float | None:
        return self._criteria.bic if self._criteria else None

    def __repr__(self) -> str:
        n_rows = len(self._study.y)
        return f"<Inference for {self._output.phrase} on {n_rows:,} rows: see summary()>"

    @cached_property
    def _criteria(self) -> Criteria | None:
        return criteria_of(self._model, self._study)

    @showing_progress()
    @one_blas_thread()
    def _effects(
        self, level: float = 0.95, scale: str = "response", reference: Any = None, by: Any = None
    ) -> Columns:
        check_level(level)
        if scale not in ("response", "link"):
            raise InputError(f"scale must be 'response' or 'link'. Got {scale!r}.")
        every, rows = contrasts_of(self._study, reference), []
        subgroups, labels = self._analysis.everyone, [""]
        if by is not None:
            at, labels, places = subgroups_of(self._study, by)
            subgroups = Subgroups(at, places)
        for j, contrasts in enumerate(every):
            listener().progress("Estimating effects", j / len(every))
            if not contrasts.variable.column.basis:
                rows += self._rows_for(j, contrasts, level, scale == "link", subgroups, labels)
        listener().progress("Estimating effects", 1.0)
        titles = _EFFECTS[:-1] if by is None else _EFFECTS
        return {title: [row[at] for row in rows] for at, title in enumerate(titles)}

    def _rows_for(
        self,
        j: int,
        contrasts: Contrasts,
        level: float,
        on_link: bool,
        subgroups: Subgroups,
        labels: list[str],
    ) -> list[tuple]:
        name, analysis, rows = contrasts.variable.name, self._analysis, []
        if not contrasts.names:
            return [(name, "", *[None] * 5, "constant in these rows", None, None)]
        obstacles = analysis.obstacles(j, contrasts)
        figures = np.full((len(obstacles), len(labels), 6), np.nan)
        if not all(obstacles):
            estimates, own, errors = analysis.effects(contrasts, on_link, subgroups)
            reach, p_values = errors.half_width(level), errors.p_values(estimates)
            ends = estimates - reach, estimates + reach
            figures = np.dstack([estimates, errors.error, *ends, p_values, own])
            figures[[bool(note) for note in obstacles]] = np.nan
        lacking = analysis.lacking(j, contrasts, subgroups)
        is_scarce = analysis.scarce(contrasts, on_link)
        for at, k in np.ndindex(lacking.shape):
            note = obstacles[at] or "no values in these rows" * bool(np.isnan(figures[at, k, 0]))
            if not note and j in self._study.grouping:
                note, figures[at, k, 1:5] = GROUPING, np.nan
            elif not note and is_scarce[at]:
                note = "a level has too few events for a valid interval"
                if self._study.robust:  # Otherwise the textbook's figures are asked for.
                    figures[at, k, 1:5] = np.nan
            elif not note and lacking[at, k]:
                note = f"comparable rows are lacking for {lacking[at, k]:.0%}, so it extrapolates"
            *shown, model = (None if np.isnan(each) else each for each in figures[at, k].tolist())
            rows.append((name, contrasts.names[at], *shown, note, model, labels[k]))
        return rows

    @showing_progress()
    @one_blas_thread()
    def _tests(self, variables: Any = None) -> Columns:
        used = self._study.variables
        every = variables_of(self._model.encoding)
        wanted = used if variables is None else find_variables(every, variables, "variables")
        results = []
        for done, variable in enumerate(wanted):
            listener().progress("Testing variables", done / len(wanted))
            results.append(
                self._analysis.test(used.index(variable))
                if variable in used
                else (None, None, f"not used: {variable.column.reason or 'it is the exposure'}")
            )
        listener().progress("Testing variables", 1.0)
        statistics, p_values, notes = ([result[k] for result in results] for k in range(3))
        adjusted = holm(np.array(p_values, float)).tolist()
        return {
            "variable": [variable.name for variable in wanted],
            "statistic": statistics,
            "p_value": p_values,
            "p_adjusted": [None if np.isnan(p) else p for p in adjusted],
            "note": notes,
        }

    def _facts(self) -> dict[str, str]:
        study, predictor = self._study, self._model.predictor
        facts = {"Dep. variable": self._output.phrase, "No. observations": f"{study.size:,.6g}"}
        facts["Variables"] = str(len(study.variables))
        facts["Covariance type"] = "robust" if study.robust else "model"
        if study.groups is not None:
            facts["Covariance type"] = f"robust, {len(study.unit_counts):,} groups"
        if isinstance(predictor, EnsemblePredictor):
            counts = {"Networks": predictor.networks.members, "Kernel machines": predictor.machines}
            return facts | {title: str(len(some)) for title, some in counts.items() if some}
        hidden = self._model.predictor_as(NetworkPredictor).network.architecture.hidden
        facts["Hidden layers"] = ", ".join(map(str, hidden)) or "none"
        if found := self._criteria:
            evidence = found.log_evidence
            facts |= {
                "Parameters": f"{found.n_parameters:,}",
                "Effective parameters": f"{found.effective_parameters:.1f}",
                "Log-likelihood": f"{found.log_likelihood:.2f}",
                "Log evidence": "needs a decay" if evidence is None else f"{evidence:.2f}",
                "AIC": f"{found.aic:.1f}",
                "BIC": f"{found.bic:.1f}",
            }
        return facts

    def _notes(self) -> list[str]:
        model, notes = self._model, [caveats.ASSOCIATION]
        notes += [caveats.beyond_validation(model, self._study), self._analysis.method()]
        notes += [caveats.TESTS, *caveats.about_the_rows(self._study)]
        if isinstance(model.predictor, NetworkPredictor) and self._criteria is None:
            why = "sampling weights" if self._study.is_sampled else "so large a network"
            notes.append(f"There are no effective parameters, evidence, AIC or BIC for {why}.")
        if texts := [v.name for v in self._study.variables if v.column.basis]:
            notes.append(f"Free text has a test, but no average effect: {', '.join(texts)}.")
        if idle := [f"{c.name} ({c.reason})" for c in model.encoding.columns if not c.used]:
            notes.append(f"Not used: {'; '.join(idle[:10])}{'; …' * (len(idle) > 10)}.")
        return [note for note in notes if note]


def notes_of(inference: Inference) -> list[str]:
    """The caveats and the methods that `summary` ends with."""
    return inference._notes()  # noqa: SLF001
