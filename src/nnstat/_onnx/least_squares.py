"""The ensemble's kernel members as graphs."""

import numpy as np

from nnstat._ensemble.coordinates import Coordinates
from nnstat._ensemble.groups import KernelGroup
from nnstat._margin.least_squares import LeastSquaresMachine
from nnstat._onnx.graph import WHOLE, Tensor, join


def answer(group: KernelGroup, inputs: Tensor) -> Tensor:
    """As `KernelGroup.answer`."""
    points = _coordinates(group.coordinates, inputs) * group.metric.scales
    if group.metric.turn is not None:
        points = points @ group.metric.turn
    values = _values(group.machine, points) + group.centre
    if (link := group.link) is None:
        return values
    ratios = (join([1 - values, values]) if len(group.centre) == 1 else values) / link.softness
    # onnxruntime lacks Asinh in float64.
    sizes = (abs(ratios) + (ratios * ratios + 1).apply("Sqrt")).apply("Log")
    return link.slope * ratios.apply("Sign") * sizes + link.intercepts


def _coordinates(coordinates: Coordinates, inputs: Tensor) -> Tensor:
    (first, second), factors, parts = coordinates.sources, coordinates.factors, []
    if len(first):
        terms = inputs.take(first, axis=1) * factors[0] + inputs.take(second, axis=1) * factors[1]
        parts.append(terms + factors[2])
    for at, table in enumerate(coordinates.tables, -len(coordinates.tables)):
        parts.append(inputs.graph.constant(table).take(inputs.take(at, axis=1).cast(WHOLE), axis=0))
    return join(parts)


def _values(machine: LeastSquaresMachine, points: Tensor) -> Tensor:
    """Row by row, since all at once would take rows × coordinates × centres of memory."""
    graph, planes = points.graph, machine.planes
    centres, coef, intercepts = map(
        graph.constant, (machine.centres, machine.coef, machine.intercepts)
    )

    def of_row(point: Tensor) -> Tensor:
        node = graph.constant(np.int64(0))
        for depth in range(len(planes).bit_length()):
            reached = planes[: 2 ** (depth + 1) - 1]
            normal = graph.constant(reached[:, :-1]).take(node, axis=0)
            is_above = point @ normal > graph.constant(reached[:, -1]).take(node, axis=0)
            node = node.apply("Mul", 2).apply("Add", 1).apply("Add", is_above.cast(WHOLE))
        leaf = node.apply("Sub", len(planes))
        apart = centres.take(leaf, axis=0) - point.with_axis(1)
        distances = apart.reduce(f"L{machine.norm}", 0, keep=False)
        return coef.take(leaf, axis=0) @ (-distances).apply("Exp") + intercepts.take(leaf, axis=0)

    return graph.each_row(points, of_row, machine.coef.shape[1])
