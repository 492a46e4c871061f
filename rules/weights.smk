# Takes: the network, or files put in the weights folder by hand.
# Gives: a receipt for each verified file. No other stage downloads weights.
from stylemend.pipeline.weights import OWN_NETWORKS, FetchPrior, FetchWeights
from stylemend.weights.register import REGISTER


rule fetch_weights:
    input:
        when_due(FetchWeights),
    output:
        f"{RESULTS}/weights/{{name}}.json",
    log:
        f"{RESULTS}/logs/weights/{{name}}.log",
    benchmark:
        f"{RESULTS}/logs/weights/{{name}}.tsv"
    wildcard_constraints:
        name=one_of([*REGISTER, *OWN_NETWORKS]) + "|pyiqa-[^/]+",
    localrule: True
    conda:
        ENVIRONMENT
    script:
        "../scripts/fetch_weights.py"


rule fetch_prior:
    input:
        when_due(FetchPrior),
    output:
        f"{RESULTS}/weights/prior.json",
    log:
        f"{RESULTS}/logs/weights/prior.log",
    benchmark:
        f"{RESULTS}/logs/weights/prior.tsv"
    localrule: True
    conda:
        ENVIRONMENT
    threads: compute_cores
    script:
        "../scripts/fetch_prior.py"
