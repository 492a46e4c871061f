# Takes: the scores and pictures.
# Gives: report/index.html, with the paper's tables (CSV, LaTeX) and figures beside it.


rule write_report:
    input:
        provenance=rules.gather_metrics.output.provenance,
        selection=SELECTION,
        truth=TRUTH,
        targets=expand(TARGETS, task=config["tasks"]),
        restored=restored(config["tasks"]),
        scores=expand(SCORES, task=config["tasks"]),
    output:
        folder=report(directory(f"{RESULTS}/report"), htmlindex="index.html", category="Report"),
        page=f"{RESULTS}/report/index.html",
        files=REPORT_FILES,
    log:
        f"{LOGS}/report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=config["report"],
    script:
        "../scripts/write_report.py"
