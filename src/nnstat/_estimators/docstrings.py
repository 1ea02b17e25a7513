"""The parts of their docstrings that the estimators share."""

from typing import TypeVar

T = TypeVar("T", bound=type)

_LARGE_PARAMETERS = """
    memory_limit : str or int, optional
        The most memory for the process, such as "4GB". A lazy frame or a file that would not fit
        in it, or in the free memory, is streamed.
    checkpoint : path, optional
        A folder in which the fit keeps its progress. Run again, it goes on to the same result."""

_NETWORK_PARAMETERS = """\
hidden_layer_sizes : "auto", int or sequence of int, default="auto"
        The units in each hidden layer; ``()`` is a linear model. "auto" compares networks with no,
        one and two hidden layers: by the evidence on small tables, by held-out loss on large ones.
    activation : str, default="auto"
        "identity", "logistic", "tanh", "relu", "leaky_relu", "gaussian_cdf" or "silu". "auto" is
        tanh on small tables or with `curvature`, and otherwise ReLU.
    solver : {"auto", "lbfgs", "adam", "sgd"}, default="auto"
        "auto" is L-BFGS for small problems, and Adam for large ones or when `dropout`,
        `batch_size`, `learning_rate_init` or ``early_stopping=True`` is given. A linear model
        that Adam leaves short of its optimum is fitted again by L-BFGS.
    alpha : "auto", float or sequence of float, default="auto"
        Weight decay, for all weight layers or for each. The objective is
        ``Σ w·loss + ½ Σ alpha·‖W‖² + ½ curvature·J`` for every solver and batch size.
    batch_size : "auto" or int, default="auto"
        Rows in each step of SGD or Adam. "auto" is from 32 to 256.
    learning_rate : {"auto", "cosine", "constant", "invscaling", "adaptive"}, default="auto"
        "cosine" falls to zero at `max_iter`. "auto" is the same, but first holds the rate if a
        stated `max_iter` allows few steps. The last two are scikit-learn's, for SGD only.
    learning_rate_init : float, default=0.001
    power_t : float, default=0.5
        The exponent of "invscaling".
    max_iter : "auto" or int, default="auto"
        The most epochs, or L-BFGS iterations.
    shuffle : bool, default=True
    random_state : int, RandomState or None, default=None
    tol : float, default=1e-4
        L-BFGS stops when no element of the mean gradient is larger. SGD and Adam stop when the loss
        has not fallen by this much for `n_iter_no_change` epochs.
    verbose : bool, default=False
        Print the loss of each epoch of the chosen start.
    warm_start : bool, default=False
        Let `fit` go on from the present weights and encoding.
    momentum : float, default=0.9
    nesterovs_momentum : bool, default=True
    early_stopping : "auto" or bool, default="auto"
        Keep the weights with the lowest loss on held-out rows. "auto" does so when `X_val` is
        given, or when alpha is "auto" on a large table.
    validation_fraction : float, default=0.1
    beta_1, beta_2, epsilon : float, default=0.9, 0.999, 1e-8
        Adam's constants.
    n_iter_no_change : int, default=10
    max_fun : int, default=15000
        The most evaluations of the objective by L-BFGS.
    curvature : float, default=0.0
        The strength of the penalty J, the mean squared Hessian of the outputs in the numeric
        inputs.
    masks : list of 0/1 arrays, optional
        Shaped like `coefs_`. A 0 removes that edge; None for a layer keeps all of its edges.
    skip : bool, default=False
        Add direct edges from the inputs to the outputs, decayed with the last layer.
    output_bound : float, optional
        The most that each output's weights and bias may add up to, in absolute value.
    dropout : float, default=0.0
        The chance that a hidden unit is left out of a step.
    init : {"auto", "normal", "uniform", "constant"}, default="auto"
        The starting weights. "auto" is Glorot's uniform, with outputs at the best constant.
    init_scale : float, optional
        The standard deviation, half-width or value of the starting weights.
    n_init : int, default=1
        Starts to run, in parallel. The lowest objective wins.
    standardize : bool, default=True
        Scale the inputs and a regression target. `coefs_`, `alpha` and `objective_` are then in
        scaled units, and predictions in yours.
    dtype : {"auto", "float32", "float64"}, default="auto"
        "auto" is float32 for SGD and Adam on standardised or float32 data, and otherwise float64.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    n_jobs : int, optional
        Threads for starts, candidates and prediction. None is all available cores."""

_NETWORK_ATTRIBUTES = """\
coefs_, intercepts_ : list of ndarray
        Each layer's weights (inputs by outputs) and biases. ``encoder_.get_feature_names_out()``
        names the first layer's inputs.
    skip_coef_ : ndarray or None
    objective_ : float
        The objective at the fitted weights, on the rows that were trained on.
    init_objectives_ : ndarray
        The objective that each start reached.
    hidden_layer_sizes_, activation_, solver_, alpha_, batch_size_, max_iter_, early_stopping_
        The values that were used, whether given or chosen, as is `dtype_`.
    candidates_ : DataFrame
        The networks that "auto" compared, with their scores.
    encoder_ : TableEncoder
    columns_ : DataFrame
        ``variable, kind, used, reason`` for each column.
    loss_, best_loss_, loss_curve_, validation_scores_, best_validation_score_, n_iter_, t_
        As in scikit-learn, as are `n_layers_`, `n_outputs_` and `out_activation_`."""

_ENSEMBLE_PARAMETERS = """\
effort : {"balanced", "fast", "best"}, default="balanced"
        "fast" takes about a fifth of the default's time, and "best" up to ten times as much.
    time_limit : float, optional
        Seconds. Training is shortened to end by then, and the result then depends on the machine.
    cv : int, splitter or list of (train, test) rows, default=5
        The folds that stop, calibrate and score the members. Random folds are optimistic about
        time-ordered data: sort it, and pass a ``TimeSeriesSplit``. If some rows are in no training
        set, the folds only guide members that then train on all rows.
    categorical_features : list of str or int, optional
        Names or positions of columns whose numbers are codes.
    text_features : list of str or int, optional
        Names or positions of columns of free text. The words of each, and their parts, are reduced
        to a few dozen numbers. Such a model has no ONNX form.
    kernel_machine : bool, default=True
        Blend the networks with least-squares support vector machines, where those help. They hold
        training rows, and so does the model's file. False keeps the rows out. A model of counts or
        amounts, or with `monotonic_cst`, has none.
    n_jobs : int, optional
        Threads. None is all available cores. The model does not depend on it.
    random_state : int, RandomState or None, default=None
    verbose : bool, default=False
        Say what was trained, on standard error."""

_ENSEMBLE_ATTRIBUTES = """\
members_ : DataFrame
        ``kind, weight`` for the networks together, and for each kernel machine.
    feature_importances_ : ndarray of shape (columns,)
        Each column's share in the rise of the networks' held-out loss when it is shuffled.
    stopped_by_time_ : bool
        Whether `time_limit` shortened the training.
    encoder_ : TableEncoder
    columns_ : DataFrame
        ``variable, kind, used, reason`` for each column."""

_RESPONSE_PARAMETERS = """\
target_bounds : (low, high), optional
        No prediction, quantile or bound lies outside. ``(0, None)`` suits prices.
    loss : {"squared_error", "poisson", "negative_binomial", "gamma", "tweedie"}, \
default="squared_error"
        The last four give the log of the mean: for counts, for counts that vary more than Poisson
        ones, for positive amounts, and for amounts that may be zero.
    tweedie_power : float, default=1.5
        Between 1 and 2. The variance of "tweedie" is in proportion to this power of the mean.
    exposure : str or int, optional
        The name or position of a column of X that multiplies the mean, and is no input. It needs
        one of those four losses. Predictions are for each row's own exposure.
    monotonic_cst : dict or sequence, optional
        From a column to 1 if `predict` must never fall as it rises, or to -1 if it must never
        rise; or one of 1, -1 and 0 for each column. Quantiles and intervals are not bound."""

_MONOTONE_CLASSES = """\
monotonic_cst : dict or sequence, optional
        For two classes. From a column to 1 if the probability of ``classes_[1]`` must never fall as
        it rises, or to -1 if it must never rise; or one of 1, -1 and 0 for each column."""

_PARTS = {
    "{response parameters}": _RESPONSE_PARAMETERS,
    "{monotone classes}": _MONOTONE_CLASSES,
    "{network parameters}": _NETWORK_PARAMETERS + _LARGE_PARAMETERS,
    "{network attributes}": _NETWORK_ATTRIBUTES,
    "{ensemble parameters}": _ENSEMBLE_PARAMETERS + _LARGE_PARAMETERS,
    "{ensemble attributes}": _ENSEMBLE_ATTRIBUTES,
}


def documented(estimator: T) -> T:
    """Fill in the shared parts of a class's docstring."""
    if estimator.__doc__:
        # Python 3.13 strips a docstring's indentation, and earlier versions keep it.
        indented = "\n    Parameters" in estimator.__doc__
        for mark, text in _PARTS.items():
            text = text if indented else text.replace("\n    ", "\n")
            estimator.__doc__ = estimator.__doc__.replace(mark, text)
    return estimator
