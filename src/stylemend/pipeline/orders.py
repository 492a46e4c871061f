"""What the user's command line tells a job beyond its config: to redo, to accept old code, or to
be quiet.

It travels in the environment, which reaches a cluster's nodes too. There Snakemake forces every
job, so a job cannot tell by itself whether the user asked for that.
"""

import os
import secrets
from pathlib import Path

from stylemend.files import digest
from stylemend.store.entries import Policy

VARIABLE = "STYLEMEND_ORDERS"
ACCEPT_OLD_CODE = "accept-old-code"
QUIET = "quiet"  # the run shows progress and errors for all its jobs


def begin() -> None:
    os.environ[VARIABLE] = secrets.token_hex(8)


def add(order: str) -> None:
    if not given(order):
        os.environ[VARIABLE] += f",{order}"


def given(order: str) -> bool:
    return order in os.environ.get(VARIABLE, "").split(",")


def redo(index: Path) -> str:
    return digest(str(index))[:10]


def policy_for(index: Path) -> Policy:
    this_run = os.environ.get(VARIABLE, "").partition(",")[0]
    return Policy(given(ACCEPT_OLD_CODE), forced_by=this_run if given(redo(index)) else "")
