from pathlib import Path

from stylemend.logs import logged
from stylemend.report.figures import TaskResults
from stylemend.report.page import write_report
from stylemend.report.pictures import read_runs
from stylemend.store.entries import Index, read_json

with logged(snakemake.log[0]):
    folder, inputs = Path(snakemake.output.folder), snakemake.input
    provenance = read_json(Path(inputs.provenance)) | {"report": snakemake.params.settings}
    tasks = {
        task: TaskResults(Index.read(targets), read_runs(inputs.restored, task), chosen)
        for targets, (task, chosen) in zip(
            inputs.targets, provenance["chosen"].items(), strict=True
        )
    }
    scores = [Index.read(path) for path in inputs.scores]
    selection, truth = Index.read(inputs.selection), Index.read(inputs.truth)
    write_report(folder, provenance, selection, truth, tasks, scores)
    Index().write(Path(snakemake.output.files), watch=folder.glob("*/*"))
