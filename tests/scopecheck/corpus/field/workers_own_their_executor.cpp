// expect: leaked=2 unjoined=0 outlived=0
// Each worker captures a shared_ptr to the executor, so the destructor that
// would stop and join the workers never runs.
#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

class Executor : public std::enable_shared_from_this<Executor>
{
  public:
    void start(int count)
    {
#ifdef FIXED
        auto self = this;
#else
        auto self = shared_from_this();
#endif
        for (int i = 0; i < count; i++)
            workers_.emplace_back([self] { self->run(); }); // created-here
    }

    void post(std::function<void()> task)
    {
        std::lock_guard guard(mutex_);
        tasks_.push_back(std::move(task));
        wake_.notify_one();
    }

    ~Executor()
    {
        {
            std::lock_guard guard(mutex_);
            stopping_ = true;
        }
        wake_.notify_all();
        for (auto &worker : workers_)
            worker.join();
    }

  private:
    void run()
    {
        for (;;) {
            std::unique_lock lock(mutex_);
            wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
            if (tasks_.empty())
                return;
            auto task = std::move(tasks_.front());
            tasks_.pop_front();
            lock.unlock();
            task();
        }
    }

    std::mutex mutex_;
    std::condition_variable wake_;
    std::deque<std::function<void()>> tasks_;
    std::vector<std::thread> workers_;
    bool stopping_ = false;
};

[[gnu::noinline]] static void compute_once()
{
    auto executor = std::make_shared<Executor>();
    executor->start(2);
    auto result = std::make_shared<std::promise<int>>();
    auto answer = result->get_future();
    executor->post([result] { result->set_value(6 * 7); });
    answer.get();
}

int main()
{
    compute_once();
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return 0;
}
