# shellcheck shell=bash
# Truth: nothing is wrong. A static musl server with a pool on a condition variable, and an Erlang server, are lightly used and mostly idle.
front=$(free_port)
cat > badge.c <<C
#include <arpa/inet.h>
#include <pthread.h>
#include <unistd.h>
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static unsigned calls[64], added, taken;
static void *serve_badges(void *unused)
{
    static const char reply[] = "HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok";
    for (char text[999];;) {
        pthread_mutex_lock(&lock);
        while (added == taken) pthread_cond_wait(&ready, &lock);
        int call = calls[taken++ % 64];
        pthread_mutex_unlock(&lock);
        if (read(call, text, sizeof text) > 0) send(call, reply, sizeof reply - 1, MSG_NOSIGNAL);
        close(call);
    }
}
int main(void)
{
    struct sockaddr_in at = {AF_INET, htons($front), {htonl(INADDR_LOOPBACK)}};
    int door = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(door, (void *)&at, sizeof at) || listen(door, 64)) return 1;
    pthread_t thread;
    for (int i = 0; i < 12; i++) pthread_create(&thread, NULL, serve_badges, NULL);
    for (int call; (call = accept(door, NULL, NULL)) >= 0;) {
        pthread_mutex_lock(&lock);
        calls[added++ % 64] = call;
        pthread_cond_signal(&ready);
        pthread_mutex_unlock(&lock);
    }
}
C
musl-gcc -O2 -static -s badge.c -o badge
badge &
await_http "$front" /
chat=$(free_port)
cat > presence.erl <<E
#!/usr/bin/env escript
-mode(compile).
main(_) ->
    {ok, Door} = gen_tcp:listen($chat, [binary, {ip, {127,0,0,1}}, {active, false}, {backlog, 64}]),
    [spawn(fun() -> take(Door) end) || _ <- lists:seq(1, 16)],
    timer:sleep(60000).
take(Door) -> {ok, Call} = gen_tcp:accept(Door), answer(Call), take(Door).
answer(Call) ->
    case gen_tcp:recv(Call, 0) of
        {ok, _} -> gen_tcp:send(Call, <<"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok">>), answer(Call);
        _ -> gen_tcp:close(Call)
    end.
E
escript presence.erl &
await_http "$chat" /
visitors "$front" 6 200 /badge/@ /health
visitors "$chat" 6 300 /online/@ /typing/@
sleep 1.5
observe
expect healthy=yes
