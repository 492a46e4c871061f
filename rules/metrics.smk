# Takes: ground truth, targets and every run's pictures.
# Gives: metrics.csv, and provenance.json, which says what the scores came from.
from stylemend.pipeline.gather import GatherMetrics
from stylemend.pipeline.precision import ComparePrecisions
from stylemend.pipeline.reference import FitReference
from stylemend.pipeline.score import ScoreTask


rule fit_reference:
    input:
        when_due(FitReference),
        truth=f"{RESULTS}/dataset/images.json",
        weights=receipts([FitReference(STUDY).inception]),
    output:
        f"{RESULTS}/scores/pfid/reference.json",
    log:
        f"{RESULTS}/logs/metrics/pfid/reference.log",
    benchmark:
        f"{RESULTS}/logs/metrics/pfid/reference.tsv"
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000),
        runtime=minutes(IMAGES * CONFIG.pfid.crops / 10_000),
    script:
        "../scripts/fit_reference.py"


rule score_task:
    input:
        when_due(ScoreTask, shards=SHARDS),
        truth=f"{RESULTS}/dataset/images.json",
        targets=f"{RESULTS}/targets/{{task}}.json",
        restored=lambda wildcards: restored([wildcards.task]),
        reference=rules.fit_reference.output if FitReference(STUDY).set_metrics else [],
        weights=lambda wildcards: receipts(ScoreTask(STUDY, wildcards.task, SHARDS).weights()),
    output:
        f"{RESULTS}/scores/{{task}}.json",
    log:
        f"{RESULTS}/logs/metrics/{{task}}.log",
    benchmark:
        f"{RESULTS}/logs/metrics/{{task}}.tsv"
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000, bytes_per_pixel=4000),
        runtime=minutes(IMAGES * (len(STUDY.runs) + 3) / 30),
    params:
        shards=SHARDS,
    script:
        "../scripts/score_task.py"


rule compare_precisions:
    input:
        when_due(ComparePrecisions),
        truth=f"{RESULTS}/dataset/images.json",
        targets=f"{RESULTS}/targets/{TASKS[0]}.json",
        weights=receipts(["prior", "vgg16"]),
    output:
        f"{RESULTS}/scores/precisions/index.json",
    log:
        f"{RESULTS}/logs/metrics/precisions/compare.log",
    benchmark:
        f"{RESULTS}/logs/metrics/precisions/compare.tsv"
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000, bytes_per_pixel=8000),
        runtime=minutes(20),
    script:
        "../scripts/compare_precisions.py"


rule gather_metrics:
    input:
        when_due(GatherMetrics, shards=SHARDS),
        truth=f"{RESULTS}/dataset/images.json",
        scores=expand(rules.score_task.output, task=TASKS),
        restored=restored(TASKS),
    output:
        done=f"{RESULTS}/scores/summary/index.json",
        metrics=update(f"{RESULTS}/metrics.csv"),
        provenance=update(f"{RESULTS}/provenance.json"),
    log:
        f"{RESULTS}/logs/metrics.log",
    benchmark:
        f"{RESULTS}/logs/metrics.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        shards=SHARDS,
    script:
        "../scripts/gather_metrics.py"
