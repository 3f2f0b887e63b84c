# shellcheck shell=bash
# Truth: a goroutine sleeps 200 ms with a mutex held, so a client waits for the server, which waits for its own timer.
port=$(free_port)
cat > shop.go <<G
package main

import ("net/http"; "sync"; "time")

func main() {
    var lock sync.Mutex
    go func() { for { time.Sleep(500 * time.Millisecond); lock.Lock(); time.Sleep(200 * time.Millisecond); lock.Unlock() } }()
    http.ListenAndServe("127.0.0.1:$port", http.HandlerFunc(func(http.ResponseWriter, *http.Request) { lock.Lock(); lock.Unlock() }))
}
G
GOCACHE=$(dirname "$OUT")/go-cache go build -o shop shop.go
shop &
await_port "$port"
http_client client "$port" /
sleep 0.3
observe
expect victim=client ms=150 by_name=shop says="$port"
