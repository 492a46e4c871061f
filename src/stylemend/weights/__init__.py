"""Pretrained files: the register, and downloading."""
