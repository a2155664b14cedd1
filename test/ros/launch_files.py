"""Reads the XML launch files, since `launch` itself is in no registry."""

from xml.etree import ElementTree

NODES = "group/node[@pkg='contour_tracker_ros']"
SHARE = "$(find-pkg-share contour_tracker_ros)/"


def arguments(element):
    """Those that a file declares, or that an include passes, by name."""
    found = element.findall("group/arg") + element.findall("arg")
    return {each.get("name"): each for each in found}


def executables(launch, node, holds=lambda element: True):
    """What the node's `exec` can be: itself, or the values of the variable that it names."""
    lets = [each for each in launch.iter("let") if node.get("exec") == f"$(var {each.get('name')})"]
    return [each.get("value") for each in lets if holds(each)] if lets else [node.get("exec")]


def started(file, split=None):
    """The package's nodes that the file starts, by executable. None takes the file's default."""
    launch = ElementTree.parse(file).getroot()
    if split is None:
        split = launch.find("group/arg[@name='split']").get("default") == "true"

    def holds(element):
        return element.get("unless" if split else "if") != "$(var split)"

    nodes = filter(holds, launch.findall(NODES))
    return {name: node for node in nodes for name in executables(launch, node, holds)}
