import ast
import json

import editions
import pytest

from stylemend.restoration.methods import BUILT_IN
from stylemend.store.code import EDITIONS, PACKAGE, code_of, fingerprint, modules_of

# Imports point down this list. The foundations come last.
LAYERS = ["cli", "api", "pipeline", "report", "photos", "config", "dataset", "store", "training"]
LAYERS += ["restoration", "mender", "metrics", "faces", "degradations", "priors", "weights"]


def test_the_editions_describe_this_code():
    listed = {module: each["code"] for module, each in json.loads(EDITIONS.read_text()).items()}
    assert listed == editions.fingerprints(), editions.__doc__


@pytest.mark.parametrize(
    ("edited", "counts"),
    [
        ('"""Words."""\n# A comment.\ndef f(x):\n    "More."\n    return (x\n  * 10)', False),
        ("def f(x): return x * 11", True),
        ("def f(x): return x * 10.0", True),
        ("def f(x): return x + 10", True),
        ("def f(x: return", True),
    ],
)
def test_only_what_the_code_does_counts(tmp_path, edited, counts):
    (tmp_path / "a.py").write_text("def f(x): return x * 10")
    (tmp_path / "b.py").write_text(edited)
    assert (fingerprint(tmp_path / "a.py") != fingerprint(tmp_path / "b.py")) == counts


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("import torch, os, helper", ["helper.py"]),
        (
            "def f():\n  from net.layers import Conv",
            ["net/__init__.py", "net/layers.py", "net/base.py"],
        ),
        ("import importlib; importlib.import_module('helper')", ["helper.py"]),
        ("import sys; sys.path.append(str(HERE / 'lib')); import deep", ["lib/deep.py"]),
        ("LIB = HERE / 'lib'; sys.path += [str(LIB)]; import deep", ["lib/deep.py"]),
    ],
)
def test_the_users_modules_are_followed_and_libraries_are_not(tmp_path, line, files):
    sources = {"main.py": line, "net/layers.py": "from .base import x", "unused.py": ""}
    sources |= dict.fromkeys(
        ["helper.py", "net/__init__.py", "net/base.py", "lib/deep.py"], "x = 1"
    )
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    found = modules_of(f"{tmp_path / 'main.py'}:restore").values()
    assert set(found) == {tmp_path / name for name in ["main.py", *files]}


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_method_depends_on_its_own_code_and_no_other_methods(name):
    entries = "stylemend.pipeline.restore", BUILT_IN[name]().entry()
    modules = set(modules_of(*entries))
    own = {other for other, kind in BUILT_IN.items() if kind().entry().split(":")[0] in modules}
    assert own == {name} and {"stylemend.priors.stylegan2", "stylemend.images"} <= modules
    assert all(mark.startswith("edition") for mark in code_of(*entries).values())


def test_imports_point_down():
    def depth(module):
        return LAYERS.index(module) if module in LAYERS else len(LAYERS)

    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = depth(file.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                top, *below = node.module.split(".")
                assert top != "snakemake"
                names = below[:1] or [alias.name for alias in node.names]
                assert top != "stylemend" or min(map(depth, names)) >= own, (file, node.module)
