# Tests of what the shim must leave as it is.
