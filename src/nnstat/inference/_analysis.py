"""Which method serves a model, and the fits that its confidence bands, effects and tests share."""

from typing import NamedTuple

import numpy as np

from nnstat._families import GAUSSIAN, ExponentialFamily
from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._schedule import cached_property
from nnstat.inference._correction import Corrected, granted
from nnstat.inference._dependence import Collinearity, Probe, determined_by, lacking, probe, sources
from nnstat.inference._effects import FEW_VALUES, Contrasts, Estimates, contrasts_of
from nnstat.inference._laplace import (
    MOST_DETERMINED,
    Linearised,
    can_linearise,
    is_linear_by_choice,
)
from nnstat.inference._members import Members, of_ensemble, of_refits, own_means
from nnstat.inference._regression import TermRegression, Working
from nnstat.inference._relevance import Tests
from nnstat.inference._study import MANY_LEVELS, Origin, Study
from nnstat.inference._surface import Surface
from nnstat.inference._terms import LINE, Terms

_MOSTLY = 0.85
GROUPING = "names the groups, so it has no clustered error"


class Subgroups(NamedTuple):
    by: int | None
    """The variable that divides the rows."""
    places: np.ndarray


class Analysis:
    def __init__(self, model: Model, study: Study, origin: Origin) -> None:
        self._model, self._study, self._origin = model, study, origin
        self._linear = is_linear_by_choice(model)
        self.everyone = Subgroups(None, np.zeros(len(study.y), int))
        self._surfaces: dict[tuple[ExponentialFamily, int | None], Surface] = {}
        self._effects: dict[tuple[object, ...], Estimates] = {}
        self._tests: dict[int, tuple[float | None, float | None, str]] = {}

    def surface(self, on_link: bool, by: int | None = None) -> Surface:
        is_corrected, family = self._study.robust and not self._linear, self._family(on_link)
        if (key := (family, by if is_corrected else None)) not in self._surfaces:
            self._surfaces[key] = self._corrected(*key) if is_corrected else self._uncorrected()
        return self._surfaces[key]

    def effects(self, contrasts: Contrasts, on_link: bool, subgroups: Subgroups) -> Estimates:
        on_link &= not self._study.family.is_least_squares
        if (
            key := (contrasts.variable, *contrasts.names, on_link, subgroups.by)
        ) not in self._effects:
            surface, places = self.surface(on_link, subgroups.by), subgroups.places
            self._effects[key] = contrasts.estimates(
                surface, self._study, places, on_link, self._linear
            )
        return self._effects[key]

    def obstacles(self, j: int, contrasts: Contrasts) -> list[str]:
        """For each contrast, why the rows cannot tell it apart from other variables, or ""."""
        if note := self._determined(j, linearly=self._linear):
            return [note] * len(contrasts.names)
        if not self._linear and contrasts.levels is None:
            for k, found in enumerate(self._sources):
                if j in found and self._is_continuous(k) and self._is_continuous(j):
                    name = self._study.variables[k].name
                    return [f"cannot vary alone, as {name!r} is determined by it"]
        return self._collinearity.blocks(j, contrasts.settings(self._study))

    def scarce(self, contrasts: Contrasts, on_link: bool) -> np.ndarray:
        """For each contrast, whether it has too few events for an interval under a link."""
        if self._family(on_link).is_least_squares:
            return np.zeros(len(contrasts.names), bool)
        return contrasts.rest_on_few_events(self._study)

    def lacking(self, j: int, contrasts: Contrasts, subgroups: Subgroups) -> np.ndarray:
        """(contrasts, subgroups): the share of the rows that have no match at one of two levels."""
        study, places = self._study, subgroups.places
        shares = np.zeros((len(contrasts.names) + 1, places.max() + 1))
        if contrasts.levels is not None and (found := self._probes[j]):
            lines = self._terms.bases[j].features(LINE, contrasts.settings(study))
            values = np.nan_to_num(contrasts.values(study), nan=np.inf)
            pairs = zip(
                np.nan_to_num(contrasts.levels, nan=np.inf),
                found.propensities(lines).T,
                strict=True,
            )
            for at, (level, scores) in enumerate(pairs):
                for k in range(shares.shape[1]):
                    is_absent = subgroups.by != j and not (values[places == k] == level).any()
                    shares[at, k] = is_absent or lacking(
                        scores, values == level, study.shares * (places == k)
                    )
        return np.maximum(shares[1:], shares[0])

    def test(self, j: int) -> tuple[float | None, float | None, str]:
        if j not in self._tests:
            note = GROUPING if j in self._study.grouping else self._determined(j, linearly=False)
            self._tests[j] = (None, None, note) if note else self._test(j)
        return self._tests[j]

    def method(self) -> str:
        study, surface = self._study, self.surface(on_link=False)
        sandwich = "a sandwich covariance, corrected for leverage"
        sandwich += " and clustered by group" * (study.groups is not None)
        if not study.robust:
            how = "the Laplace covariance of the weights, with equal noise"
            if isinstance(surface, Members):
                how = "the jackknife over networks that each left out a fold"
            return f"The model is taken as true, and is not corrected. Errors are from {how}."
        if self._linear:
            how = "The model is taken as linear, and is corrected for its decay"
        elif self._members is None:
            how = (
                "No group can be held out from its own level, so the estimates are those of a "
                "regression on the columns, their curves and their pairs"
            )
        else:
            how = (
                "The model's effects are corrected by its held-out residuals, weighted to balance "
                "the other columns, their curves and their pairs"
            )
        return f"{how}. Errors are from {sandwich}."

    def _family(self, on_link: bool) -> ExponentialFamily:
        """Effects on probabilities are corrected as probabilities, with equal weights for all."""
        study, is_corrected = self._study, self._study.robust and not self._linear
        return (
            GAUSSIAN if is_corrected and study.family.classifies and not on_link else study.family
        )

    def _test(self, j: int) -> tuple[float, float, str]:
        contrasts, found, p_values = self._usual_contrasts[j], self._probes[j], np.empty(0)
        has_effects = contrasts.names and not contrasts.variable.column.basis
        if has_effects and any(is_clear := [not note for note in self.obstacles(j, contrasts)]):
            estimates, _, errors = self.effects(contrasts, False, self.everyone)
            is_sound = is_clear & ~self.scarce(contrasts, on_link=False)
            p_values = errors.p_values(estimates)[is_sound, 0]
        statistic, p_value = self._tester.of(j, found, p_values)
        if found and p_value > 0.05 and found.explained > _MOSTLY:
            share = min(found.explained, 0.99)
            return statistic, p_value, f"little power: the others explain {share:.0%} of it"
        return statistic, p_value, ""

    def _corrected(self, family: ExponentialFamily, by: int | None) -> Surface:
        study, terms = self._study, self._terms
        if by is None and family is study.family:
            regression, pilot = self._regression, self._pilot
        else:
            terms = terms if by is None else terms.within_subgroups(by)
            regression = TermRegression(
                terms, family, study.ys if family is GAUSSIAN else study.y[:, None]
            )
            pilot = regression.pilot()
        grants = granted(terms, [each.fit.precisions for each in self._probes if each])
        return Corrected.of(
            regression, pilot, own_means(self._model, study.position), self._members, grants
        )

    def _uncorrected(self) -> Surface:
        model, study = self._model, self._study
        if self._linear:
            is_free = not any(model.predictor_as(NetworkPredictor).penalties.alphas)
            is_alone = model.targets.count == 1 and not study.robust
            if study.ys.shape[1] > 1 or (is_alone and not is_free):
                return Linearised(model, study, exactly=True)
            if study.robust or is_free:
                own = own_means(model, study.position) if study.robust else None
                return Corrected.of_linear(self._regression, own, is_free)
        if can_linearise(model, len(study.y)):
            surface = Linearised(model, study)
            if surface.covariance.n_determined <= MOST_DETERMINED * study.size:
                return surface
        assert self._members is not None
        return self._members

    def _determined(self, j: int, linearly: bool) -> str:
        note = self._collinearity.determine(j)
        if note or linearly or not self._sources[j]:
            return note
        return determined_by(self._terms, self._sources[j])

    def _is_continuous(self, j: int) -> bool:
        return not self._study.n_levels[j] and len(self._terms.bases[j].distinct) > FEW_VALUES

    @cached_property
    def _members(self) -> Members | None:
        """None if a row that is held out with its group has a level that the model never saw."""
        if any(self._study.n_levels[j] for j in self._study.grouping):
            return None
        of_model = (
            of_ensemble if isinstance(self._model.predictor, EnsemblePredictor) else of_refits
        )
        return of_model(self._model, self._study, self._origin)

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self._study)

    @cached_property
    def _regression(self) -> TermRegression:
        return TermRegression(self._terms, self._study.family, self._study.y[:, None])

    @cached_property
    def _pilot(self) -> tuple[Working, np.ndarray]:
        return self._regression.pilot()

    @cached_property
    def _tester(self) -> Tests:
        return Tests(self._regression, self._pilot[0])

    @cached_property
    def _usual_contrasts(self) -> list[Contrasts]:
        return contrasts_of(self._study, None)

    @cached_property
    def _collinearity(self) -> Collinearity:
        return Collinearity(self._terms)

    @cached_property
    def _probes(self) -> list[Probe | None]:
        found, counts = [], self._study.n_levels
        for j, count in enumerate(counts):
            found.append(probe(self._terms, j) if count <= MANY_LEVELS else None)
            listener().progress("Relating the columns", (j + 1) / len(counts))
        return found

    @cached_property
    def _sources(self) -> list[list[int]]:
        return [sources(found) if found else [] for found in self._probes]
