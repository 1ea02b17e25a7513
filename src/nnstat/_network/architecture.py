"""The shape of a network, and where each weight lies in its flat parameter vector."""

from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise

import numpy as np

from nnstat._families import FAMILIES, Family, HeadShape
from nnstat._files.records import UNSAVED, require, require_array, storable
from nnstat._kernels.network.activations import ACTIVATIONS
from nnstat._schedule import cached_property


@storable("embedding")
@dataclass(frozen=True)
class Embedding:
    """`size` learned numbers for each of a column's levels, or at each of its ordered knots."""

    knots: int
    size: int
    ordered: bool
    gain: float = 1.0

    def __post_init__(self) -> None:
        whole = type(self.knots) is int and type(self.size) is int
        require(whole and self.knots >= 2 and self.size >= 1, "embedding")


@storable("architecture")
@dataclass(frozen=True)
class Architecture:
    """The parameters are each layer's (inputs + 1, outputs) matrix, the skip edges, the embeddings.

    A layer's last row is its biases: they are the weights of an input that is always 1. A table of
    inputs has `n_inputs` columns that enter as they are, and then one place for each embedding.
    """

    n_inputs: int
    hidden: tuple[int, ...]
    n_outputs: int
    activation: str
    head: str
    """The name of its family."""
    skip: bool = False
    embeddings: tuple[Embedding, ...] = ()
    floors: tuple[float, ...] = ()
    """A mixture head's least scale for each target; all equal if it is isotropic."""
    mean_pull: float = 0.0
    """The weight of the squared error of the mean in a mixture head's loss."""
    head_parameters: tuple[float, ...] = ()
    """`Family.parameters`."""
    offset: int | None = None
    """The input that is added to every output, and that no layer sees: the log of an exposure."""
    gains: tuple[float, ...] = field(default=(), metadata=UNSAVED)
    """Factors on the direct inputs during training, which set how freely their weights learn."""

    def __post_init__(self) -> None:
        require(all(isinstance(each, Embedding) for each in self.embeddings), "embeddings")
        require(all(type(width) is int and width > 0 for width in self.widths), "layer sizes")
        require(self.n_inputs >= 0, "layer sizes")
        require(self.activation in ACTIVATIONS and self.head in FAMILIES, "activation or head")
        are_positive = all(0 < value < np.inf for value in self.head_parameters)
        count = len(FAMILIES[self.head].parameters)
        require(are_positive and len(self.head_parameters) == count, "last layer")
        require(self.offset is None or 0 <= self.offset < self.n_inputs, "exposure")
        require(self.family.allows(self.head_shape), "last layer")

    @classmethod
    def outline(
        cls, n_inputs: int, family: Family, shape: HeadShape, offset: int | None = None
    ) -> "Architecture":
        """A network with no hidden layer, and this head."""
        return cls(
            n_inputs,
            (),
            shape.n_outputs,
            "identity",
            family.name,
            offset=offset,
            floors=shape.floors,
            head_parameters=family.parameters,
        )

    @property
    def family(self) -> Family:
        return FAMILIES[self.head].at(self.head_parameters)

    @cached_property
    def head_shape(self) -> HeadShape:
        return HeadShape(self.n_outputs, self.floors)

    def mean(self, outputs: np.ndarray) -> np.ndarray:
        """The predictions f for the last layer's values a."""
        return self.family.mean(outputs, self.head_shape)

    @cached_property
    def widths(self) -> tuple[int, ...]:
        embedded = sum(embedding.size for embedding in self.embeddings)
        return (self.n_inputs + embedded, *self.hidden, self.n_outputs)

    @cached_property
    def _bounds(self) -> list[int]:
        sizes = [(n_in + 1) * n_out for n_in, n_out in pairwise(self.widths)]
        sizes.append(self.n_inputs * self.n_outputs if self.skip else 0)
        sizes.append(sum(embedding.knots * embedding.size for embedding in self.embeddings))
        return list(accumulate(sizes, initial=0))

    @property
    def size(self) -> int:
        return self._bounds[-1]

    def layers(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of each layer's matrix in a vector laid out like the parameters."""
        spans = zip(pairwise(self._bounds), self.widths[1:], strict=False)
        return [flat[start:stop].reshape(-1, n_out) for (start, stop), n_out in spans]

    def skip_edges(self, flat: np.ndarray) -> np.ndarray:
        """A view of the (inputs, outputs) matrix, which has no rows without `skip`."""
        return flat[self._bounds[-3] : self._bounds[-2]].reshape(-1, self.n_outputs)

    def embedded(self, flat: np.ndarray) -> np.ndarray:
        """A view of all the embeddings' parameters."""
        return flat[self._bounds[-2] : self._bounds[-1]]

    def tables(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of each embedding's (knots, size) matrix."""
        cuts = np.cumsum([each.knots * each.size for each in self.embeddings], dtype=int)
        pieces = zip(np.split(self.embedded(flat), cuts), self.embeddings, strict=False)
        return [piece.reshape(each.knots, each.size) for piece, each in pieces]


@storable("network")
@dataclass(frozen=True, eq=False)
class Network:
    architecture: Architecture
    parameters: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.parameters, (self.architecture.size,), "fd", "network weights")

    @property
    def layers(self) -> list[np.ndarray]:
        return self.architecture.layers(self.parameters)

    def of_family(self, family: Family) -> "Network":
        """With the same weights, under other parameters of its family."""
        shape = replace(self.architecture, head_parameters=family.parameters)
        return Network(shape, self.parameters)
