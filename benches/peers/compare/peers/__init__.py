"""Runs one job for one peer. Libraries are imported on use, so a process holds only its own."""
