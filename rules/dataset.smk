# Takes: photos from the samples, a folder, Flickr or a manifest.
# Gives: aligned ground truth, with the audit, contact sheet, manifest and credits.
from stylemend.pipeline.align import AlignFaces
from stylemend.pipeline.collect import CollectPhotos
from stylemend.pipeline.select import SelectFaces
from stylemend.pipeline.truth import MakeTruth


rule collect_photos:
    input:
        when_due(CollectPhotos),
    output:
        f"{RESULTS}/dataset/photos.json",
    log:
        f"{RESULTS}/logs/collect.log",
    benchmark:
        f"{RESULTS}/logs/collect.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/collect_photos.py"


rule align_faces:
    input:
        when_due(AlignFaces),
        photos=f"{RESULTS}/dataset/photos.json",
        weights=receipts(AlignFaces(STUDY).weights()),
    output:
        f"{RESULTS}/dataset/faces.json",
    log:
        f"{RESULTS}/logs/align.log",
    benchmark:
        f"{RESULTS}/logs/align.tsv"
    conda:
        ENVIRONMENT
    threads: all_cores
    resources:
        mem_mb=lambda wildcards, threads, attempt: 2000 * threads * attempt,
        runtime=minutes(PLAN.photos / 30),
    script:
        "../scripts/align_faces.py"


rule select_faces:
    input:
        when_due(SelectFaces),
        photos=f"{RESULTS}/dataset/photos.json",
        faces=f"{RESULTS}/dataset/faces.json",
    output:
        selection=f"{RESULTS}/dataset/selection.json",
        audit=update(f"{RESULTS}/dataset/audit.csv"),
        sheet=update(f"{RESULTS}/dataset/review/index.html"),
        manifest=update(f"{RESULTS}/dataset/manifest.json"),
        credits=update(f"{RESULTS}/dataset/credits.html"),
    log:
        f"{RESULTS}/logs/select.log",
    benchmark:
        f"{RESULTS}/logs/select.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_faces.py"


rule make_truth:
    input:
        when_due(MakeTruth),
        selection=f"{RESULTS}/dataset/selection.json",
    output:
        f"{RESULTS}/dataset/images.json",
    log:
        f"{RESULTS}/logs/dataset.log",
    benchmark:
        f"{RESULTS}/logs/dataset.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: compute_cores
    script:
        "../scripts/make_truth.py"
