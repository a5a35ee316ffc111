// expect: leaked=1 unjoined=0 outlived=0
// A refused withdrawal returns with the account still locked. The main thread moves on and
// forgets the account, so the statement thread never gets the lock.
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

struct account {
    pthread_mutex_t lock;
    long balance;
    long stated;
};

static bool withdraw(struct account *a, long amount)
{
    pthread_mutex_lock(&a->lock);
    if (amount > a->balance) {
#ifdef FIXED
        pthread_mutex_unlock(&a->lock);
#endif
        return false;
    }
    a->balance -= amount;
    pthread_mutex_unlock(&a->lock);
    return true;
}

static void *write_statement(void *arg)
{
    struct account *a = arg;
    pthread_mutex_lock(&a->lock);
    a->stated = a->balance;
    pthread_mutex_unlock(&a->lock);
    return NULL;
}

static __attribute__((noinline)) void scenario(void)
{
    struct account *a = calloc(1, sizeof *a);
    pthread_mutex_init(&a->lock, NULL);
    a->balance = 100;

    withdraw(a, 30);
    withdraw(a, 500);

    pthread_t thread;
    pthread_create(&thread, NULL, write_statement, a); // created-here
#ifdef FIXED
    pthread_join(thread, NULL);
    free(a);
#endif
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
