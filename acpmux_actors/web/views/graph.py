"""Tasks laid out from left to right, each after those that it waits for."""

from graphlib import TopologicalSorter
from statistics import mean
from typing import NamedTuple

from acpmux_actors.client.results import TaskView

MOST_TASKS, MOST_EDGES = 60, 150  # beyond which a board says more
WIDTH, HEIGHT, PITCH = 148, 42, 196
GAP = 8

Point = tuple[str, int]  # a task in its own column, or its edges' way through a later one


class PlacedTask(NamedTuple):
    task: TaskView
    x: float
    y: float


class TaskGraph(NamedTuple):
    width: float
    height: float
    nodes: list[PlacedTask]
    edges: list[str]  # SVG paths
    node_size: tuple[int, int] = WIDTH, HEIGHT


def layout(tasks: list[TaskView]) -> TaskGraph | None:
    """None if no task waits for another, or there are too many."""
    if len(tasks) > MOST_TASKS or not 0 < sum(len(task.after) for task in tasks) <= MOST_EDGES:
        return None
    named = {task.name: task for task in tasks}
    after = {task.name: [name for name in task.after if name in named] for task in tasks}
    column: dict[str, int] = {}
    for name in TopologicalSorter(after).static_order():
        column[name] = max((column[each] + 1 for each in after[name]), default=0)
    sources = {(name, column[name]): [(each, column[name] - 1) for each in after[name]] for name in named}
    for name in named:
        for each in after[name]:
            sources |= {(each, at): [(each, at - 1)] for at in range(column[each] + 1, column[name])}

    middle: dict[Point, float] = {}
    for at in range(max(column.values()) + 1):
        wanted = {p: mean([middle[each] for each in sources[p]] or [0]) for p in sources if p[1] == at}
        free = 1.0
        for point in sorted(wanted, key=wanted.__getitem__):
            half = HEIGHT / 2 if column[point[0]] == at else 0
            middle[point] = max(wanted[point], free + half)
            free = middle[point] + half + GAP

    def edge(source: Point, target: Point) -> str:
        left, right = source[1] * PITCH + WIDTH + 1, target[1] * PITCH + 1
        bend, start, end = (left + right) / 2, middle[source], middle[target]
        onward = f"h{WIDTH}" * (column[target[0]] != target[1])
        return f"M{left} {start:g}C{bend:g} {start:g} {bend:g} {end:g} {right} {end:g}{onward}"

    nodes = [PlacedTask(named[n], column[n] * PITCH + 1, middle[n, column[n]] - HEIGHT / 2) for n in named]
    edges = [edge(source, target) for target in sources for source in sources[target]]
    return TaskGraph(max(n.x for n in nodes) + WIDTH + 1, max(middle.values()) + HEIGHT / 2 + 1, nodes, edges)
