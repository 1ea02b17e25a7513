"""The tables of the accuracy suite, their splits, and the peers' default models."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

UNTUNED = ("diamonds", "bank_marketing", "phoneme", "pendigits")
"""Held out from the choice of defaults. The others were used with seeds from 10 up."""

MOST_ROWS = 20_000


class Split(NamedTuple):
    X: pd.DataFrame
    X_test: pd.DataFrame
    y: pd.Series
    y_test: pd.Series
    classifies: bool

    @property
    def text_columns(self) -> list[str]:
        return [name for name in self.X if not pd.api.types.is_numeric_dtype(self.X[name])]

    def error(self, model: Any, prepare: Callable[[pd.DataFrame], Any] = lambda X: X) -> float:
        """Log-loss or RMSE on the test rows."""
        X = prepare(self.X_test)
        if self.classifies:
            chances = np.asarray(model.predict_proba(X), float)
            return log_loss(
                self.y_test, chances / chances.sum(1, keepdims=True), labels=model.classes_
            )
        return root_mean_squared_error(self.y_test, model.predict(X))


def suite(data: Path) -> dict[str, bool]:
    """Each table's name, and whether its target is a class."""
    tasks = json.loads((data / "tabular" / "suite.json").read_text())
    return {name: task == "classification" for name, task in tasks.items()}


def split(table: pd.DataFrame, classifies: bool, seed: int, most_rows: int = MOST_ROWS) -> Split:
    """75/25, stratified for classes. The target is the last column."""
    table = table.dropna(subset=table.columns[-1])
    table = table.sample(min(len(table), most_rows), random_state=seed)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    parts = train_test_split(
        X, y, test_size=0.25, random_state=seed, stratify=y if classifies else None
    )
    return Split(*parts, classifies)


Fitted = tuple[Any, Callable[[pd.DataFrame], Any]]


def catboost(data: Split, threads: int) -> Fitted:
    import catboost

    def prepare(X: pd.DataFrame) -> pd.DataFrame:
        return X.fillna(dict.fromkeys(data.text_columns, "(gap)"))

    kind = catboost.CatBoostClassifier if data.classifies else catboost.CatBoostRegressor
    model = kind(thread_count=threads, verbose=False, allow_writing_files=False)
    return model.fit(prepare(data.X), data.y, cat_features=data.text_columns), prepare


def lightgbm(data: Split, threads: int) -> Fitted:
    import lightgbm

    def prepare(X: pd.DataFrame) -> pd.DataFrame:
        X = X.astype(dict.fromkeys(data.text_columns, "category"))
        return X.set_axis([f"x{j}" for j in range(X.shape[1])], axis=1)

    kind = lightgbm.LGBMClassifier if data.classifies else lightgbm.LGBMRegressor
    return kind(n_jobs=threads, verbose=-1).fit(prepare(data.X), data.y), prepare


def _behind_pipeline(data: Split, model: Any) -> Fitted:
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), data.text_columns),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    return make_pipeline(columns, model).fit(data.X, data.y), lambda X: X


def sklearn_mlp(data: Split, threads: int) -> Fitted:
    """With scaled inputs and target, and early stopping."""
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.preprocessing import LabelEncoder, StandardScaler

    if not data.classifies:
        network = MLPRegressor(early_stopping=True, random_state=0)
        return _behind_pipeline(
            data, TransformedTargetRegressor(network, transformer=StandardScaler())
        )
    labels = LabelEncoder().fit(data.y)  # Its early stopping fails on text labels.
    coded = data._replace(y=labels.transform(data.y))
    pipeline, prepare = _behind_pipeline(coded, MLPClassifier(early_stopping=True, random_state=0))
    pipeline[-1].classes_ = labels.classes_
    return pipeline, prepare


def linear(data: Split, threads: int) -> Fitted:
    """Ridge or logistic regression, with the penalty chosen by cross-validation."""
    from sklearn.linear_model import LogisticRegressionCV, RidgeCV

    if data.classifies:
        return _behind_pipeline(
            data, LogisticRegressionCV(Cs=20, scoring="neg_log_loss", max_iter=1000)
        )
    return _behind_pipeline(data, RidgeCV(np.logspace(-3, 4, 20)))
