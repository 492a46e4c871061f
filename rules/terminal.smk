# What a person sees: progress, then the main scores or the failures. Snakemake's own detail goes to
# its log, and to the terminal too with --verbose. A workflow that uses ours as a module has its own.
import logging

from snakemake_interface_logger_plugins.common import LogEvent

from stylemend.pipeline import closing, progress


def is_for_people(record):
    event, text = getattr(record, "event", None), str(record.msg)
    # `onerror` lists failed jobs with their causes.
    if event == LogEvent.JOB_ERROR:
        scheduler_said.update({Path(log): record.rule_msg for log in record.log[:1]})
        return False
    if monitor and re.search("CalledProcessError|Exiting because|At least one job", text):
        return False
    if event == LogEvent.RUN_INFO and workflow.dryrun:
        is_new = text not in tables  # a dry run counts its jobs twice
        tables.add(text)
        return is_new
    return record.levelno >= logging.WARNING or text.startswith(("Nothing to", "This was a dry"))


def start_monitor(jobs):
    global monitor
    weigh, dag = progress.Weigher(PLAN, on_gpu=bool(wants_gpu(None))), workflow.dag
    watched = [
        progress.Watched(
            Path(job.log[0]),
            weigh(ours(job)),
            lambda job=job: dag.finished(job) or job in workflow.scheduler.failed,
        )
        for job in jobs
    ]
    monitor = progress.Monitor(watched)
    monitor.start()


def close(jobs, failed=None):
    if monitor:
        monitor.stop()
    ran, lines = {job.rule.name for job in jobs if workflow.dag.finished(job)}, []
    if "estimate" in ran:
        lines += Path(rules.estimate.log.table).read_text().splitlines()
    if "train_mend" in ran:
        hint = {
            "mend": "To use this network, set mend.network to",
            "drafter": "To use this drafter, set mend.drafter to",
            "gauge": "The gauge is",
        }[CONFIG.train.network]
        lines.append(f"{hint} {TrainMend(STUDY).network_file}")
    if "gather_metrics" in ran or "write_report" in ran:
        lines += closing.main_scores(STUDY, SHARDS)
    if CONFIG.self_check and any(job.rule.name == "gather_metrics" for job in workflow.dag.jobs):
        lines += closing.checklist(STUDY, SHARDS)
    if failed is not None:
        lines += progress.failures([Path(job.log[0]) for job in failed], scheduler_said)
    if "write_report" in ran:
        lines.append(f"The report is {rules.write_report.output.page}")
    logger.warning("\n".join(lines) or "Done.")


monitor, JOBS, tables, scheduler_said = None, [], set(), {}
if workflow.is_main_process and not workflow.output_settings.verbose:
    orders.add(orders.QUIET)
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(is_for_people)


onstart:
    JOBS.extend(job for job in workflow.dag.needrun_jobs() if job.log)
    try:
        prepare(JOBS)
    except InputError as error:
        raise WorkflowError(str(error)) from None
    if JOBS:
        start_monitor(JOBS)


onsuccess:
    close(JOBS)


onerror:
    close(JOBS, [job for job in workflow.scheduler.failed if job.log])
