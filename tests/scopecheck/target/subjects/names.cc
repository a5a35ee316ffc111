// One call through each kind of C++ function whose name is hard to get right.
#include <csignal>

#define KEPT __attribute__((noinline))
#define FOLDED inline __attribute__((always_inline))

static volatile int work;

namespace shop
{
long stock[4];

template <typename Item> struct Queue {
    FOLDED void wait(Item item)
    {
        raise(SIGTRAP);
        work += item;
    }
};

namespace
{
struct Clerk {
    FOLDED void serve()
    {
        Queue<int>().wait(1);
    }
};
} // namespace

static KEPT void open()
{
    auto task = []() KEPT { Clerk().serve(); };
    task();
    work += 1;
}

__attribute__((abi_tag("v2"))) KEPT void run(const char *name)
{
    open();
    work += *name;
}
} // namespace shop

int main(int, char **arguments)
{
    shop::run(arguments[0]);
    return work;
}
