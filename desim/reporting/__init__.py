"""One self-contained HTML file for a run, a comparison or a sweep."""

from .pages import report

__all__ = ["report"]
