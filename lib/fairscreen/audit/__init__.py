"""Run the study on a user's resumes and model, and write a report."""

from fairscreen.audit.options import Audit
from fairscreen.audit.run import run_audit

__all__ = ["Audit", "run_audit"]
