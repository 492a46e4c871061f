# Takes: photos from the samples, a folder, Flickr or a manifest.
# Gives: aligned ground truth, with the audit, contact sheet, manifest and credits.


rule collect_photos:
    output:
        PHOTOS,
    log:
        f"{LOGS}/collect.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=COLLECT,
    script:
        "../scripts/collect_photos.py"


rule align_faces:
    input:
        photos=PHOTOS,
        weights=receipts(plan.align(config)["weights"]),
    output:
        FACES,
    log:
        f"{LOGS}/align.log",
    conda:
        ENVIRONMENT
    threads: all_cores
    resources:
        mem_mb=lambda wildcards, threads, attempt: 2000 * threads * attempt,
        runtime=minutes(plan.photo_count(config) / 30),
    params:
        settings=plan.align(config),
    script:
        "../scripts/align_faces.py"


rule select_faces:
    input:
        photos=PHOTOS,
        faces=FACES,
    output:
        selection=SELECTION,
        audit=f"{RESULTS}/dataset/audit.csv",
        sheet=f"{RESULTS}/dataset/review/index.html",
        manifest=f"{RESULTS}/dataset/manifest.json",
        credits=f"{RESULTS}/dataset/credits.html",
    log:
        f"{LOGS}/select.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=SELECT,
    script:
        "../scripts/select_faces.py"


rule make_truth:
    input:
        selection=SELECTION,
    output:
        TRUTH,
    log:
        f"{LOGS}/dataset.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: compute_cores
    params:
        settings=plan.truth(config),
    script:
        "../scripts/make_truth.py"
