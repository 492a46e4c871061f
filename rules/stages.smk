# A target for each stage.
METHODS_WEIGHTS = {
    name for run in STUDY.runs.values() if run.tasks for name in run.method.weights()
}
METRICS_WEIGHTS = {name for task in TASKS for name in ScoreTask(STUDY, task, SHARDS).weights()}


rule weights:
    input:
        receipts(sorted({*AlignFaces(STUDY).weights(), *METHODS_WEIGHTS, *METRICS_WEIGHTS})),


rule collect:
    input:
        rules.collect_photos.output,


rule align:
    input:
        rules.align_faces.output,


rule dataset:
    input:
        rules.make_truth.output,


rule degrade:
    input:
        expand(rules.make_targets.output, task=TASKS),


rule restore:
    input:
        rules.degrade.input,
        restored(TASKS),


rule metrics:
    input:
        rules.gather_metrics.output,
        rules.compare_precisions.output if CONFIG.self_check else [],


rule report:
    input:
        rules.metrics.input,
        rules.write_report.output,
