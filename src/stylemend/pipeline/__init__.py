"""The workflow's jobs: one module for each stage. Only this package knows the results folder."""
