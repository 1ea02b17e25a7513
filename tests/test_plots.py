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
    explain,
    plot,
)
from nnstat.plot._canvas import BLUE, ORANGE

X = np.random.default_rng(0).normal(size=(200, 2))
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


def test_calibration_plots_observed_against_promised(ax, rng):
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


def test_residuals_are_observed_minus_predicted(ax):
    model = MLPRegressor((), alpha=1.0).fit(X, y := X[:, 0] ** 2 + X[:, 1])
    points = plot.residuals(model, X, y, ax=ax).collections[0].get_offsets()
    assert_allclose(points, np.column_stack([model.predict(X), y - model.predict(X)]))
    assert "training rows" in ax.get_title()
    with pytest.raises(ValueError, match="needs a regressor"):
        plot.residuals(Perceptron().fit(X, SIDE), X, SIDE)


def test_importance_and_effect_draw_what_explain_finds(ax):
    table = pl.DataFrame({r"$\bad{$": X[:, 0], "_side": np.where(SIDE, "$a$", "_b")})
    y = pl.Series("$y$", X.sum(axis=1))
    model = MLPRegressor((), alpha=1.0).fit(table, y)
    bars = plot.importance(model, table[:99], y[:99], ax=ax).patches
    found = explain.importance(model, table[:99], y[:99])
    assert_allclose([bar.get_width() for bar in bars], found["importance"])
    for name, side in ((r"$\bad{$", "get_ydata"), ("_side", "get_xdata")):
        ax.figure.canvas.draw()
        ax.clear()
        drawn = plot.effect(model, table, name, ax=ax).lines[0]
        assert_allclose(getattr(drawn, side)(), explain.effect(model, table, name)["effect"])
    assert [label.get_text() for label in ax.get_yticklabels()] == [r"\$a\$", " _b"]
    assert ax.get_xlabel() == r"effect on \$y\$"


@pytest.mark.filterwarnings("error:Glyph")
def test_a_letter_that_the_default_font_lacks_is_taken_from_another(ax):
    table = pl.DataFrame({"ℊ": X[:, 0]})  # matplotlib ships it in STIX, and not in DejaVu Sans
    plot.effect(MLPRegressor((), alpha=1.0).fit(table, X[:, 0]), table, "ℊ", ax=ax)
    ax.figure.canvas.draw()
    assert len(ax.xaxis.label.get_fontfamily()) == 2


@pytest.mark.parametrize("draw", [plot.calibration, plot.density])
def test_one_of_several_targets_is_found_by_its_name(draw, rng):
    y = pl.DataFrame({"low": X[:, 0] + rng.normal(size=200), "high": 50 + rng.normal(size=200)})
    model = MLPRegressor((), alpha=1.0).fit(X, y)

    def lines(given):
        axes = draw(model, X, given, output="high")
        pyplot.close(axes.figure)
        return [line.get_xydata().tolist() for line in axes.lines]

    assert lines(y["high", "low"]) == lines(y["high"]) == lines(y)
