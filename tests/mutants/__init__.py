"""Proof that the tests can fail: each layer and guard is switched off in turn, in a scratch build.

    tools/test mutants                      every row of table.py
    tools/test mutants -- landlock sweep    the rows whose names hold one of these words

A row passes if its tests pass on the unchanged build, and on the mutant each of them fails while
test_vitals.py still passes. A mutant that does not build, does not start or hangs proves nothing, and
fails its row. A mutant runs nowhere but in a test network of its own.
"""
