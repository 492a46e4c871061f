# Takes: the ground truth.
# Gives: each task's targets, masks and parameters, which every method shares.


rule make_targets:
    input:
        truth=TRUTH,
    output:
        TARGETS,
    log:
        f"{LOGS}/degrade/{{task}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=memory(2000),
        runtime=minutes(IMAGES / 60),
    params:
        settings=lambda wildcards: DEGRADE[wildcards.task],
    script:
        "../scripts/make_targets.py"
