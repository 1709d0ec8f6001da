"""Measures firesteel against its peers, on the same data, one process at a time.

`data` makes the input files, `suites` say what to run and tabulate the results, and `peers` is the
other side's counterpart of `main.rs`. To add a row, extend a suite's list. To add a kind of work,
write a suite, list it in `__main__.SUITES`, and give `main.rs` and `peers` a job of that name.
"""
