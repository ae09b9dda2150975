import signal

from hypothesis import settings

# Seeded, so that a run is repeatable; no deadline, since the first call of a kernel compiles it.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
