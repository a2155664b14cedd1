from pathlib import Path

from contour_tracker_ros.io.files.parameters import load_settings
from contour_tracker_ros.settings import DESCRIPTIONS, Settings

PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")


def row(name, default):
    description = DESCRIPTIONS[name]
    shown = str(default).lower() if isinstance(default, bool) else default
    values = ", ".join(f"`{choice}`" for choice in description.choices)
    if description.limits:
        values = "{:g} to {:g} {}".format(*description.limits, description.unit).strip()
    live = "yes" if description.live else "no"
    cells = f"`{name}`", '`""`' if shown == "" else f"`{shown}`", values, live, description.help
    return f"| {' | '.join(cells)} |"


def test_the_table_is_the_settings():
    table = [line for line in PAGE.splitlines() if line.startswith("| `")]
    assert table == [row(name, default) for name, default in vars(Settings()).items()]


def test_the_example_file_loads(tmp_path):
    (tmp_path / "example.yaml").write_text(PAGE.split("```yaml")[1].split("```")[0])
    assert load_settings(tmp_path / "example.yaml") == Settings(max_tracks=3, occlusion_timeout=5)
