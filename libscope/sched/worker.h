/* The threads that run jobs. */
#pragma once

/* Takes a struct thread that the pool already counts as searching. */
void *scope__worker_main(void *thread);
