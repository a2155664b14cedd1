"""`benchmarks/commands.py` runs every command; its figures are not checked here."""

import os
from subprocess import PIPE

from commands import ROOT, start_python


def test_each_command_gets_a_row_and_only_track_has_a_share_of_tracking():
    arguments = "benchmarks/commands.py", "--only", "commands", "--frames", "3"
    with start_python(*arguments, env=os.environ | {"PYTHONPATH": str(ROOT)}, stdout=PIPE) as run:
        table, errors = run.communicate()
    assert run.returncode == 0, errors
    rows = [[cell.strip() for cell in line.split("|")] for line in table.strip().splitlines()[2:]]
    tracking = {(row[1].split("`")[1].split()[0], bool(row[5])) for row in rows}
    assert tracking == {("track", True), ("eval", False), ("export", False)}
