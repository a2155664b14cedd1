"""Imports form no circle, and lead only to lower layers."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import contour_tracker_ros

ROOT = Path(contour_tracker_ros.__file__).parent
LAYERS = [  # from the lowest up
    "vision",
    "geometry",
    "clock limits settings result prompt proposals frame",
    "depth",
    "intake frame_history",
    "scene_motion",
    "bootstrap",
    "models",
    "segmentation",
    "metric",
    "tracks",
    "prompts",
    "tracker",
    "pipeline warmup",
    "io",
    "hindsight",
    "__init__",  # the public names
    "evaluation",
    "scenes",
    "ros",
    "cli __main__",
]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def imported_by(path):
    """The package's modules that a file imports anywhere, also inside functions."""
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names += [f"{node.module}.{each.name}" for each in node.names]
    own = [name.partition(".")[2] for name in names if name.split(".")[0] == ROOT.name]
    return {name if name in FILES else name.rpartition(".")[0] or "__init__" for name in own}


IMPORTS = {module: imported_by(path) for module, path in FILES.items()}


def test_imports_form_no_circle():
    assert {"tracker", "settings"} <= IMPORTS["pipeline"]
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(FILES)


def test_no_module_imports_from_a_higher_layer():
    level = {module: LEVELS[module.split(".")[0]] for module in FILES}
    assert not [(a, b) for a, others in IMPORTS.items() for b in others if level[b] > level[a]]
