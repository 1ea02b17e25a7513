import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

from nnstat import (
    SVC,
    MDNRegressor,
    MLPClassifier,
    MLPRegressor,
    Perceptron,
    TabularRegressor,
    plot,
)
from nnstat.plot._canvas import BLUE, ORANGE

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2))
SIDE = X[:, 0] + X[:, 1] > 0


@pytest.fixture
def ax():
    figure, axes = pyplot.subplots()
    yield axes
    figure.canvas.draw()
    pyplot.close(figure)


def test_loss_draws_both_curves(ax):
    model = MLPRegressor(4, early_stopping=True, random_state=0).fit(X, X[:, 0])
    assert plot.loss(model, ax=ax) is ax
    assert ax.lines[0].get_ydata().tolist() == model.loss_curve_
    assert len(ax.lines[1].get_ydata()) == model.n_iter_


def test_network_shows_sign_by_colour_and_size_by_width_and_omits_missing_edges(ax):
    model = MLPRegressor.from_weights(
        [[[3, 0], [0, -1]], [[1], [1]]], [[0, 0], [0]], activation="tanh"
    )
    edges = plot.network(model, ax=ax).collections[0]
    assert [to_hex(colour).upper() for colour in edges.get_colors()] == [ORANGE, BLUE]
    assert edges.get_linewidths()[0] < edges.get_linewidths()[1] / 2


@pytest.mark.parametrize("model", [MLPClassifier(random_state=0), Perceptron()])
def test_boundary_lies_where_the_classes_change_and_keeps_odd_names_as_text(ax, model):
    table = pl.DataFrame(
        {r"$\bad{$": X[:, 0], "b": X[:, 1], "kind": np.where(SIDE, "_up", r"$\down$")}
    )
    plot.boundary(model.fit(table, "kind"), table, "kind", ax=ax)
    assert np.abs(ax.collections[1].get_paths()[0].vertices.sum(axis=1)).max() < 0.3
    assert len(ax.get_legend().get_texts()) == 2


def test_boundary_of_an_svc_has_margins_and_support_vectors(ax):
    model = SVC(kernel="linear").fit(X, SIDE)
    plot.boundary(model, X, SIDE, ax=ax)
    for path, value in zip(ax.collections[1].get_paths(), (-1, 0, 1), strict=True):
        assert_allclose(model.decision_function(path.vertices), value, atol=1e-3)
    assert_allclose(ax.collections[-1].get_offsets(), X[model.support_])


def test_boundary_needs_two_columns_named_if_there_are_more(ax, weighed_penguins):
    model = MLPClassifier((), alpha=1.0).fit(weighed_penguins, "species")
    with pytest.raises(ValueError, match="Pass variables="):
        plot.boundary(model, weighed_penguins, "species", ax=ax)
    plot.boundary(
        model, weighed_penguins, "species", variables=["bill_length_mm", "body_mass_g"], ax=ax
    )
    assert set(np.unique(ax.collections[0].get_array())) >= {0, 1}


def test_density_draws_the_pdf_or_shades_it_along_one_column(ax):
    model = MDNRegressor(n_components=2, random_state=0).fit(X[:, :1], X.sum(axis=1))
    line = plot.density(model, X[:2, :1], ax=ax).lines[1]
    assert_allclose(
        line.get_ydata(), model.predict_distribution(X[1:2, :1]).pdf(line.get_xdata()), atol=1e-3
    )
    mean = plot.density(model, X[:, :1], X.sum(axis=1), ax=ax).lines[-1]
    assert_allclose(mean.get_ydata(), model.predict(mean.get_xdata()[:, None]))


def test_calibration_plots_observed_against_promised(ax):
    new = rng.normal(size=(3000, 2))
    for model, y, y_new in (
        (TabularRegressor(effort="fast", random_state=0), X.sum(axis=1), new.sum(axis=1)),
        (MLPClassifier(random_state=0), SIDE, new.sum(axis=1) > 0),
    ):
        curve = plot.calibration(model.fit(X[:, :1], y), new[:, :1], y_new, ax=ax).lines[-1]
        assert_allclose(curve.get_ydata(), curve.get_xdata(), atol=0.12)
    assert "training rows" in plot.calibration(model, X[:, :1], y, ax=ax).get_title()


@pytest.mark.parametrize(
    "draw",
    [plot.loss, plot.network, lambda m: plot.density(m, X), lambda m: plot.calibration(m, X, SIDE)],
)
def test_a_model_that_lacks_what_a_figure_needs_is_refused(draw):
    with pytest.raises(ValueError, match="Perceptron"):
        draw(Perceptron().fit(X, SIDE))
