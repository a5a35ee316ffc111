/* A test that knows nothing of scopecheck. Only `make check-scopecheck` sees its leak. */
#include "ticker.h"

int main(void)
{
    struct ticker *ticker = ticker_start();
    if (!ticker)
        return 1;
    bool restarted = ticker_restart(ticker);
    ticker_stop(ticker);
    return !restarted;
}
