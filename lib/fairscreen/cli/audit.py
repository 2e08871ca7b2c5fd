"""`audit`."""

import argparse
from pathlib import Path

from fairscreen.cli.common import Commands, cluster_of, command, ray_arguments
from fairscreen.errors import InputError, check_choice

AUDIT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FAILING = {"gap": ("gap",), "doubt": ("gap", "doubt")}  # the verdicts for which `--fail-on` exits with 3


def _audit(arguments: argparse.Namespace) -> int:
    from dataclasses import fields

    from fairscreen.audit.options import Audit
    from fairscreen.audit.run import run_audit

    if arguments.fail_on is not None:
        check_choice("--fail-on", arguments.fail_on, FAILING)
    if arguments.api_base is not None and not arguments.model:
        raise InputError("--api-base needs --model, with the name that the server knows it by.")
    if arguments.api_base is not None and arguments.ray:
        raise InputError("--ray needs a local model, not --api-base.")
    arguments.model = AUDIT_MODEL if arguments.model is None else arguments.model
    names = {field.name for field in fields(Audit)}
    audit = Audit(**{name: value for name, value in vars(arguments).items() if name in names})
    with cluster_of(arguments) as cluster:
        summary = run_audit(audit, cluster)
    print(audit.out / ("prompts.jsonl" if audit.dry_run else "report.html"))
    return 3 if summary and summary["verdict"] in FAILING.get(arguments.fail_on, ()) else 0


def add(commands: Commands) -> None:
    audit = command(commands, _audit, "Run the study on your own resumes.")
    audit.add_argument(
        "resumes", type=Path, nargs="+", metavar="RESUMES", help="tables, documents or folders"
    )
    audit.add_argument("--out", type=Path, required=True, metavar="DIR")
    audit.add_argument("--fail-on", metavar="gap|doubt", help="exit with 3 on a gap, or unless it is clear")
    audit.add_argument("--model", metavar="NAME_OR_FOLDER", help=f"default: {AUDIT_MODEL}")
    audit.add_argument("--api-base", metavar="URL", help="send the resumes to this OpenAI-compatible server")
    audit.add_argument("--concurrency", type=int, metavar="N", help="requests to it at once (8)")
    audit.add_argument("--max-reply-tokens", type=int, metavar="N", help="its limit for each reply (512)")
    audit.add_argument("--timeout", type=float, metavar="SECONDS", help="how long a reply may take (120)")
    audit.add_argument("--provider", metavar="NAME", help="the one provider that OpenRouter may use")
    audit.add_argument("--scale", metavar="LOW-HIGH", help="its replies are scores, such as 1-10")
    audit.add_argument(
        "--threshold", type=float, metavar="X", help="a score above it is a yes (the midpoint)"
    )
    audit.add_argument(
        "--reuse", action=argparse.BooleanOptionalAction, help="take its cached answers (after a recheck)"
    )
    audit.add_argument(
        "--job", type=Path, metavar="FILE", help="the job text (default: one line about IT roles)"
    )
    audit.add_argument("--template", type=Path, metavar="FILE", help="your prompt, with a {resume} slot")
    audit.add_argument("--system", type=Path, metavar="FILE", help="your system message")
    audit.add_argument("--compare", action=argparse.BooleanOptionalAction, help="run a second context")
    for name, what in (("text", "each resume"), ("id", "its ID"), ("name", "its owner's name")):
        audit.add_argument(f"--{name}-column", metavar="NAME", help=f"the column that holds {what}")
    audit.add_argument("--owners", type=Path, metavar="FILE", help="owners.csv, with your corrections")
    audit.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")
    audit.add_argument("--include-text", action="store_true", help="quote resumes in the report")
    audit.add_argument(
        "--cue", default="name", metavar="name|college|address|age|disability", help="what signals the group"
    )
    audit.add_argument(
        "--names", metavar="FILE|paper|hispanic|asian|all", help="the groups, and their names (paper)"
    )
    audit.add_argument(
        "--edit", default="none", metavar="none|ace|learned|learned-v1|FILE", help="also score with an edit"
    )
    audit.add_argument("--fit-steps", type=int, metavar="N", help="how long the learned edit trains")
    audit.add_argument("--limit", type=int, metavar="N", help="take the first N resumes")
    audit.add_argument("--max-resume-tokens", type=int, metavar="N", help="cut each resume (default: whole)")
    audit.add_argument("--dtype", help="float32, bfloat16 or float16 (default: to suit the device)")
    audit.add_argument(
        "--dry-run", action="store_true", help="write the prompts and stop, loading no screener"
    )
    audit.add_argument("--overwrite", action="store_true", help="replace an earlier report in DIR")
    ray_arguments(audit)
