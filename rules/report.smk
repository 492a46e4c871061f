# Takes: the scores and pictures.
# Gives: report/index.html, with the paper's tables (CSV, LaTeX) and figures beside it.
from stylemend.pipeline.report import WriteReport


rule write_report:
    input:
        when_due(WriteReport, shards=SHARDS),
        summary=f"{RESULTS}/scores/summary/index.json",
        selection=f"{RESULTS}/dataset/selection.json",
        truth=f"{RESULTS}/dataset/images.json",
        targets=expand(rules.make_targets.output, task=TASKS),
        restored=restored(TASKS),
        scores=expand(rules.score_task.output, task=TASKS),
    output:
        done=f"{RESULTS}/report/index.json",
        page=update(f"{RESULTS}/report/index.html"),
        folder=report(
            directory(f"{RESULTS}/.report-for-snakemake"),
            htmlindex="index.html",
            category="Report",
        ),
    log:
        f"{RESULTS}/logs/report.log",
    benchmark:
        f"{RESULTS}/logs/report.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    params:
        shards=SHARDS,
    script:
        "../scripts/write_report.py"
