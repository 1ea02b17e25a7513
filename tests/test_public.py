"""Every public name, argument and flag is a promise, so `public.txt` pins them all.

Add a line there for a new one, and never take one away. Run this file to print today's list.
"""

import inspect
from pathlib import Path

import typer

import nnstat
from nnstat._cli.app import app
from nnstat.distributions._base import Distribution

PINNED = Path(__file__).with_name("public.txt")


def spelt(name, function):
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


def members_of(name, kind):
    """What the package defines, as against what it inherits from scikit-learn or Python."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("nnstat")]
    settings = inspect.signature(kind).parameters if hasattr(kind, "get_params") else {}
    if settings:
        yield spelt(name, kind)
    for member in sorted({key for base in ours for key in vars(base)} - set(settings)):
        if not member.startswith(("_", "set_")):
            value = getattr(kind, member)
            yield spelt(f"{name}.{member}", value) if callable(value) else f"{name}.{member}"


def names_of(module):
    for short in sorted(module.__all__):
        name, thing = f"{module.__name__}.{short}", getattr(module, short)
        if inspect.ismodule(thing):
            yield from names_of(thing)
        elif inspect.isclass(thing):
            yield from [name] * issubclass(thing, Warning)
            yield from members_of(name, thing)
        else:
            yield spelt(name, thing)


def flags():
    program = typer.main.get_command(app)
    for name, command in {"": program, **program.commands}.items():
        for parameter in command.params:
            given = parameter.opts + parameter.secondary_opts
            yield " ".join(filter(None, ["nnstat", name, *given, "..." * parameter.multiple]))


def surface():
    return [*names_of(nnstat), *members_of("distribution", Distribution), *flags()]


def test_the_public_surface_is_the_pinned_one():
    assert surface() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    print("\n".join(surface()))
