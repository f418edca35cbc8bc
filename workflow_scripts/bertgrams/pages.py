"""Self-contained HTML pages. Every value is escaped, and a page runs no script."""

from pathlib import Path
from typing import Any

import jinja2

from bertgrams.tables import printable, write_lines


def _rounded(cell: str) -> str:
    try:
        return cell if cell.isdigit() or "." not in cell else f"{float(cell):.4g}"
    except ValueError:
        return cell


def write_page(path: Path, template: Path, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["rounded"] = _rounded
    write_lines(path, [printable(environment.get_template(template.name).render(values))])
