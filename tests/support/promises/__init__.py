"""Record what a release promises, and find what today's code has broken.

Each module describes one kind of promise from whichever memcastle is imported. `__main__` saves those
descriptions at a release, and the tests in `tests/released/` compare them with today's.
"""
