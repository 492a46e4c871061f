# Takes: the weights, and whatever results there are. It needs no photos.
# Gives: the time and disk space still to go, on the terminal and in logs/estimate.txt.


rule estimate:
    input:
        receipts(sorted(METHODS_WEIGHTS | METRICS_WEIGHTS)),
    log:
        f"{RESULTS}/logs/estimate.log",
        table=f"{RESULTS}/logs/estimate.txt",
    conda:
        ENVIRONMENT
    threads: compute_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(4000, bytes_per_pixel=8000),
        runtime=minutes(50),
    params:
        at_once=jobs_at_once,
    script:
        "../scripts/estimate.py"
