"""Runs the command as a user would."""

import json

from click.testing import CliRunner

from agenttrace.cli import main


def agenttrace(*arguments, **options):
    return CliRunner().invoke(
        main, [str(argument) for argument in arguments], catch_exceptions=False, **options
    )


def audit_json(*arguments):
    done = agenttrace("audit", *arguments, "--json", "-")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)
