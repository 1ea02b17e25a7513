"""`infer`, and the object that it returns."""

from operator import methodcaller
from typing import Any

import numpy as np
from scipy.special import stdtr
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
from nnstat._table.frames import as_frame
from nnstat._table.variables import dense, find_variables, variables_of
from nnstat.inference import _caveats as caveats
from nnstat.inference._analysis import Analysis
from nnstat.inference._criteria import Criteria, criteria_of
from nnstat.inference._effects import Contrasts, contrasts_of
from nnstat.inference._relevance import holm
from nnstat.inference._study import Origin, Study, model_for_inference, study_of
from nnstat.inference._summary import Columns, summary_of
from nnstat.inference._surface import StandardErrors, chunks

_EFFECTS = ("variable", "contrast", "estimate", "std_error", "lower", "upper", "p_value", "note")


def infer(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    output: Any = None,
    cov_type: str = "robust",
    random_state: Any = None,
) -> "Inference":
    """Confidence bands, average effects and tests for a fitted ``MLP`` or ``Tabular`` model.

    Parameters
    ----------
    model : MLPRegressor, MLPClassifier, TabularRegressor or TabularClassifier
    X, y, sample_weight
        The training rows, in any order. Other rows are refused.
    groups : array, optional
        Clusters of dependent rows. Required if the model was fitted with them.
    output : optional
        The class or the target. By default the second of two classes, or the only target.
    cov_type : {"robust", "model"}, default="robust"
        "robust" allows for unequal noise, for groups and for the network's bias. "model" takes the
        network's form as true and the noise as equal.
    random_state : int, optional
        For refits and for sampling a large table. None gives the same result each time.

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
    chosen, data = choose_output(record.targets, output), Dataset.of(X, y, sample_weight, groups)
    study, in_order = study_of(record, data, chosen, cov_type == "robust")
    seed = 0 if random_state is None else int(check_random_state(random_state).randint(2**31))
    if caveat := caveats.beyond_validation(record, study):
        warn(caveat, kind="not_validated")
    return Inference(record, study, chosen, Origin(as_fitted(model), data, in_order, seed))


class Inference:
    """What `infer` returns. Each part is computed when it is first asked for.

    Attributes
    ----------
    effective_parameters, log_evidence, aic, bic : float or None
        Of a single network, in the target's units. None for an ensemble or a very large network,
        and the evidence also without a decay.
    """

    def __init__(self, model: Model, study: Study, output: Output, origin: Origin) -> None:
        self._model, self._study, self._output = model, study, output
        self._analysis = Analysis(model, study, origin)
        self._like_pandas = origin.data.table.is_pandas

    @showing_progress()
    def mean_interval(self, X: Any, level: float = 0.95) -> np.ndarray:
        """Bounds for the mean, or the probability, in each row: shape (rows, 2).

        They hold the model's prediction, but are not centred on it where it seems biased. For a new
        observation, use the model's ``predict_interval``.
        """
        check_level(level)
        rows, bounds = dense(self._model.parse(X)), []
        self._model.encoding.scaled(rows.numbers, np.dtype(float), quiet=False)  # warns
        for part in chunks(len(rows.codes)):
            read = methodcaller("read", rows.take(part), on_link=True)
            own, centre, spread = self._analysis.blend.estimates(read)
            reach = spread.half_width(level)
            lower, upper = np.minimum(centre - reach, own), np.maximum(centre + reach, own)
            bounds.append(np.column_stack([lower, upper]))
        means = np.sort(self._study.family.link.mean(np.vstack(bounds)))  # A link may decrease.
        return means.clip(*self._model.targets.bounds)

    def average_effects(
        self, level: float = 0.95, scale: str = "response", reference: Any = None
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

        Returns
        -------
        DataFrame
            ``variable, contrast, estimate, std_error, lower, upper, p_value, note``
        """
        return as_frame(self._effects(level, scale, reference), self._like_pandas)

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
    def summary(self) -> str:
        """The fit, the effects, the tests and the method: text, or HTML in a notebook."""
        quantity = "the probability of " * self._study.family.classifies + self._output.phrase
        tables = {
            f"Average effects on {quantity}, with 95% intervals": self._effects(),
            "Does each variable matter, given the others?": self._tests(),
        }
        title = f"{self._model.name}: inference for {self._output.phrase}"
        return summary_of(title, self._facts(), tables, self._notes())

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
        self, level: float = 0.95, scale: str = "response", reference: Any = None
    ) -> Columns:
        check_level(level)
        if scale not in ("response", "link"):
            raise InputError(f"scale must be 'response' or 'link'. Got {scale!r}.")
        every, rows = contrasts_of(self._analysis.basis, reference), []
        for j, contrasts in enumerate(every):
            listener().progress("Estimating effects", j / len(every))
            if not contrasts.variable.column.basis:
                rows += self._rows_for(j, contrasts, level, scale == "link")
        listener().progress("Estimating effects", 1.0)
        return {title: [row[at] for row in rows] for at, title in enumerate(_EFFECTS)}

    def _rows_for(self, j: int, contrasts: Contrasts, level: float, on_link: bool) -> list[tuple]:
        name, notes = contrasts.variable.name, self._analysis.obstacles(j, contrasts)
        if not contrasts.names:
            return [(name, "", *[None] * 5, "constant in these rows")]
        figures = np.empty((len(notes), 5))
        if not all(notes):
            estimates, spread = self._analysis.effects(contrasts, on_link)
            reach, p_values = spread.half_width(level), _p_values(estimates, spread)
            ends = (estimates - reach, estimates + reach)
            figures = np.column_stack([estimates, spread.error, *ends, p_values])
        return [
            (name, contrast, *([None] * 5 if note else numbers.tolist()), note)
            for contrast, numbers, note in zip(contrasts.names, figures, notes, strict=True)
        ]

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
            facts["Covariance type"] = f"robust, {len(study.clusters):,} groups"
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
        notes += [caveats.beyond_validation(model, self._study), *self._analysis.methods()]
        notes += caveats.about_the_rows(model, self._study, len(self._analysis.sample.y))
        if isinstance(model.predictor, NetworkPredictor) and self._criteria is None:
            notes.append(
                "The network is too large for effective parameters, evidence, AIC and BIC."
            )
        if texts := [v.name for v in self._study.variables if v.column.basis]:
            notes.append(f"Free text has a test, but no average effect: {', '.join(texts)}.")
        if idle := [f"{c.name} ({c.reason})" for c in model.encoding.columns if not c.used]:
            notes.append(f"Not used: {'; '.join(idle[:10])}{'; …' * (len(idle) > 10)}.")
        return [note for note in notes if note]


def notes_of(inference: Inference) -> list[str]:
    """The caveats and the methods that `summary` ends with."""
    return inference._notes()  # noqa: SLF001


def _p_values(estimates: np.ndarray, spread: StandardErrors) -> np.ndarray:
    deviates = np.abs(estimates) / np.maximum(spread.error, 1e-150 * np.abs(estimates) + 1e-300)
    return 2 * stdtr(np.minimum(spread.freedom, 1e9), -deviates)
