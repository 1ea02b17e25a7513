"""Free text as a few numbers: latent semantic analysis of its n-grams, which sees no target."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
import scipy

from nnstat._errors import InputError, about_column, filters_lock, row_number
from nnstat._files.records import require, require_array, storable
from nnstat._schedule import cached_property, one_blas_thread
from nnstat._table.background import evenly_by_weight
from nnstat._table.frames import as_labels
from nnstat._table.grams import N_HASHES, grams_in

MOST_CHARACTERS = 100_000
_COMPONENTS, _MOST_GRAMS = 32, 8192
_MOST_TEXTS, _MOST_LEARNED_CHARACTERS = 20_000, 2_000_000
"""The components of a longer column are learned from a sample."""
_CHUNK_CHARACTERS = 500_000


@storable("text_basis")
@dataclass(frozen=True, eq=False)
class TextBasis:
    """A text's numbers are the sum of its grams' `loadings`, over the norm of their `rarities`.

    Sums of half-precision values are exact, so they depend on no order and on no processor.
    """

    grams: np.ndarray
    """Their hashes."""
    rarities: np.ndarray
    """Each gram's inverse document frequency, and last that of all other grams."""
    loadings: np.ndarray
    """(grams, components)"""

    def __post_init__(self) -> None:
        count = len(self.grams)
        require_array(self.grams, (count,), "i", "text")
        require_array(self.rarities, (count + 1,), "e", "text")
        require_array(self.loadings, (count, max(1, self.loadings.shape[-1])), "e", "text")
        require(((self.grams >= 0) & (self.grams < N_HASHES)).all(), "text")
        require(np.isfinite(self.loadings).all() and (self.rarities >= 1).all(), "text")

    @property
    def size(self) -> int:
        return self.loadings.shape[1]

    @cached_property
    def _wide_loadings(self) -> np.ndarray:
        return self.loadings.astype(float)

    def numbers(self, cells: pl.Series) -> np.ndarray:
        """(components, rows). A cell without words is missing: NaN in the first, and then zeros."""
        texts, which = _distinct(cells)
        parts = []
        for grams in _in_chunks(texts):
            known = grams[:, self.grams]
            norms = _norms(grams, known, self.rarities)
            part = known @ self._wide_loadings / np.maximum(norms, 1)[:, None]
            part[norms == 0, 0] = np.nan
            parts.append(part)
        return np.vstack(parts)[which].T


def learn_text_basis(cells: pl.Series, weights: np.ndarray) -> TextBasis:
    """From the rows of positive weight, in whatever order."""
    from sklearn.utils.extmath import randomized_svd

    texts, which = _distinct(cells)
    mass, n_rows = np.bincount(which, weights), np.bincount(which, weights > 0)
    mass[[not any(map(str.isalnum, text)) for text in texts]] = 0
    if not mass.any():
        what = "has no words, so it cannot be used as text. Leave it out of text_features (--text)."
        raise InputError(about_column(cells.name, what), kind="no_words")
    chosen, shares = _sample(texts, mass)
    grams = scipy.sparse.vstack(list(_in_chunks([texts[at] for at in chosen])), "csr")

    # A gram of one row alone tells nothing about any other.
    frequencies, support = shares @ grams, n_rows[chosen] @ grams
    shared = np.flatnonzero(support >= min(2, support.max()))
    kept = np.sort(shared[np.argsort(-frequencies[shared], kind="stable")[:_MOST_GRAMS]])
    least = 1 / n_rows[chosen].sum()
    rarities = (1 - np.log(np.append(frequencies[kept], 0).clip(least, 1))).astype(np.float16)

    known = grams[:, kept]
    factors = np.sqrt(shares) / np.maximum(_norms(grams, known, rarities), 1)
    matrix = scipy.sparse.csr_array(known * rarities[:-1].astype(float) * factors[:, None])
    with one_blas_thread(), filters_lock():
        count = min(_COMPONENTS, *matrix.shape)
        _, sizes, axes = randomized_svd(matrix, count, n_iter=4, random_state=0)
    loadings = axes[sizes >= 1e-3 * sizes[0]].T * rarities[:-1, None]
    return TextBasis(kept.astype(np.int32), rarities, loadings.astype(np.float16, order="C"))


def _distinct(cells: pl.Series) -> tuple[list[str], np.ndarray]:
    """The different texts in sorted order, and each cell's place among them."""
    every = [cell or "" for cell in as_labels(cells).to_list()]
    texts = sorted(set(every))
    if max(map(len, texts)) > MOST_CHARACTERS:
        rows = [at for at, text in enumerate(every) if len(text) > MOST_CHARACTERS]
        what = (
            f"has {len(every[rows[0]]):,} characters in row "
            + row_number(rows[0] + 1)
            + f", and the limit for text is {MOST_CHARACTERS:,}. Shorten it, or if it has "
            "swallowed other rows, close its quotes."
        )
        raise InputError(about_column(cells.name, what), kind="too_much_text", count=len(rows))
    places = {text: at for at, text in enumerate(texts)}
    return texts, np.array([places[text] for text in every])


def _in_chunks(texts: list[str]) -> Iterator["scipy.sparse.csr_array"]:
    """Their grams, which take many times the memory of the texts."""
    chunks = np.cumsum([len(text) for text in texts]) // _CHUNK_CHARACTERS
    for some in np.split(np.arange(len(texts)), np.flatnonzero(np.diff(chunks)) + 1):
        yield grams_in(texts[some[0] : some[-1] + 1])


def _sample(texts: list[str], mass: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some of the texts that have weight, and the shares by which they stand for all."""
    chosen = np.flatnonzero(mass)
    length = np.mean([len(texts[at]) for at in chosen])
    if len(chosen) > (most := min(_MOST_TEXTS, int(_MOST_LEARNED_CHARACTERS / length))):
        chosen, counts = np.unique(evenly_by_weight(mass, most), return_counts=True)
        return chosen, counts / most
    return chosen, mass[chosen] / mass.sum()


def _norms(
    grams: "scipy.sparse.csr_array", known: "scipy.sparse.csr_array", rarities: np.ndarray
) -> np.ndarray:
    """Unknown grams count too, so a text that is mostly new gets numbers near zero."""
    squares = np.square(rarities, dtype=float)
    n_unknown = np.diff(grams.indptr) - np.diff(known.indptr)
    return np.sqrt(known @ squares[:-1] + n_unknown * squares[-1])
