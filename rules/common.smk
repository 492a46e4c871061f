# Reads the config, and names the files that pass between stages.
import math
import re
from pathlib import Path

from snakemake.exceptions import WorkflowError

from stylemend.config import loading as configuration
from stylemend.pipeline import plan
from stylemend.errors import InputError

try:
    config.update(configuration.load(config, workflow.source_path("../config.yaml")))
    RUNS = plan.runs(config)
    IMAGES = plan.image_count(config)
    COLLECT, SELECT = plan.collect(config), plan.select(config)
    DEGRADE = {task: plan.degrade(config, task) for task in config["tasks"]}
except InputError as error:
    raise WorkflowError(str(error)) from None

SHARDS = math.ceil(IMAGES / config["images_per_job"])
RESULTS = config["results"]
LOGS = f"{RESULTS}/logs"
ENVIRONMENT = "../envs/stylemend.yaml"

RECEIPT = f"{RESULTS}/weights/{{name}}.json"
PHOTOS = f"{RESULTS}/dataset/photos.json"
FACES = f"{RESULTS}/dataset/faces.json"
SELECTION = f"{RESULTS}/dataset/selection.json"
TRUTH = f"{RESULTS}/dataset/images.json"
TARGETS = f"{RESULTS}/targets/{{task}}.json"
RESTORED = f"{RESULTS}/restored/{{run}}/{{task}}/{{shard}}.json"
REFERENCE = f"{RESULTS}/scores/pfid/reference.json"
SCORES = f"{RESULTS}/scores/{{task}}.json"
REPORT_FILES = f"{RESULTS}/.report.json"


def receipts(names):
    return expand(RECEIPT, name=names)


def restored(tasks):
    return [
        RESTORED.format(run=name, task=task, shard=shard)
        for name, run in RUNS.items()
        for task in tasks
        if task in run.tasks
        for shard in range(SHARDS)
    ]


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    task=one_of(config["tasks"]),
    shard=r"\d+",
