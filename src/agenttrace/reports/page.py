"""Renders a template as one HTML file that can load nothing and run no script but its own."""

import hashlib
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from agenttrace.analyzers.wording import counted
from agenttrace.reports import formatting, wording
from agenttrace.reports.safe_text import defused

_FILTERS = ("number", "compact", "money", "duration", "percent", "moment", "clip", "share")

environment = Environment(
    loader=PackageLoader("agenttrace", "reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
environment.filters |= {name: getattr(formatting, name) for name in _FILTERS} | {"counted": counted}
environment.globals["wording"] = wording


def render_page(template: str, *, styles: Sequence[str] = (), **context: object) -> str:
    """Render a template that extends `templates/base.html`, adding `styles` to the shared style sheet.

    Paths are relative to this package. The policy forbids `style` attributes: use classes, and SVG
    attributes for sizes.
    """
    style = "\n".join(map(_asset, ("static/page.css", *styles)))
    script = _asset("static/page.js")
    policy = (
        f"default-src 'none'; style-src '{_digest(style)}'; script-src '{_digest(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = environment.get_template(template)
    return defused(page.render(context, style=Markup(style), script=Markup(script), policy=policy))


def render_part(template: str, **context: object) -> Markup:
    """Render a piece of a page, for a caller that must know its size before including it."""
    return Markup(defused(environment.get_template(template).render(context)))


@cache
def _asset(path: str) -> str:
    return files("agenttrace.reports").joinpath(path).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return "sha256-" + b64encode(hashlib.sha256(source.encode()).digest()).decode()
