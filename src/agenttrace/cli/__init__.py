"""The `agenttrace` command. A command's module is imported only when it runs, so `--help` is instant."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from agenttrace.model.errors import AgentTraceError

COMMANDS = {
    "demo": "Run a scripted team end to end and write its reports.",
    "audit": "Find what went wrong in runs, and what they cost.",
    "show": "Explain one run.",
    "report": "Write the weekly cost and failure report.",
    "compare": "Compare variants on the same tasks, at their actual spend.",
    "experiment": "Run reference teams on a task file and compare them.",
    "replay": "Test a suspected cause by replaying a run with it fixed.",
    "run": "Record a program without changing its code.",
    "serve": "Collect OTLP into the store, and serve its pages.",
    "prune": "Delete old data from the store.",
    "rules": "List the rules, or explain one.",
}


# As a shell reports SIGINT and SIGPIPE. Click would give 1, which here means that the gate tripped.
INTERRUPTED, PIPE_CLOSED = 130, 141


class Failed(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        # The message may quote a file's name or contents, which must not drive the terminal.
        return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in self.message)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.FileError as error:
            # Its own status is 1, which here means that the gate tripped.
            raise Failed(error.format_message()) from error
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            # Or Python would complain at exit about what is still in the buffer.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (AgentTraceError, OSError) as error:
            raise Failed(str(error)) from error
        except Exception as error:
            if os.environ.get("AGENTTRACE_DEBUG"):
                raise
            hint = "This is a bug in agenttrace; AGENTTRACE_DEBUG=1 shows where."
            raise Failed(f"{type(error).__name__}: {error}\n{hint}") from error


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agenttrace-audit", prog_name="agenttrace")
def main() -> None:
    """Audit multi-agent LLM systems from their traces."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
