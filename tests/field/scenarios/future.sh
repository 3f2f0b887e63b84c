# shellcheck shell=bash
# Truth: every 50th frame of "game" waits for a std::async that loads a texture for 200 ms.
cat >game.cc <<'C'
#include <future>
#include <thread>
using namespace std::chrono;
__attribute__((noinline)) void load_texture(int ms) {
    for (auto end = steady_clock::now() + milliseconds(ms); steady_clock::now() < end;)
        for (volatile int i = 0; i < 9999; i++);
}
__attribute__((noinline)) void draw_frame(int frame) {
    if (frame % 50 == 0)
        std::async(std::launch::async, [] { pthread_setname_np(pthread_self(), "loader"); load_texture(200); }).get();
}
int main() {
    for (int frame = 1;; frame++) {
        draw_frame(frame);
        std::this_thread::sleep_for(16ms);
    }
}
C
g++ -O1 -o game game.cc
./game &
sleep 0.2
observe
expect victim=game ms=150 by_name=loader says=draw_frame says=load_texture
