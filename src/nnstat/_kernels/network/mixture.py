"""The loss of a Gaussian mixture, −log Σ_j π_j N(y; μ_j, σ_j²), in the form of `losses`.

The output lines are J logits, J·K means, and then the scales: J of them, or J·K if diagonal.
σ = floor + exp(a). `settings` holds the pull on the mean and then each target's floor.
"""

import math

from nnstat._kernels.compiling import inline
from nnstat._kernels.elementary import exp, log
from nnstat._kernels.network.losses import Shape, softmax_into
from nnstat._kernels.simd import Pointer, Vector, full, load, minimum, shifted, store

_LOG_ROOT_TAU = 0.5 * math.log(2 * math.pi)
_WIDEST = 30.0  # of log σ, so that σ² is finite in float32


@inline
def _mixture(
    a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape, n_scales: int
) -> Vector:
    n_outputs, n_targets, stride, settings = shape
    n_parts, shared = n_outputs // (1 + n_targets + n_scales), n_targets // n_scales
    means, scales = n_parts * stride, n_parts * (1 + n_targets) * stride

    # Each component's log density goes where its logit's δ will, and the other δ lack only r_j.
    for j in range(n_parts):
        joint = load(a, j * stride)
        for s in range(n_scales):
            at = scales + (j * n_scales + s) * stride
            growth = exp(minimum(load(a, at), _WIDEST))
            sigma = growth + settings[1 + s]
            inverse, squares = 1 / sigma, full(a, 0)
            for k in range(s * shared, (s + 1) * shared):
                place = means + (j * n_targets + k) * stride
                z = (load(a, place) - load(y, k * stride)) * inverse
                store(delta, place, z * inverse)
                squares += z * z
            store(delta, at, (shared - squares) * growth * inverse)
            joint -= 0.5 * squares + shared * log(sigma)
        store(delta, j * stride, joint)
    log_joint = softmax_into(delta, delta, n_parts, stride)
    priors = shifted(delta, n_outputs * stride)
    loss = softmax_into(priors, a, n_parts, stride) - log_joint + n_targets * _LOG_ROOT_TAU
    for j in range(n_parts):
        share = w * load(delta, j * stride)
        store(delta, j * stride, w * load(priors, j * stride) - share)
        for k in range(n_targets):
            at = means + (j * n_targets + k) * stride
            store(delta, at, share * load(delta, at))
        for s in range(n_scales):
            at = scales + (j * n_scales + s) * stride
            store(delta, at, share * load(delta, at))

    # The likelihood neglects the rows that it finds noisy, so ½·pull·‖y − mean‖² speaks for them.
    for k in range(n_targets if settings[0] > 0 else 0):
        mean = full(a, 0)
        for j in range(n_parts):
            mean += load(priors, j * stride) * load(a, means + (j * n_targets + k) * stride)
        error = mean - load(y, k * stride)
        loss += 0.5 * settings[0] * error * error
        for j in range(n_parts):
            at, pull = means + (j * n_targets + k) * stride, w * settings[0] * error
            pull *= load(priors, j * stride)
            store(delta, at, load(delta, at) + pull)
            store(delta, j * stride, load(delta, j * stride) + pull * (load(a, at) - mean))
    return loss


@inline
def isotropic(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    return _mixture(a, delta, y, w, shape, 1)


@inline
def diagonal(a: Pointer, delta: Pointer, y: Pointer, w: Vector, shape: Shape) -> Vector:
    return _mixture(a, delta, y, w, shape, shape[1])
