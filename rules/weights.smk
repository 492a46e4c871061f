# Takes: the network, or files put in the weights folder by hand.
# Gives: a receipt for each verified file. No other stage downloads weights.
from stylemend.weights.register import REGISTER, weights_folder


rule fetch_weights:
    output:
        RECEIPT,
    log:
        f"{LOGS}/weights/{{name}}.log",
    wildcard_constraints:
        name=one_of([*REGISTER, "ddrm-network"]),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=lambda wildcards: {
            "folder": str(weights_folder(config["weights"])),
            "network": config["ddrm"]["network"] if wildcards.name == "ddrm-network" else None,
        },
    script:
        "../scripts/fetch_weights.py"


rule fetch_prior:
    output:
        RECEIPT.format(name="prior"),
    log:
        f"{LOGS}/weights/prior.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: compute_cores
    params:
        settings={
            "folder": str(weights_folder(config["weights"])),
            "prior": config["prior"],
            "resolution": config["resolution"],
        },
    script:
        "../scripts/fetch_prior.py"
