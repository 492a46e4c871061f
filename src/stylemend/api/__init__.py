"""The workflow's three main stages for tensors in memory: `degrade`, `restore` and `score`.

Images are (B, 3, S, S) in [0, 1]. As in the workflow, each stage rounds them to 8 bits.
"""
