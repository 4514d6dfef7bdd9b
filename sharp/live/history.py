"""The record of what was done to a live projection, for undo and replay."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any

from sharp.live.state import State

UNDO_DEPTH = 100
KEPT_CELLS = 2**25
"""Once the recorded frames of data hold this many numbers, the record starts afresh."""


@dataclass(frozen=True, eq=False)
class Action:
    """A call of one of `LiveProjection`'s methods, made when it had taken `step` steps."""

    step: int
    name: str
    arguments: dict[str, Any]


class History:
    """`actions` lead from the state `start` to the present one."""

    def __init__(self, start: State) -> None:
        self.start = start.shelved()
        self.actions: list[Action] = []
        self._undoable: deque[tuple[State, int]] = deque(maxlen=UNDO_DEPTH)
        self._cells = 0

    def __len__(self) -> int:
        return len(self._undoable)

    @property
    def is_full(self) -> bool:
        return self._cells > KEPT_CELLS

    def mark(self, now: State) -> None:
        """Undo returns to this state."""
        self._undoable.append((now.shelved(), len(self.actions)))

    def record(self, action: Action, cells: int = 0) -> None:
        self._cells += cells
        last = self.actions[-1] if self.actions else None
        if (
            last
            and last.name == action.name == "step"
            and last.arguments["dt"] == action.arguments["dt"]
        ):
            count = last.arguments["count"] + action.arguments["count"]
            self.actions[-1] = replace(last, arguments=last.arguments | {"count": count})
        else:
            self.actions.append(action)

    def undo(self) -> State:
        now, length = self._undoable.pop()
        del self.actions[length:]
        return now
