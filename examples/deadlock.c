/* Two threads take the same two locks in opposite orders, so the program never ends. */
#include <pthread.h>
#include <stddef.h>

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one; /* makes the unlucky timing happen on every run */

static void *debit(void *result)
{
    pthread_mutex_lock(&accounts_lock);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&journal_lock);
    pthread_mutex_unlock(&journal_lock);
    pthread_mutex_unlock(&accounts_lock);
    return result;
}

static void *credit(void *result)
{
    pthread_mutex_lock(&journal_lock); /* the bug: accounts_lock should come first */
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(&accounts_lock);
    pthread_mutex_unlock(&accounts_lock);
    pthread_mutex_unlock(&journal_lock);
    return result;
}

int main(void)
{
    pthread_barrier_init(&both_hold_one, NULL, 2);
    pthread_t debits, credits;
    pthread_create(&debits, NULL, debit, NULL);
    pthread_create(&credits, NULL, credit, NULL);
    pthread_join(debits, NULL);
    pthread_join(credits, NULL);
    return 0;
}
