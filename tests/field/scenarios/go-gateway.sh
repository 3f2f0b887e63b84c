# shellcheck shell=bash
# Truth: a gateway in Go passes each request on to "billing", which takes 400 ms for every 40th.
billing=$(free_port) port=$(free_port)
python_as billing <<P
import http.server, itertools, time
count = itertools.count()
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self):
        time.sleep(0.4 if next(count) % 40 == 39 else 0)
        self.send_response(204)
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", $billing), Handler).serve_forever()
P
cat >gateway.go <<G
package main
import ("net/http"; "net/http/httputil"; "net/url")
func main() {
    next := &url.URL{Scheme: "http", Host: "127.0.0.1:$billing"}
    http.ListenAndServe("127.0.0.1:$port", httputil.NewSingleHostReverseProxy(next))
}
G
GOCACHE=${TMPDIR:-/tmp}/whywait-go-cache go build -ldflags='-s -w' gateway.go
gateway &
await_port "$billing"
await_port "$port"
http_client client "$port" /
sleep 0.2
observe
expect victim=client ms=350 by_name=billing says=gateway
