# shellcheck shell=bash
# Truth: nothing is wrong. A Go server and a JVM's executors do a little at uneven times.
port=$(free_port)
cat >api.go <<G
package main

import "net/http"

func main() { http.ListenAndServe("127.0.0.1:$port", http.NotFoundHandler()) }
G
GOCACHE=$(dirname "$OUT")/go-cache go build -o api api.go
cat >Jobs.java <<J
import java.util.concurrent.*;
public class Jobs {
    public static void main(String[] arguments) throws Exception {
        ExecutorService fixed = Executors.newFixedThreadPool(3), cached = Executors.newCachedThreadPool();
        Executors.newScheduledThreadPool(2).scheduleAtFixedRate(() -> {}, 0, 700, TimeUnit.MILLISECONDS);
        for (;; Thread.sleep((long) (Math.random() * 300))) {
            fixed.submit(() -> 1).get();
            cached.execute(() -> {});
            CompletableFuture.runAsync(() -> {}, ForkJoinPool.commonPool());
        }
    }
}
J
javac Jobs.java
api &
java Jobs &
await_port "$port"
http_client client "$port" /
sleep 2
observe
expect healthy=yes
