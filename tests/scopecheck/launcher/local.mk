# Tests of signals, descendants and statuses under the launcher.
