import click
from agenttrace.cli import options


@click.command()
@options.paths_argument
@options.json_option
def audit(paths, json_file):
    from agenttrace.pipeline.api import audit
    from agenttrace.reports.json import audit_document, write_json

    result = audit(paths)
    write_json(audit_document(result.runs, result.skipped), json_file)
