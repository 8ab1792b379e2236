"""`agenttrace rules`"""

import click


@click.command()
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the full reference, or NAME's part of it, as Markdown.")
def rules(name: str | None, markdown: bool) -> None:
    """List the rules, or explain the one called NAME."""
    from agenttrace.analyzers import catalogue

    if markdown:
        click.echo(catalogue.page(catalogue.find(name)) if name else catalogue.reference(), nl=False)
        return

    from rich.markdown import Markdown
    from rich.table import Table

    from agenttrace.cli.terminal import Terminal

    console = Terminal(markup=False, highlight=False)
    if name:
        console.print(Markdown(catalogue.page(catalogue.find(name))))
        return
    families = catalogue.by_family()
    width = max(len(rule.name) for members in families.values() for rule in members)
    for title, members in families.items():
        table = Table(box=None, show_header=False)
        table.add_column(style="cyan", min_width=width, no_wrap=True)
        table.add_column(style="dim", min_width=len("1.1"))
        table.add_column()
        for rule in members:
            table.add_row(rule.name, rule.mast, rule.summary)
        console.print(title, style="bold")
        console.print(table, "")
    console.print("`agenttrace rules NAME` explains one. The numbers are MAST failure modes.")
