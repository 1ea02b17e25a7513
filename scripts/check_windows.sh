#!/usr/bin/env bash
# Run the demo and some tests on Windows' Python and wheels, under Wine on x86-64 Linux.
#
#     check_windows.sh FOLDER [pytest's arguments]
#
# Everything is installed in FOLDER. This needs wine, micromamba and uv. Wine 8 also needs MinGW's
# linker, which Debian has in binutils-mingw-w64-x86-64.
set -euo pipefail

require() {
    command -v "$1" > /dev/null || { echo "This check needs $1. Install it first." >&2; exit 2; }
}
for program in wine micromamba uv; do require $program; done

folder=$(realpath -m "$1")
shift
cd "$(dirname "$0")/.."
version=3.11
python=$folder/python/python.exe

export WINEPREFIX=$folder/wine WINEDEBUG=-all
# NumPy and ONNX Runtime fail on Wine's C and C++ runtimes. Microsoft's come with this Python.
microsoft=ucrtbase,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,concrt140
microsoft+=,vcruntime140,vcruntime140_1,vcomp140
# With Wine's debugger, a crash would end with status 0.
export WINEDLLOVERRIDES="$microsoft=n,b;mscoree,mshtml,winedbg.exe,winemenubuilder.exe="
export PYTHONPATH=Z:$PWD/src

if [[ ! -e $python ]]; then
    CONDA_OVERRIDE_WIN=10 micromamba create -qy --prefix "$folder/python" --platform win-64 \
        --override-channels --channel conda-forge python=$version
fi
uv pip install -q --python-platform windows --python-version $version --only-binary :all: \
    --target "$folder/python/Lib/site-packages" -r pyproject.toml --extra test
[[ -d $WINEPREFIX ]] || wine wineboot --init

# Libraries in Rust take random bytes from a DLL that Wine 8 lacks. An older call does the same.
random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
if [[ ! -e $random ]]; then
    require x86_64-w64-mingw32-ld
    echo "EXPORTS ProcessPrng = advapi32.SystemFunction036" > "$folder/random.def"
    x86_64-w64-mingw32-ld --shared --entry 0 -o "$random" "$folder/random.def"
fi

# Windows' Python wants pipes for its standard streams, or a console.
windows() { true | wine "$python" "$@" 2>&1 | cat; }

rm -rf "$folder/demo" && mkdir "$folder/demo"
(cd "$folder/demo" && windows -m nnstat demo && test -s penguins.html)
windows -m pytest -q "$@"
