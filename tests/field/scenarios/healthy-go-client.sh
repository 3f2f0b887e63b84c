# shellcheck shell=bash
# Truth: a Go client pauses between quick requests, in the poller that also takes their replies.
cat >client.go <<'G'
package main

import ("io"; "net/http"; "os"; "time")

func main() {
	for ; ; time.Sleep(40 * time.Millisecond) {
		if reply, err := http.Get(os.Args[1]); err == nil {
			io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
		}
	}
}
G
GOCACHE=${OUT%/*}/go-cache go build client.go
start_nginx 'location / { return 204; }'
./client "http://127.0.0.1:$NGINX/" &
sleep 0.5
observe
expect healthy
