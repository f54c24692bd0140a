"""What can be asked of the daemon. Each module has one feature's records, actors and operations.

Importing one declares them, so a new feature is added to this list and nowhere else.
"""

from acpmux_actors.features import (
    announcements,
    budgets,
    control,
    mail,
    models,
    offers,
    opening,
    permissions,
    prices,
    pruning,
    questions,
    reading,
    search,
    settings,
    spawning,
    waiting,
    work,
)

__all__ = [
    "announcements",
    "budgets",
    "control",
    "mail",
    "models",
    "offers",
    "opening",
    "permissions",
    "prices",
    "pruning",
    "questions",
    "reading",
    "search",
    "settings",
    "spawning",
    "waiting",
    "work",
]
