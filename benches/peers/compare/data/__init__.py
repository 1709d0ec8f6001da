"""The input files, made afresh by each run."""
