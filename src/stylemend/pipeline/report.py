"""The `report` stage: hand every result to the report, and save the files that it makes."""

from dataclasses import dataclass
from typing import Any

from stylemend.files import read_json, write_bytes
from stylemend.pipeline.degrade import MakeTargets
from stylemend.pipeline.gather import PROVENANCE_FORMAT, GatherMetrics
from stylemend.pipeline.job import Job
from stylemend.pipeline.restore import pictures_of, read_runs
from stylemend.pipeline.score import ScoreTask
from stylemend.pipeline.select import SelectFaces
from stylemend.pipeline.truth import MakeTruth
from stylemend.store.entries import Index, Made

# Snakemake's own report takes a whole folder, and deletes it before each job. So it gets a copy.
COPY = ".report-for-snakemake"


@dataclass
class WriteReport(Job[Index]):
    shards: int
    rule, stage, index = "write_report", "report", "report/index.json"

    def settings(self) -> dict[str, Any]:
        return {"report": self.config.report}

    def work(self) -> Index:
        from stylemend.report import page
        from stylemend.report.findings import Findings, TaskResults

        study, tasks, scores = self.study, {}, list[dict[str, Any]]()
        for name, task in study.tasks.items():
            source, scored = (
                MakeTargets(study, name),
                self.read(ScoreTask(study, name, self.shards)),
            )
            targets, runs = self.read(source), read_runs(self, name, self.shards)
            pictures = pictures_of(targets, runs)
            tasks[name] = TaskResults(task, targets, source.load, runs, pictures, scored.chosen)
            scores += map(vars, scored.scores)
        self.read(GatherMetrics(study, self.shards))
        provenance = read_json(self.folder / "provenance.json", PROVENANCE_FORMAT)
        truth = {
            n: entry.file("truth.png") for n, entry in self.read(MakeTruth(study)).entries.items()
        }
        findings = Findings(study, self.read(SelectFaces(study)), truth, tasks, scores, provenance)
        files = page.build(findings, self.folder / "report")
        for name, content in files.items():
            write_bytes(self.folder / COPY / name, content)
        return self.publish("report", Made(files))
