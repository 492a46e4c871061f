# A target for each stage. Each lists the stages before it, so that deleted results come back.
from stylemend.store.entries import is_intact

NEEDED_WEIGHTS = {
    *plan.align(config)["weights"],
    *(name for run in RUNS.values() if run.tasks for name in run.weights),
    *(name for settings in SCORE.values() for name in settings["weights"]),
}


rule weights:
    input:
        receipts(sorted(NEEDED_WEIGHTS)),


rule collect:
    input:
        PHOTOS,


rule align:
    input:
        rules.collect.input,
        FACES,


rule dataset:
    input:
        rules.align.input,
        rules.select_faces.output,
        TRUTH,


rule degrade:
    input:
        rules.dataset.input,
        expand(TARGETS, task=config["tasks"]),


rule restore:
    input:
        rules.degrade.input,
        receipts(sorted({name for run in RUNS.values() if run.tasks for name in run.weights})),
        restored(config["tasks"]),


rule metrics:
    input:
        rules.restore.input,
        rules.weights.input,
        [REFERENCE] if "pfid" in config["metrics"] else [],
        expand(SCORES, task=config["tasks"]),
        rules.gather_metrics.output,


rule report:
    input:
        rules.metrics.input,
        rules.write_report.output,


# Snakemake sees only the indexes. One whose files are gone must go too, or its job would not rerun.
if workflow.is_main_process:
    indexes = [*rules.weights.input, PHOTOS, FACES, TRUTH, REFERENCE, REPORT_FILES]
    indexes += expand(TARGETS, task=config["tasks"]) + restored(config["tasks"])
    for index in map(Path, indexes):
        if index.exists() and not is_intact(index):
            index.unlink(missing_ok=True)
