# Takes: the results folder.
# Deletes: superseded results, and the pictures of photos that have left the set.


rule prune:
    input:
        current_set,
    log:
        f"{RESULTS}/logs/prune.log",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/prune.py"
