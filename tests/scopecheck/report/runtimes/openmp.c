#include "job.h"

/* Declared here, since omp.h comes with only one of the two compilers. */
int omp_get_thread_num(void);

int main(int argc, char **argv)
{
    (void)argv;
    job_prepare(argc);
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() == 1)
            job_run();
        if (omp_get_thread_num() == 0 && argc > 1) {
            job_await();
            _exit(0);
        }
    }
    /* libomp joins its workers in a destructor. */
    _exit(0);
}
