"""Lets the manual's generator, which reads the source, see what is filled in at import."""

import inspect
from importlib import import_module

import griffe


class FilledDocstrings(griffe.Extension):
    def on_class_instance(self, *, cls, **others):
        if any(str(decorator.value) == "documented" for decorator in cls.decorators):
            imported = getattr(import_module(cls.module.path), cls.name)
            cls.docstring.value = inspect.getdoc(imported)
