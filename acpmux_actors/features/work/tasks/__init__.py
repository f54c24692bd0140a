"""The operations on tasks and on the check."""

from acpmux_actors.features import reading as reading  # so that agents see its tools before these
from acpmux_actors.features.work.tasks.changing import AddTasks, NewTasks, Updated
from acpmux_actors.features.work.tasks.finishing import Keep
from acpmux_actors.features.work.tasks.listing import Tasks, TaskView
from acpmux_actors.features.work.tasks.outcome import add_to_outcome
from acpmux_actors.features.work.tasks.setting_check import CheckState

__all__ = ["AddTasks", "CheckState", "Keep", "NewTasks", "TaskView", "Tasks", "Updated", "add_to_outcome"]
