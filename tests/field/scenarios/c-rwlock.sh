# shellcheck shell=bash
# Truth: "reindex" holds a write lock through rebuild_index, and "search" waits in match_terms.
cat >index.cc <<'C'
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>
using namespace std::chrono_literals;
std::shared_mutex index_lock;
volatile long sum;
__attribute__((noinline)) void rebuild_index() { for (long i = 0; i < 200000000; i++) sum = sum + i; }
__attribute__((noinline)) void match_terms() { std::shared_lock held(index_lock); sum = sum + 1; }
int main()
{
    std::thread search([] {
        pthread_setname_np(pthread_self(), "search");
        for (;; std::this_thread::sleep_for(10ms))
            match_terms();
    });
    for (;; std::this_thread::sleep_for(900ms)) {
        std::unique_lock held(index_lock);
        rebuild_index();
    }
}
C
g++ -O2 -std=c++17 -pthread index.cc -o reindex
reindex &
sleep 0.3
observe
expect victim=search ms=40 by_name=reindex says=match_terms says=rebuild_index
