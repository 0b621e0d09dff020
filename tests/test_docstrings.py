"""Every public function and method is documented in full, or says that it is internal."""

import inspect
import re
from functools import reduce
from importlib import import_module
from importlib.util import find_spec

import pytest

import dmmkit

PACKAGES = [
    "dmmkit",
    "dmmkit_baselines",
    "dmmkit_neural.delay",
    "dmmkit_neural.markov",
    "dmmkit_neural.recurrent",
    *(["dmmkit_torch"] if find_spec("torch") else []),
]


def is_our_function(value):
    return inspect.isroutine(value) and getattr(value, "__module__", "").startswith("dmmkit")


def functions_of(name, value):
    """Yield a public function, or each public method of a class, with its name and docstring."""
    if inspect.isclass(value):
        for method_name, method in inspect.getmembers(value, callable):
            if not method_name.startswith("_") and is_our_function(method):
                versions = filter(None, (getattr(base, method_name, None) for base in value.mro()))
                inherited = next((each.__doc__ for each in versions if each.__doc__), "")
                yield f"{name}.{method_name}", method, inherited
    elif is_our_function(value):
        yield name, value, value.__doc__ or ""


def omissions(function, text):
    """Yield what a function's docstring leaves out."""
    if text.startswith("Internal:"):
        return
    if pointer := re.fullmatch(r"See `dmmkit\.([\w.]+)`\.", text):
        text = inspect.getdoc(reduce(getattr, pointer[1].split("."), dmmkit))
    prose, _, example = text.partition(">>>")
    signature = inspect.signature(function)
    for parameter in signature.parameters.keys() - {"self"}:
        if not re.search(rf"\b{parameter}\b", prose):
            yield f"the parameter {parameter}"
    if signature.return_annotation is not None and not re.search("Returns\n|Yields\n", prose):
        yield "the result"
    raises = re.search(r"^ +raise (?!NotImpl)", inspect.getsource(function), re.MULTILINE)
    if raises and "Raises\n" not in prose:
        yield "what it raises"
    if not example:
        yield "an example"


@pytest.mark.parametrize("package", PACKAGES)
def test_public_functions_and_methods_are_documented(package):
    module = import_module(package)
    faults = [
        f"{name} lacks {omission}"
        for public in module.__all__
        for name, function, text in functions_of(public, getattr(module, public))
        for omission in omissions(function, text)
    ]
    assert faults == []


@pytest.mark.parametrize("package", PACKAGES)
def test_public_classes_have_examples(package):
    module = import_module(package)
    classes = [value for name in module.__all__ if inspect.isclass(value := getattr(module, name))]
    assert [each.__name__ for each in classes if ">>>" not in (each.__doc__ or "")] == []
