# shellcheck shell=bash
# Truth: "server" sends a reply's head at once, and every 40th body only after a sleep of 300 ms.
port=$(free_port)
python_as server <<P
import http.server, itertools, time
requests = itertools.count(1)
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        time.sleep(0 if next(requests) % 40 else 0.3)
        self.wfile.write(b"ok")
http.server.ThreadingHTTPServer(("127.0.0.1", $port), Handler).serve_forever()
P
await_port "$port"
http_client client "$port" /
sleep 0.3
observe
expect victim=client ms=250 by_name=server says='reply' says='slept'
