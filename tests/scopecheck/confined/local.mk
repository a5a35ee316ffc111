# Tests of checks in containers and sandboxes, where some looks are refused.
