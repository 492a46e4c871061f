# Takes: ground truth, targets and every run's pictures.
# Gives: metrics.csv, and provenance.json, which says what the scores came from.
SCORE = {task: plan.score(config, task, RUNS) for task in config["tasks"]}


rule fit_reference:
    input:
        truth=TRUTH,
        weights=receipts([f"inception-{config['pfid']['inception']}"]),
    output:
        REFERENCE,
    log:
        f"{LOGS}/metrics/pfid/reference.log",
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000),
        runtime=minutes(IMAGES * config["pfid"]["crops"] / 10_000),
    params:
        settings=plan.pfid(config),
    script:
        "../scripts/fit_reference.py"


rule score_task:
    input:
        truth=TRUTH,
        targets=TARGETS,
        restored=lambda wildcards: restored([wildcards.task]),
        reference=[REFERENCE] if "pfid" in config["metrics"] else [],
        weights=lambda wildcards: receipts(SCORE[wildcards.task]["weights"]),
    output:
        SCORES,
    log:
        f"{LOGS}/metrics/{{task}}.log",
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000, bytes_per_pixel=4000),
        runtime=minutes(IMAGES * (len(RUNS) + 3) / 30),
    params:
        settings=lambda wildcards: SCORE[wildcards.task],
    script:
        "../scripts/score_task.py"


rule gather_metrics:
    input:
        truth=TRUTH,
        scores=expand(SCORES, task=config["tasks"]),
        restored=restored(config["tasks"]),
    output:
        metrics=f"{RESULTS}/metrics.csv",
        provenance=f"{RESULTS}/provenance.json",
    log:
        f"{LOGS}/metrics.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=plan.summary(config),
    script:
        "../scripts/gather_metrics.py"
