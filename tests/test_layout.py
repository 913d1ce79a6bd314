"""Imports run one way, as docs/architecture.md draws them."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("formats/eidformat", "eegcodec", "benchmarks/eidbench", "cli/eidcli")
# A part imports from itself and from the rows above its own. Within a row, it imports only from its left.
ROWS = """
    eidformat
    support
    data
    preprocessing model embeddings
    readers
    semantic waveform
    images reports training
    encoding decoding truncation
    live importers archives
    api classifier
    simulation
    eegcodec
    eidbench
    eidcli
"""
RANK = {part: rank for rank, part in enumerate(ROWS.split())}


def modules():
    for folder in map(ROOT.joinpath, FOLDERS):
        for path in folder.rglob("*.py"):
            yield ".".join(path.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__"), path


def imports(path):
    """Those within functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def rank(module):
    package, *within = module.split(".")
    return RANK[within[0] if package == "eegcodec" and within else package]


MODULES = dict(modules())
GRAPH = {module: set(imports(path)) & MODULES.keys() for module, path in MODULES.items()}


@pytest.mark.parametrize("part", RANK)
def test_part_imports_nothing_from_below_it(part):
    own = [module for module in GRAPH if rank(module) == RANK[part]]
    assert own
    assert [(module, used) for module in own for used in GRAPH[module] if rank(used) > RANK[part]] == []


def test_there_is_no_import_cycle():
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(GRAPH)


def test_at_most_eight_modules_stand_directly_in_eegcodec():
    assert len(list(ROOT.glob("eegcodec/*.py"))) <= 8
