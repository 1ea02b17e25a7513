"""How much more memory this process can take, and the refusal of a job that needs more."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from nnstat._errors import InputError

_TRIFLE = 2**26
"""A job of fewer bytes is not worth the system calls that a check takes."""

_UNLIMITED = 2**62
_TIGHT, _M_ARENA_MAX = 2**34, -8

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""By controller, for versions 2 and 1: the limit, the usage, and the prefix in `memory.stat`."""


def available_bytes() -> int:
    """The least of the machine's free memory and the room under `ulimit` and cgroup limits."""
    import psutil

    rooms = psutil.virtual_memory().available, *_under_ulimit(), *_under_cgroups()
    return max(0, min(*rooms, _UNLIMITED))


def has_room(needed: float) -> bool:
    return needed <= _TRIFLE or needed <= available_bytes()


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse in words what would otherwise end with the process being killed.

    `what` is the subject of "… takes about 3 GiB of memory", and `remedy` is a sentence.
    """
    if not has_room(needed):
        raise InputError(
            f"{what} takes about {spelt_size(needed)} of memory, and this process has "
            f"{spelt_size(available_bytes())} left. {remedy}",
            kind="out_of_memory",
        )


def spare_address_space() -> None:
    """Under a tight `ulimit -v`, keep glibc from reserving 64 MiB for each thread that starts.

    Polars starts so many that, on two cores, they would reserve a third of 2 GiB.
    """
    with suppress(ImportError, AttributeError, OSError):  # Other systems need no such step.
        import resource

        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < _TIGHT:
            import ctypes

            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def spelt_size(size: float) -> str:
    return f"{size / 2**30:,.1f} GiB" if size >= 2**30 else f"{size / 2**20:,.0f} MiB"


def _under_ulimit() -> Iterator[int]:
    import psutil

    with suppress(ImportError):  # Windows has no such limits
        import resource

        for kind, usage in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                yield limit - getattr(psutil.Process().memory_info(), usage, 0)


def _under_cgroups() -> Iterator[int]:
    """The room in this process's group and in each above it. Cached files can be evicted."""
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controller, place = line.split(":", 2)
            if controller not in _CGROUP_FILES:
                continue
            limit, usage, prefix = _CGROUP_FILES[controller]
            group = Path(place.lstrip("/"))
            for folder in (_CGROUPS / controller / above for above in (group, *group.parents)):
                with suppress(OSError, ValueError, KeyError):  # no limit is spelt 'max'
                    if (most := int((folder / limit).read_text())) >= _UNLIMITED:
                        continue
                    room = most - int((folder / usage).read_text())
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield room + sum(int(stat[f"{prefix}{s}_file"]) for s in ("active", "inactive"))


spare_address_space()  # on import, which comes before the reader starts polars' threads
