/* Futures in a diamond: the tax and the shipping both need the price, and the total needs all. */
#include <scope.h>
#include <stdio.h>

typedef SCOPE_FUTURE(long) cents_future;

struct order {
    cents_future price, tax, shipping;
};

static int fetch_price(struct scope *s, void *arg, long *price)
{
    *price = 4200;
    return scope_sleep(SCOPE_MS(5));
}

static int compute_tax(struct scope *s, void *arg, long *tax)
{
    const struct order *order = arg;
    long price = 0;
    int code = scope_await(order->price, &price);
    *tax = price / 5;
    return code;
}

static int quote_shipping(struct scope *s, void *arg, long *shipping)
{
    const struct order *order = arg;
    long price = 0;
    int code = scope_await(order->price, &price);
    *shipping = price >= 5000 ? 0 : 499;
    return code;
}

int main(void)
{
    struct order order; /* outside the block, so it outlives the tasks */
    long price = 0, tax = 0, shipping = 0;
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        scope_async(s, &order.price, fetch_price, NULL, NULL);
        scope_async(s, &order.tax, compute_tax, &order, NULL);
        scope_async(s, &order.shipping, quote_shipping, &order, NULL);
        /* A task's failure fails the scope, so these need no check of their own. */
        scope_await(order.price, &price);
        scope_await(order.tax, &tax);
        scope_await(order.shipping, &shipping);
    }
    if (code) {
        scope_error_print(scope_last_error(), stderr);
        return 1;
    }
    printf("total: %ld cents\n", price + tax + shipping);
    return 0;
}
