"""A dict, or a list of dicts, is predicted as the frame of those rows is."""

import numpy as np
import polars as pl
import pytest
from store.specimens import every_machine
from store.test_onnx import AMOUNT, CLASSES, FEW, NEW, SMALL, X

import nnstat
from nnstat._ensemble.preparation import learn_preparation
from nnstat._estimators.base import fitted

pytestmark = pytest.mark.filterwarnings("ignore")
PLAIN = X.drop("when")


@pytest.mark.parametrize("table", [X, PLAIN], ids=["dates", "plain"])
@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (nnstat.TabularRegressor(**FEW), AMOUNT, "predict_interval"),
        (nnstat.TabularClassifier(**FEW), CLASSES, "predict_proba"),
        (nnstat.MLPClassifier(**SMALL), CLASSES, "predict_set"),
        (nnstat.SVR(standardize=True), AMOUNT, "predict"),
    ],
)
def test_dicts_get_the_answers_of_a_frame(table, model, y, method):
    with every_machine():
        answer = getattr(model.fit(table, y), method)
    for frame in (table[:12], NEW):
        wanted, rows = answer(frame), frame.to_dicts()
        np.testing.assert_allclose(answer(rows), wanted, rtol=1e-12)
        np.testing.assert_allclose(np.concatenate(list(map(answer, rows))), wanted, rtol=1e-9)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda row: {name: cell for name, cell in row.items() if name != "size"},
        lambda row: row | {"size": "large"},
        lambda row: row | {"size": float("inf")},
    ],
)
def test_a_bad_dict_gets_the_message_of_a_frame(spoil):
    model, row = nnstat.MLPRegressor(**SMALL).fit(PLAIN, AMOUNT), spoil(PLAIN.row(0, named=True))
    messages = []
    for given in (row, [row], pl.DataFrame([row])):
        with pytest.raises(ValueError, match="'size'") as caught:
            model.predict(given)
        messages.append(str(caught.value))
    assert len(set(messages)) == 1


def test_no_key_may_be_lacking_from_a_later_row_and_no_cell_be_a_list():
    model, rows = nnstat.MLPRegressor(**SMALL).fit(PLAIN, AMOUNT), PLAIN[:2].to_dicts()
    with pytest.raises(ValueError, match="missing 'size'"):
        model.predict([rows[0], {name: cell for name, cell in rows[1].items() if name != "size"}])
    assert model.predict(rows[0] | {"shop": " s1", "extra": [1, {}]}).shape == (1,)
    with pytest.raises((ValueError, TypeError), match="holds a list"):
        model.predict(PLAIN[:2].to_dict(as_series=False))


@pytest.mark.parametrize("effort", ["fast", "best"])
def test_one_row_gets_the_bits_that_it_gets_in_a_block(effort):
    model = fitted(nnstat.TabularRegressor(effort=effort, cv=2, random_state=0).fit(X, AMOUNT))
    networks, rows = model.predictor.networks, model.parse(NEW)
    scaled = model.encoding.scaled(rows.numbers, np.dtype(float), quiet=True)
    inputs = networks.preparation.inputs(scaled, rows.codes)
    alone = np.hstack([networks.outputs(row[None], 1) for row in inputs])
    assert (alone == networks.outputs(inputs, 1)).all()


@pytest.mark.parametrize("n_rows", [50, 3000])
def test_the_inputs_are_numpys(n_rows):
    random, shares = np.random.default_rng(0), ((0.2, 0.8), (0.1,) * 10)
    known, numbers = (scale * random.normal(size=(n_rows, 2)).round(2) for scale in (1, 2))
    codes = np.column_stack([random.integers(-1, len(each), n_rows) for each in shares])
    preparation = learn_preparation(known, np.ones(n_rows), shares, 24, 8)
    scaled = (numbers - preparation.median) / preparation.spread
    wanted = [
        scaled / np.sqrt(1 + (scaled / 3) ** 2),
        np.vstack([np.eye(2), shares[0]])[codes[:, 0]],
        *(
            np.interp(x, k, np.arange(len(k)))
            for x, k in zip(numbers.T, preparation.knots, strict=True)
        ),
        codes[:, 1] % 11,
    ]
    assert (preparation.inputs(numbers, codes) == np.column_stack(wanted).astype("f")).all()
