# Tests of other C libraries and kernels.
