# The parts of the shim that follow a program into its descendants, and through its timers.
