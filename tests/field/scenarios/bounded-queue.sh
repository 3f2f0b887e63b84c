# shellcheck shell=bash
# Truth: "uploader" once takes 700 ms for an item. The queue fills, and "camera" waits for room.
cat >frames.cc <<C
#include <chrono>
#include <condition_variable>
#include <thread>
using namespace std::chrono_literals;
std::mutex guard;
std::condition_variable has_room, has_item;
int queued;
__attribute__((noinline)) void push_frame()
{
    std::unique_lock held(guard);
    has_room.wait(held, [] { return queued < 4; });
    queued++;
    has_item.notify_one();
}
__attribute__((noinline)) void retry_upload() { std::this_thread::sleep_for(700ms); asm(""); }
int main()
{
    std::thread uploader([] {
        pthread_setname_np(pthread_self(), "uploader");
        for (int count = 0;; count++) {
            {
                std::unique_lock held(guard);
                has_item.wait(held, [] { return queued > 0; });
                queued--;
                has_room.notify_one();
            }
            if (count == int($(after 1.6) / 0.02))
                retry_upload();
        }
    });
    for (;; std::this_thread::sleep_for(20ms))
        push_frame();
}
C
g++ -O2 -std=c++17 -pthread frames.cc -o camera
camera &
sleep 0.3
observe
expect victim=camera ms=500 by_name=uploader says=push_frame says=retry_upload
