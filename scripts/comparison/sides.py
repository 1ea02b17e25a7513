"""One side of a comparison: its source, the process that runs its cases, and its kept results."""

import hashlib
import importlib.metadata
import inspect
import io
import os
import pickle
import platform
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from comparison.cases import CASES
from comparison.record import Results

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parents[1]

_SHARED_BY_CASES = ("cluster.py", "record.py", "tables.py", "questions.py", "worker.py")
_LIBRARIES = (
    *("dask", "matplotlib", "narwhals", "numba", "numpy", "onnx", "onnxruntime", "pandas"),
    *("polars", "rich", "scikit-learn", "scipy", "typer"),
)
_STEADY = {"COLUMNS": "100", "MPLBACKEND": "Agg", "NO_COLOR": "1", "PYTHONHASHSEED": "0"}


def commit_of(revision: str) -> str:
    return _git("rev-parse", "--verify", f"{revision}^{{commit}}").decode().strip()


def extract_model_files(commit: str, folder: Path) -> Path:
    """Put the commit's saved models in `folder/store` and `folder/margin`."""
    for kind in ("store", "margin"):
        _extract(f"{commit}:tests/{kind}/saved", folder / kind)
    return folder


class Side:
    """A commit, or with None the working tree."""

    def __init__(
        self, commit: str | None, model_files: Path, scratch: Path, cache: Path | None
    ) -> None:
        self.commit, self._model_files, self._scratch = commit, model_files, scratch
        self._home = (cache or scratch) / commit if commit else ROOT
        self._keeps_results = bool(commit and cache)
        self._process: subprocess.Popen[bytes] | None = None

    def results(self, name: str) -> Results:
        if not self._keeps_results:
            return self.run(name)
        path = self._home / "results" / f"{name}-{self._digest(name)}.pickle"
        if path.exists():
            return pickle.loads(path.read_bytes())
        results = self.run(name)
        if not results.crashes:
            path.parent.mkdir(exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}")
            partial.write_bytes(pickle.dumps(results))
            partial.replace(path)
        return results

    def run(self, name: str) -> Results:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        try:
            process.stdin.write(f"{name}\n".encode())
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            self.close()
            return Results(crashes=[f"the process ended with status {process.returncode}"])

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            try:
                process.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        source = self._home / "src"
        settings = {**_STEADY, "PYTHONPATH": os.pathsep.join([str(source), str(PACKAGE.parent)])}
        if self.commit:
            settings["NUMBA_CACHE_DIR"] = str(self._home / "kernels")
            if not source.exists():
                self._home.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=self._home) as partial:
                    _extract(f"{self.commit}:src", Path(partial, "src")).rename(source)
        return subprocess.Popen(
            [sys.executable, "-m", "comparison.worker", source, self._model_files],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=self._scratch,
            env=os.environ | settings,
        )

    def _digest(self, name: str) -> str:
        """Of all but the commit that a case's results depend on."""
        versions = [importlib.metadata.version(library) for library in _LIBRARIES]
        digest = hashlib.sha256(repr((sys.version, platform.machine(), _STEADY, versions)).encode())
        code = [Path(inspect.getfile(CASES[name])), *(PACKAGE / file for file in _SHARED_BY_CASES)]
        for path in (*code, *sorted(self._model_files.glob("*/*.nnstat"))):
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]


def _extract(tree: str, folder: Path) -> Path:
    with tarfile.open(fileobj=io.BytesIO(_git("archive", tree))) as archive:
        archive.extractall(folder, filter="data")
    return folder


def _git(*arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True)
    if done.returncode:
        sys.exit(f"git {' '.join(arguments)}: {done.stderr.decode().strip()}")
    return done.stdout
