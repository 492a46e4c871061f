# Takes: the ground truth.
# Gives: each task's targets, masks and parameters, which every method shares.
from stylemend.pipeline.degrade import MakeTargets


rule make_targets:
    input:
        when_due(MakeTargets),
        truth=f"{RESULTS}/dataset/images.json",
    output:
        f"{RESULTS}/targets/{{task}}.json",
    log:
        f"{RESULTS}/logs/degrade/{{task}}.log",
    benchmark:
        f"{RESULTS}/logs/degrade/{{task}}.tsv"
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(2000),
        runtime=minutes(IMAGES / 60),
    script:
        "../scripts/make_targets.py"
