# Takes: the prior, and VGG for the loss. It needs no photos.
# Gives: a network for the method `mend`. Like `estimate`, it runs only when it is named.
from stylemend.pipeline.train import TrainMend


rule train_mend:
    input:
        when_due(TrainMend),
        receipts(["prior", "vgg16"]),
    output:
        f"{RESULTS}/training/index.json",
    log:
        f"{RESULTS}/logs/train.log",
    benchmark:
        f"{RESULTS}/logs/train.tsv"
    conda:
        ENVIRONMENT
    threads: all_cores
    resources:
        gpu=wants_gpu,
        mem_mb=memory(8000),
        runtime=train_minutes,
    script:
        "../scripts/train_mend.py"


rule train:
    input:
        rules.train_mend.output,
