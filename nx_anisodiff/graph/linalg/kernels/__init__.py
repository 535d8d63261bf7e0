"""Compiled loops. Most work on rows ``start`` to ``stop``, and all release the GIL.

A row's sums are always added in the same order, so results do not depend on how rows are shared
among threads. numba's own ``parallel=True`` is avoided: depending on its threading layer, it aborts
under two Python threads or after ``fork``. `engine.Engine` states what each loop computes.
"""
