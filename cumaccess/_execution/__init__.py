"""Run a call on an array in memory: check its inputs, get its plan, and launch the steps."""

from .tasks import Task, execute, prepare

__all__ = ["Task", "execute", "prepare"]
