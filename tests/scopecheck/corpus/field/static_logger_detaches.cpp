// expect: leaked=0 unjoined=0 outlived=1
// The static logger's destructor detaches its writer instead of stopping it, so
// the thread is still waiting on the logger after the logger has been destroyed.
#include <chrono>
#include <deque>
#include <mutex>
#include <semaphore.h>
#include <string>
#include <thread>

class Logger
{
  public:
    static Logger &instance()
    {
        static Logger logger;
        return logger;
    }

    void log(std::string line)
    {
        {
            std::lock_guard guard(mutex_);
            lines_.push_back(std::move(line));
        }
        sem_post(&pending_);
        sem_wait(&written_);
    }

  private:
    Logger()
    {
        sem_init(&pending_, 0, 0);
        sem_init(&written_, 0, 0);
        writer_ = std::thread([this] { drain(); }); // created-here
    }

    ~Logger()
    {
#ifdef FIXED
        sem_post(&pending_);
        writer_.join();
#else
        writer_.detach();
#endif
    }

    void drain()
    {
        for (;;) {
            if (sem_wait(&pending_))
                continue;
            std::lock_guard guard(mutex_);
            if (lines_.empty())
                return;
            journal_ += lines_.front() + '\n';
            lines_.pop_front();
            sem_post(&written_);
        }
    }

    std::mutex mutex_;
    sem_t pending_, written_;
    std::deque<std::string> lines_;
    std::string journal_;
    std::thread writer_;
};

[[gnu::noinline]] static void print_usage()
{
    Logger::instance().log("no arguments given");
    Logger::instance().log("nothing to do");
}

int main()
{
    print_usage();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return 0;
}
