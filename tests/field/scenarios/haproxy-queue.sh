# shellcheck shell=bash
# Truth: HAProxy allows one connection to its backend, so "shopper" queues behind a report of 600 ms.
backend=$(free_port) front=$(free_port)
python_as backend <<P
import http.server, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.6 if self.path == "/report" else 0)
        self.send_response(204)
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", $backend), Handler).serve_forever()
P
cat >haproxy.cfg <<H
listen shop
    mode http
    bind 127.0.0.1:$front
    timeout client 9s
    timeout server 9s
    timeout connect 9s
    server one 127.0.0.1:$backend maxconn 1
H
haproxy -db -f haproxy.cfg &
await_port "$backend"
await_port "$front"
http_client shopper "$front" /
{
    sleep "$(after 1.2)"
    curl --noproxy '*' -s "http://127.0.0.1:$front/report"
} &
sleep 0.2
observe
expect victim=haproxy ms=500 by_name=backend says=slept label='^GET /: queued.* behind GET /report' \
    then_victim=shopper then_ms=500 then_by_name=backend then_says=haproxy then_says='sle(ep|pt)'
