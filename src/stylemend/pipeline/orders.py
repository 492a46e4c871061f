"""What the user's command line tells a job beyond its config: to redo, or to accept old code.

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


def begin() -> None:
    os.environ[VARIABLE] = secrets.token_hex(8)


def add(order: str) -> None:
    if order not in os.environ[VARIABLE].split(","):
        os.environ[VARIABLE] += f",{order}"


def redo(index: Path) -> str:
    return digest(str(index))[:10]


def policy_for(index: Path) -> Policy:
    name, *given = os.environ.get(VARIABLE, "").split(",")
    return Policy(ACCEPT_OLD_CODE in given, forced_by=name if redo(index) in given else "")
