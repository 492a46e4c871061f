# Takes: a task's targets, and weights.
# Gives: one run's pictures for a shard of the images. A run is a method with one choice of settings.


rule restore_images:
    input:
        targets=TARGETS,
        weights=lambda wildcards: receipts(RUNS[wildcards.run].weights),
    output:
        RESTORED,
    log:
        f"{LOGS}/restore/{{run}}/{{task}}/{{shard}}.log",
    wildcard_constraints:
        run=one_of(name for name, run in RUNS.items() if run.entry),
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000, bytes_per_pixel=8000),
        runtime=restore_minutes,
    params:
        settings=lambda wildcards: plan.restore(config, RUNS[wildcards.run]),
        work=lambda wildcards: {"shards": SHARDS, "steps": RUNS[wildcards.run].steps},
    script:
        "../scripts/restore_images.py"


rule import_predictions:
    input:
        targets=TARGETS,
    output:
        RESTORED,
    log:
        f"{LOGS}/restore/{{run}}/{{task}}/{{shard}}.log",
    wildcard_constraints:
        run=one_of(name for name, run in RUNS.items() if run.predictions),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: plan.predictions(RUNS[wildcards.run], wildcards.task),
        work={"shards": SHARDS},
    script:
        "../scripts/import_predictions.py"
