"""PySide6 behind the rules of PythonQt, which is how Slicer binds Qt.

A property hides its getter. There are no keyword arguments, and no new attributes. On Slicer's and
CTK's own classes, only the names in names.json exist.
"""

import enum
import inspect
import json
import types
from pathlib import Path

from PySide6 import QtCore, QtGui, QtWidgets

NAMES = {
    name: {kind: set(words.split()) for kind, words in kinds.items()}
    for name, kinds in json.loads(Path(__file__).with_name("names.json").read_text()).items()
}
_QT_BASES = ("PySide6", "Shiboken")


def unwrap(value):
    return object.__getattribute__(value, "inner") if isinstance(value, Wrapped) else value


def wrap(value):
    is_qt = any(kind.__module__.startswith(_QT_BASES) for kind in type(value).__mro__)
    is_ours = type(value).__name__ in NAMES
    return Wrapped(value) if (is_qt or is_ours) and not isinstance(value, enum.Enum) else value


def _positional(function):
    return lambda *arguments: wrap(function(*map(unwrap, arguments)))


def _own(inner, kind):
    return NAMES.get(type(inner).__name__, {}).get(kind, ())


def _qt_class(inner):
    return next((k for k in type(inner).__mro__ if k.__module__.startswith("PySide6")), object)


def _is_qt_property(inner, name):
    meta = getattr(_qt_class(inner), "staticMetaObject", None)
    return meta is not None and meta.indexOfProperty(name) >= 0


class Wrapped:
    def __init__(self, inner):
        object.__setattr__(self, "inner", inner)

    def __getattr__(self, name):
        inner = unwrap(self)
        if name in _own(inner, "properties"):
            return wrap(getattr(inner, name))
        if _is_qt_property(inner, name):
            return wrap(inner.property(name))
        if name in _own(inner, "methods") or hasattr(_qt_class(inner), name):
            return _positional(getattr(inner, name))
        raise AttributeError(f"{type(inner).__name__} has no attribute named '{name}'")

    def __setattr__(self, name, value):
        inner = unwrap(self)
        if name in _own(inner, "properties"):
            setattr(inner, name, unwrap(value))
        elif _is_qt_property(inner, name):
            getattr(inner, f"set{name[0].upper()}{name[1:]}")(unwrap(value))
        else:
            raise AttributeError(f"'{name}' does not exist on {type(inner).__name__}")

    def connect(self, signature, slot):
        inner = unwrap(self)
        name, _, kinds = signature.removesuffix(")").partition("(")
        is_qt = _qt_class(inner).staticMetaObject.indexOfSignal(signature) >= 0
        assert is_qt or signature in _own(inner, "signals"), f"There is no signal {signature}"
        count = len(kinds.split(",")) if kinds else 0
        if isinstance(slot, types.FunctionType | types.MethodType):
            parameters = inspect.signature(slot).parameters.values()
            if all(each.kind != each.VAR_POSITIONAL for each in parameters):
                count = min(count, len(parameters))
        getattr(inner, name).connect(lambda *values: slot(*map(wrap, values[:count])))


class WrappedClass:
    def __init__(self, inner):
        self._inner = inner

    def __call__(self, *arguments):
        return wrap(self._inner(*map(unwrap, arguments)))

    def __getattr__(self, name):
        own = NAMES.get(self._inner.__name__)
        if own and name not in own["constants"]:
            raise AttributeError(f"{self._inner.__name__} has no constant named '{name}'")
        value = getattr(self._inner, name)
        return _positional(value) if callable(value) else value


def qt_module():
    module = types.ModuleType("qt")
    for part in (QtCore, QtGui, QtWidgets):
        for name in dir(part):
            if name.startswith("Q"):
                setattr(module, name, WrappedClass(getattr(part, name)))
    return module
