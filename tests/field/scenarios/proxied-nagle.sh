# shellcheck shell=bash
# Truth: "server" writes head and body apart, so Nagle's rule holds the body back from "proxy".
port=$(free_port)
python_as server <<P
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")
http.server.ThreadingHTTPServer(("127.0.0.1", $port), Handler).serve_forever()
P
await_port "$port"
start_buffering_proxy "$port"
http_client visitor "$PROXY" /
sleep 0.5
observe
expect victim=proxy ms=35 says='delayed ACK'
