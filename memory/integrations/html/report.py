"""The released import path of `write_report`."""

from memory.report.report import write_report

__all__ = ["write_report"]
