"""Install nnstat as users do, in new environments outside the checkout, and run its demo there.

The wheel is built from the working tree, through the sdist. The git URL gives the last commit.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = (
    "nnstat/py.typed",
    "nnstat/datasets/penguins.csv",
    "nnstat/_report/templates/report.css",
    "nnstat/_report/templates/report.html",
)
BESIDE_THE_SOURCE = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
PATIENCE_S = 900

# Mounts $1 and $2 read-only, proves that they are, and runs the other arguments.
SEAL = """
for folder in "$1" "$2"; do
    mount --bind "$folder" "$folder" && mount -o remount,bind,ro "$folder" || exit
    test ! -w "$folder" || exit
done
shift 2
exec "$@"
"""


def require(holds, complaint):
    if not holds:
        sys.exit(f"FAILED: {complaint}")


def uv(command, *arguments):
    subprocess.run([sys.executable, "-m", "uv", "-q", *command.split(), *arguments], check=True)


def built_wheel(folder):
    uv("build --out-dir", folder, ROOT)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    source = {path.relative_to(ROOT / "src").as_posix() for path in ROOT.glob("src/**/*.py")}
    differing = shipped ^ {*source, *DATA}
    require(not differing, f"the wheel lacks these, or should: {sorted(differing)}")
    with tarfile.open(sdist) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    spare = packed - {f"src/{name}" for name in shipped} - BESIDE_THE_SOURCE
    require(not spare, f"the sdist has no need of {sorted(spare)}")
    for path in (wheel, sdist):
        print(f"ok: {path.name}, {path.stat().st_size // 1000} kB")
    return wheel


def environment_with(package, folder):
    uv("venv --python", sys.executable, folder)
    # Copies, because linked files would share their permissions with uv's cache.
    uv("pip install --link-mode copy --python", folder, package)
    return folder


class User:
    """Someone who has never run nnstat, with an empty home and temporary folder."""

    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment
        self.home, self.temporary = folder / "home", folder / "tmp"
        self.home.mkdir(parents=True)
        self.temporary.mkdir()

    def start_demo(self, prefix=()):
        work = Path(tempfile.mkdtemp(prefix="work-", dir=self.folder))
        with open(work / "stdout", "w") as out, open(work / "stderr", "w") as err:
            command = [*prefix, self.environment / "bin/nnstat", "demo"]
            settings = {"HOME": self.home, "TMPDIR": self.temporary, "PATH": os.environ["PATH"]}
            return subprocess.Popen(command, cwd=work, env=settings, stdout=out, stderr=err), work

    def kernels(self):
        return {path: path.stat().st_mtime_ns for path in self.folder.rglob("*.nbc")}


def output_of(demo, case):
    process, work = demo
    try:
        status = process.wait(PATIENCE_S)
    finally:
        process.kill()
    out, err = (work / "stdout").read_text(), (work / "stderr").read_text()
    require(status == 0, f"{case} ended with status {status}:\n{err}")
    require("90% interval" in out and (work / "penguins.html").exists(), f"{case}:\n{out}{err}")
    require("Traceback" not in err and "Warning" not in err, f"{case} complained:\n{err}")
    print(f"ok: {case}", *err.splitlines(), sep="\n    ")
    return out


def read_only_prefix(folders):
    """The start of a command that cannot write in the two folders."""
    sealed = ["unshare", "--map-root-user", "--mount", "sh", "-c", SEAL, "sh", *folders]
    if shutil.which("unshare") and subprocess.run([*sealed, "true"]).returncode == 0:
        return sealed
    require(os.geteuid() != 0, "permissions do not bind root, and it cannot mount here")
    subprocess.run(["chmod", "-R", "a-w", *folders], check=True)
    return []


def check(folder):
    wheel = environment_with(built_wheel(folder / "dist"), folder / "wheel")
    hasty = User(folder / "hasty", wheel)
    demos = [hasty.start_demo(), hasty.start_demo()]
    outputs = [output_of(demo, "from the wheel, one of two first runs at once") for demo in demos]
    kernels = hasty.kernels()
    outputs.append(output_of(hasty.start_demo(), "a later run"))
    require(kernels and hasty.kernels() == kernels, "the later run compiled again")

    guest = User(folder / "guest", wheel)
    demo = guest.start_demo(read_only_prefix([wheel, guest.home]))
    outputs.append(output_of(demo, "with a read-only package folder and home"))
    require(guest.kernels(), "the kernels were not kept in the temporary folder")
    require(len(set(outputs)) == 1, "the runs gave different results")

    cloned = environment_with(f"git+{ROOT.as_uri()}", folder / "git")
    output_of(User(folder / "cloner", cloned).start_demo(), "from a git URL")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="leave the environments in place")
    keep = parser.parse_args().keep
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="nnstat-install-") as scratch:
        folder = Path(tempfile.mkdtemp(prefix="nnstat-install-") if keep else scratch).resolve()
        print(f"Working in {folder}")
        check(folder)
