# Takes: a task's targets, and weights.
# Gives: one run's pictures for a shard of the images. A run is a method with one choice of settings.
from stylemend.pipeline.predictions import ImportPredictions
from stylemend.pipeline.restore import RestoreImages
from stylemend.restoration.methods import Predictions

IMPORTED = [name for name, run in STUDY.runs.items() if isinstance(run.method, Predictions)]


rule restore_images:
    input:
        when_due(RestoreImages, shards=SHARDS),
        targets=f"{RESULTS}/targets/{{task}}.json",
        weights=lambda wildcards: receipts(STUDY.runs[wildcards.run].method.weights()),
    output:
        f"{RESULTS}/restored/{{run}}/{{task}}/{{shard}}.json",
    log:
        f"{RESULTS}/logs/restore/{{run}}/{{task}}/{{shard}}.log",
    benchmark:
        f"{RESULTS}/logs/restore/{{run}}/{{task}}/{{shard}}.tsv"
    wildcard_constraints:
        run=one_of(name for name in STUDY.runs if name not in IMPORTED),
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000, bytes_per_pixel=8000),
        runtime=restore_minutes,
    params:
        shards=SHARDS,
    script:
        "../scripts/restore_images.py"


rule import_predictions:
    input:
        when_due(ImportPredictions, shards=SHARDS),
        targets=f"{RESULTS}/targets/{{task}}.json",
    output:
        f"{RESULTS}/restored/{{run}}/{{task}}/{{shard}}.json",
    log:
        f"{RESULTS}/logs/restore/{{run}}/{{task}}/{{shard}}.log",
    benchmark:
        f"{RESULTS}/logs/restore/{{run}}/{{task}}/{{shard}}.tsv"
    wildcard_constraints:
        run=one_of(IMPORTED),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        shards=SHARDS,
    script:
        "../scripts/import_predictions.py"
