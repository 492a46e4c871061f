# Reads the config, and lets each job's index, not Snakemake's memory, decide whether it is due.
import atexit
import re
import sys
from functools import cache

from snakemake.exceptions import WorkflowError
from snakemake.settings.enums import RerunTrigger

from stylemend.config.loading import with_defaults
from stylemend.config.study import Study
from stylemend.errors import InputError
from stylemend.pipeline import orders
from stylemend.pipeline.plan import Plan
from stylemend.pipeline.prune import has_the_last_runs_dataset, prunable

try:
    config.update(with_defaults(config, workflow.source_path("../config.yaml")))
    STUDY = Study.of(config)
    PLAN = Plan(STUDY)
    IMAGES, SHARDS = PLAN.images, PLAN.shards
except InputError as error:
    raise WorkflowError(str(error)) from None

CONFIG, TASKS = STUDY.config, list(STUDY.tasks)
RESULTS = str(CONFIG.results)
ENVIRONMENT = "../envs/stylemend.yaml"
OURS = {}  # the library's job for each index that Snakemake has asked about
say_once = cache(logger.warning)

if workflow.is_main_process:
    orders.begin()
    for note in STUDY.notes():
        logger.warning(note)


envvars:
    orders.VARIABLE,


def when_due(kind, **fixed):
    """An input function that adds no input. It has Snakemake run the job if the job is due."""

    def check(wildcards):
        if workflow.is_main_process:
            job = kind(STUDY, **wildcards, **fixed)
            OURS[index := f"{RESULTS}/{job.index.format_map(vars(job))}"] = job
            if (why := why_due(job)) is not None:
                workflow.dag.forcefiles.add(index)
                if why:
                    say_once(why)
            mention_pruning_at_the_end()
        return []

    return check


def ours(snakemakes_job):
    return next((OURS[file] for file in snakemakes_job.output if file in OURS), None)


def why_due(job):
    asked = workflow.dag_settings
    forced = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
    names = (getattr(rules, job.rule).rule.name, getattr(rules, job.stage).rule.name)
    if accept_old_code := RerunTrigger.CODE not in workflow.rerun_triggers:
        orders.add(orders.ACCEPT_OLD_CODE)
    if asked.forceall or not forced.isdisjoint([*names, str(job.index_file)]):
        orders.add(orders.redo(job.index_file))
        return f"Redoing {job.label}, as you asked, and what then differs."
    try:
        return job.why_due(accept_old_code)
    except InputError as error:
        raise WorkflowError(str(error)) from None


@cache
def mention_pruning_at_the_end():
    @atexit.register
    def mention():
        if count := sum(1 for _ in prunable(STUDY)):
            print(
                f"{count} results are superseded, or show photos that have left the set. "
                "The stage `prune` deletes them.",
                file=sys.stderr,
            )


def current_set(wildcards):
    """What `prune` waits for."""
    if len(workflow.dag_settings.targets) > 1:
        raise WorkflowError("Run `prune` on its own, so that it deletes nothing that a job needs.")
    return rules.select_faces.output.selection if has_the_last_runs_dataset(STUDY) else []


def receipts(names):
    return expand(f"{RESULTS}/weights/{{name}}.json", name=names)


def restored(tasks):
    return [
        f"{RESULTS}/restored/{run.name}/{task}/{shard}.json"
        for task in tasks
        for run in STUDY.runs_on(task)
        for shard in range(SHARDS)
    ]


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    task=one_of(TASKS),
    shard=r"\d+",
