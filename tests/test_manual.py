"""Every code block of the manual and every docstring's example runs, and nothing is undocumented.

A page's blocks run in order, in one namespace and one folder. A `text` block quotes what the block
before it printed.
"""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer
from matplotlib import pyplot

import nnstat
from nnstat._cli.app import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMANDS = typer.main.get_command(app).commands
NEEDS_A_CLUSTER = re.compile(r"tcp://")  # such code is parsed, and tests/large has a real cluster


def public_names():
    for name in nnstat.__all__:
        if inspect.ismodule(thing := getattr(nnstat, name)):
            yield from ((f"nnstat.{name}.{own}", getattr(thing, own)) for own in thing.__all__)
        else:
            yield f"nnstat.{name}", thing


PUBLIC = {thing: name for name, thing in reversed(list(public_names()))}


def sales(rows, seed):
    random = np.random.default_rng(seed)
    price, count = random.uniform(5, 50, rows).round(2), random.integers(1, 4, rows)
    shop, region = random.integers(0, 20, rows), random.choice(["north", "south"], rows)
    amount = (900 - 12 * price + 150 * (region == "north") + random.normal(0, 40, rows)).round(2)
    columns = {"shop": shop, "region": region, "price": price, "count": count, "amount": amount}
    return pl.DataFrame(columns)


def write_the_readers_tables():
    """The files that the pages speak of as the reader's own."""
    table = sales(120, seed=0)
    table.write_csv("table.csv")
    table.write_csv("sales.csv")
    table.write_parquet("sales.parquet")
    table.write_excel("sales.xlsx", worksheet="2024")
    sales(20, seed=1).write_csv("new.csv")
    nnstat.datasets.load_penguins().write_csv("penguins.csv")


def run_shell(line):
    match shlex.split(line, comments=True):
        case []:
            pass
        case ["nnstat", command, *arguments] if NEEDS_A_CLUSTER.search(line):
            COMMANDS[command].make_context(command, arguments)
        case ["nnstat", *arguments]:
            assert run(arguments) == 0, line
        case ["dask", command, *arguments]:
            pytest.importorskip(f"distributed.cli.dask_{command}").main.make_context("", arguments)
        # The rest install, build or measure, so only what they name is checked.
        case ["pip", "install", wanted] if found := re.fullmatch(r"\.(?:\[(.+)\])?", wanted):
            for extra in filter(None, (found[1] or "").split(",")):
                assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text(), line
        case ["make", target, *_]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), line
        case ["python", "-m", module, *_]:
            assert (ROOT / f"{module.replace('.', '/')}.py").exists(), line
        case ["python", script, *_]:
            assert (ROOT / script).exists(), line
        case _:
            pytest.fail(f"No rule says how to check this line: {line}")


def wording(text):
    """The lines' words, without the numbers, which vary with the processor."""
    words = [re.sub(r"[<-]?\d[\d,.]*", "0", line).split() for line in text.splitlines()]
    return {" ".join(line) for line in words} - {"", "..."}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if page.name != "tutorial.md":  # whose reader starts with nothing
        write_the_readers_tables()
    blocks, names, printed = FENCE.findall(page.read_text()), {}, ""
    assert 2 * len(blocks) == page.read_text().count("```")
    for language, code in blocks:
        if language == "python":
            compiled = compile(code, page.name, "exec")
            if not NEEDS_A_CLUSTER.search(code):
                exec(compiled, names)
        elif language == "text":
            assert wording(code) <= wording(printed)
        else:
            assert language in ("sh", "")
            for line in code.replace("\\\n", " ").splitlines():
                run_shell(line)
        printed = capsys.readouterr().out
    pyplot.close("all")


@pytest.mark.parametrize("thing", PUBLIC, ids=PUBLIC.get)
def test_a_docstrings_examples_give_what_they_show(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not re.search(r"\{(network|ensemble) ", thing.__doc__)
    names = vars(inspect.getmodule(thing))
    methods = inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else []
    ours = [each for _, each in methods if "nnstat" in (getattr(each, "__module__", None) or "")]
    for each in (thing, *ours):
        test = doctest.DocTestParser().get_doctest(each.__doc__ or "", names, thing.__name__, "", 0)
        assert doctest.DocTestRunner().run(test).failed == 0
    pyplot.close("all")


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/api/*.md"))
    listed = set(re.findall(r"^::: (\S+)", pages, re.MULTILINE))
    assert not [name for name in PUBLIC.values() if not {name, name.rpartition(".")[0]} & listed]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_every_flag(command):
    _, found, rest = (ROOT / "docs/command-line.md").read_text().partition(f"\n## {command}\n")
    text = rest.partition("\n## ")[0] + (ROOT / "docs/files.md").read_text()
    flags = {flag for each in COMMANDS[command].params for flag in each.opts if flag[0] == "-"}
    assert found
    assert flags <= set(re.findall(r"--[a-z-]+", text))
