"""The store as one HTML page."""

from memory.report.page import write_report

__all__ = ["write_report"]
