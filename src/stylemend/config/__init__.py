"""The typed settings, and the study that they describe."""

from stylemend.config.loading import workflow_folder

__all__ = ["workflow_folder"]
