# shellcheck shell=bash
# Truth: curl waits for nginx, which waits for an upstream whose handler sleeps 300 ms.
# Truth: Meanwhile nginx serves another client, which has nothing to do with it.
upstream=$(free_port)
python_as upstream <<P
import http.server, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.3)
        self.send_response(204)
        self.end_headers()
http.server.ThreadingHTTPServer(("127.0.0.1", $upstream), Handler).serve_forever()
P
echo hello > index.html
start_nginx "location /api { proxy_pass http://127.0.0.1:$upstream; }"
await_port "$upstream"
http_client bystander "$NGINX" /
{ sleep "$(after 0.8)"; for _ in 1 2 3; do curl --noproxy '*' -s "http://127.0.0.1:$NGINX/api"; sleep 0.3; done; } &
sleep 0.2
observe
expect victim=curl ms=280 by_name=upstream says=nginx says='sle(ep|pt)'
