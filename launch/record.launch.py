"""The recorder of replay.launch.xml. Humble's XML cannot end a launch when a process fails."""

import os

from launch.actions import ExecuteProcess, OpaqueFunction, Shutdown

from launch import LaunchDescription

# A pattern is the one way to name topics that every distribution's recorder takes.
PATTERN = "^/?{}/?(image|masks|contours|shape_memory|detections|detections_3d|motions)$"


def record(context):
    folder, namespace = (context.launch_configurations[n] for n in ("record_to", "namespace"))
    if os.path.lexists(folder):
        raise RuntimeError(f"{folder} exists already; remove it, or give another with record_to:=")
    command = ["ros2", "bag", "record", "--output", folder, "--regex", PATTERN.format(namespace)]
    # Without its recorder, the player would wait for ever.
    ending = Shutdown(reason="the recorder has ended")
    return [ExecuteProcess(cmd=command, output="screen", on_exit=[ending])]


def generate_launch_description():
    return LaunchDescription([OpaqueFunction(function=record)])
