"""Standard output, for reports."""

from rich.console import Console


class Terminal(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with status 1, which here means that the gate tripped.
        raise BrokenPipeError
