"""Which method serves a model, and the fits that its confidence bands, effects and tests share."""

import numpy as np

from nnstat._model.ensemble import EnsemblePredictor
from nnstat._model.network import NetworkPredictor
from nnstat._model.record import Model
from nnstat._progress import listener
from nnstat._schedule import cached_property, one_blas_thread
from nnstat.inference._blend import SurfaceBlend, reference_of
from nnstat.inference._cost import MOST_ROWS
from nnstat.inference._dependence import Collinearity, Probe, determined_by, probe, sources
from nnstat.inference._effects import Contrasts
from nnstat.inference._laplace import MOST_DETERMINED, can_linearise, is_linear_by_choice, linearise
from nnstat.inference._linearised import Linearised
from nnstat.inference._members import of_ensemble, of_refits
from nnstat.inference._relevance import covariance_test
from nnstat.inference._study import Origin, Study
from nnstat.inference._surface import StandardErrors, Surface
from nnstat.inference._terms import LINE, Terms

_MOSTLY = 0.85


class Analysis:
    def __init__(self, model: Model, study: Study, origin: Origin) -> None:
        self._model, self._origin = model, origin
        self._linear, predictor = is_linear_by_choice(model), model.predictor
        self._stated = isinstance(predictor, NetworkPredictor) and predictor.is_shape_stated
        self.sample = study.sampled(MOST_ROWS, origin.seed)
        self.basis = study if self._linear else self.sample
        """The rows that estimates rest on."""
        self._whole = len(self.sample.y) == len(study.y)
        self._tests: dict[int, tuple[float | None, float | None, str]] = {}

    @cached_property
    def blend(self) -> SurfaceBlend:
        own = self._own()
        if self._linear or not self.basis.robust:
            return SurfaceBlend((own,))
        with one_blas_thread():
            reference = reference_of(self._terms, [each.fit for each in self._probes])
        return SurfaceBlend.of(self.basis, own, reference)

    def effects(self, contrasts: Contrasts, on_link: bool) -> tuple[np.ndarray, StandardErrors]:
        """A network of a stated shape keeps its own effects, and their errors count its bias.

        A model that chose its own shape gets the corrected ones.
        """

        def read(surface: Surface) -> np.ndarray:
            return contrasts.read(surface, self.basis, on_link, straight=self._linear)

        blend = self.blend
        own, blended, spread = blend.estimates(read, closely=True)
        if not self._stated:
            return blended, spread
        error = np.hypot(spread.error, own - blended)
        growth = np.divide(error, spread.error, out=np.ones(len(own)), where=spread.error > 0)
        return own, StandardErrors(error, spread.freedom * np.minimum(growth, 100) ** 4)

    def obstacles(self, j: int, contrasts: Contrasts) -> list[str]:
        """For each contrast, why the rows cannot tell it apart from other variables, or ""."""
        variable, count = contrasts.variable, len(contrasts.names)
        if note := self._determined(j, linearly=self._linear):
            return [note] * count
        if not self._linear and contrasts.levels is None:
            for k, found in enumerate(self._sources):
                if j in found and self._is_continuous(k) and self._is_continuous(j):
                    name = self.sample.variables[k].name
                    return [f"cannot vary alone, as {name!r} is determined by it"]
        settings = contrasts.settings(self.basis)
        rows = variable.replaced(self.sample.parsed.take(np.zeros(len(settings), int)), settings)
        lines = self._terms.bases[j].features(LINE, rows)
        if contrasts.levels is None:
            lines[:, 1:] = 0
        return [self._collinearity.blocks(j, line - lines[0]) for line in lines[1:]]

    def test(self, j: int) -> tuple[float | None, float | None, str]:
        if j not in self._tests:
            if note := self._determined(j, linearly=False):
                self._tests[j] = None, None, note
            else:
                statistic, p_value = covariance_test(self._terms, j, self._probes[j])
                explained = self._probes[j].explained
                weak = p_value > 0.05 and explained > _MOSTLY
                note = f"little power: the others explain {min(explained, 0.99):.0%} of it" * weak
                self._tests[j] = statistic, p_value, note
        return self._tests[j]

    def methods(self) -> list[str]:
        blend, study = self.blend, self.basis
        if not isinstance(blend.surfaces[0], Linearised):
            method = "the jackknife over networks that each left out a fold"
        elif study.robust:
            method = "the delta method, with a sandwich covariance corrected for leverage"
            method += " and clustered by group" * (study.groups is not None)
        else:
            method = "the delta method, with the Laplace covariance of the weights (equal noise)"
        text = f"Method for effects and confidence bands: {method}."
        if len(blend.surfaces) > 1:
            whose = "Effects are the blend's."
            if self._stated:
                whose = "Effects are the network's, and their errors count how far the blend is."
            text += (
                " To allow for bias, the model is blended with a smoother of single columns and "
                f"pairs; by held-out error its own share is {blend.shares[0]:.0%}. {whose}"
            )
        else:
            text += " The model's form is taken as true."
        return [
            text,
            "Method for tests: the weighted generalised covariance measure, which looks for a "
            "slope, a curve or an interaction. Holm's p-values allow for the number of tests.",
        ]

    def _own(self) -> Surface:
        model, study, origin = self._model, self.basis, self._origin
        if isinstance(model.predictor, EnsemblePredictor):
            return of_ensemble(model, study, origin)
        if self._linear or (self._whole and can_linearise(model, len(study.y))):
            with one_blas_thread():
                surface = linearise(model, study, exactly=self._linear)
            if self._linear or surface.n_determined <= MOST_DETERMINED * study.size:
                hidden = model.predictor_as(NetworkPredictor).network.architecture.hidden
                if hidden and study.robust:
                    # From leverage, a nonlinear network's held-out error is far too optimistic.
                    surface.held_out = of_refits(model, study, origin).held_out
                return surface
        return of_refits(model, study, origin)

    def _determined(self, j: int, linearly: bool) -> str:
        note = self._collinearity.determine(j)
        if note or linearly or not self._sources[j]:
            return note
        return determined_by(self._terms, self._sources[j])

    def _is_continuous(self, j: int) -> bool:
        return len(getattr(self._terms.bases[j], "distinct", ())) > 20

    @cached_property
    def _terms(self) -> Terms:
        with one_blas_thread():
            return Terms(self.sample)

    @cached_property
    def _collinearity(self) -> Collinearity:
        return Collinearity(self._terms)

    @cached_property
    def _probes(self) -> list[Probe]:
        found, count = [], len(self.sample.variables)
        with one_blas_thread():
            for j in range(count):
                found.append(probe(self._terms, j))
                listener().progress("Relating the columns", (j + 1) / count)
        return found

    @cached_property
    def _sources(self) -> list[list[int]]:
        return [sources(self._terms, j, found) for j, found in enumerate(self._probes)]
