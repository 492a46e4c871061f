"""The typed settings."""

from stylemend.config.loading import workflow_folder

__all__ = ["workflow_folder"]
