# shellcheck shell=bash
# Truth: "server" sends every 20th body to "proxy" only after a sleep of 300 ms in render_body.
port=$(free_port)
python_as server <<P
import http.server, itertools, time
requests = itertools.count(1)
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    def render_body(self):
        time.sleep(0 if next(requests) % 20 else 0.3)
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.render_body()
        self.wfile.write(b"ok")
http.server.ThreadingHTTPServer(("127.0.0.1", $port), Handler).serve_forever()
P
await_port "$port"
start_buffering_proxy "$port"
http_client visitor "$PROXY" /
sleep 0.5
observe
expect victim=proxy ms=250 by_name=server says=render_body
