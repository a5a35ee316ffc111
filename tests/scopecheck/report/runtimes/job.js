// Uses the thread pool, then leaves without waiting for the event loop to drain.
require("node:fs").open("/dev/null", () => process.exit(0));
