"""What only a real process shows: imports, signals and pipes."""

import os
import signal
import subprocess
import sys

import pytest

import nnstat

NNSTAT = [sys.executable, "-m", "nnstat"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *NNSTAT[1:], "fit", "-h"], **PIPES)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--target" in done.stdout
    assert not imported & {"numpy", "polars", "numba", "sklearn", "scipy"}


@pytest.mark.parametrize(
    "model", [nnstat.TabularRegressor(effort="fast", cv=2), nnstat.SVR(standardize=True)]
)
def test_predict_imports_neither_scikit_learn_nor_matplotlib(cli, table, model):
    nnstat.save(model.fit(table, "rent"), "flats.nnstat")
    line = [*NNSTAT[1:], "predict", "flats.nnstat", "new.csv"]
    done = subprocess.run([sys.executable, "-X", "importtime", *line], **PIPES)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("prediction") and "numba" in imported
    assert not imported & {"sklearn", "matplotlib"}
    heavy = "joblib", "scipy.linalg", "scipy.special", "scipy.sparse"
    assert not [name for name in imported if name.startswith(heavy)]


def test_linear_algebra_is_whole_after_a_light_start(cli, table):
    nnstat.save(nnstat.SVR(standardize=True).fit(table, "rent"), "flats.nnstat")
    script = """if True:
        from nnstat._cli.startup import load_model
        load_model("flats.nnstat")
        import numba, numpy, scipy.linalg
        four = 4 * numpy.eye(1)
        print(scipy.linalg.cholesky(four), numba.njit(lambda a: numpy.dot(a, a))(four))
    """
    assert subprocess.run([sys.executable, "-c", script], **PIPES).stdout == "[[2.]] [[16.]]\n"


def test_scikit_learn_is_whole_after_its_light_import():
    script = """if True:
        from nnstat._cli.startup import import_scikit_learn_lightly
        import_scikit_learn_lightly()
        import pandas, scipy.stats, sklearn.metrics
        print(sklearn.metrics.roc_auc_score(pandas.Series([0, 1]), scipy.stats.rankdata([3, 7])))
    """
    assert subprocess.run([sys.executable, "-c", script], **PIPES).stdout == "1.0\n"


def test_version(cli):
    assert cli("--version").out == f"nnstat {nnstat.__version__}\n"


@posix
@pytest.mark.usefixtures("interruptible")
def test_an_interrupt_ends_a_fit_without_a_trace(cli, table):
    table.with_columns(table["rent"].scatter(0, None)).write_csv("flats.csv")
    process = subprocess.Popen([*NNSTAT, "fit", "flats.csv", "--target", "rent"], **PIPES)
    assert "Left out 1 row" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert sorted(os.listdir()) == ["flats.csv", "new.csv"]


@posix
def test_a_closed_pipe_is_quiet(cli):
    process = subprocess.Popen([*NNSTAT, "inspect", "flats.csv"], **PIPES)
    process.stdout.close()
    assert (process.stderr.read(), process.wait(timeout=60)) == ("", 0)


def test_a_prediction_imports_only_what_it_needs(cli, table):
    table.write_csv("flats.csv")
    cli("fit", "flats.csv", "--target", "rent", "--model", "mlp", "--set", "hidden_layer_sizes=2")
    command = [
        sys.executable,
        "-X",
        "importtime",
        *NNSTAT[1:],
        "predict",
        "flats.nnstat",
        "flats.csv",
    ]
    done = subprocess.run(command, **PIPES)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("prediction")
    assert not imported & {"pandas.core", "scipy.stats", "matplotlib", "dask", "jinja2", "onnx"}
