# shellcheck shell=bash
# For test_request_times.py. Each function starts a server whose /slow takes about 12 ms, and sets
# PLAIN and SECURE to its ports.

make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=site \
        -keyout key.pem -out cert.pem 2> /dev/null
    PLAIN=$(free_port)
    SECURE=$(free_port)
}

serve_gunicorn() {
    make_certificate
    cat > site_app.py <<'P'
import time
def app(environ, start_response):
    time.sleep(0.012 if environ["PATH_INFO"] == "/slow" else 0)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
P
    gunicorn -b "127.0.0.1:$PLAIN" --threads 2 --worker-tmp-dir "$PWD" site_app:app &
    gunicorn -b "127.0.0.1:$SECURE" --threads 2 --worker-tmp-dir "$PWD" --certfile cert.pem --keyfile key.pem site_app:app &
}

serve_node() {
    make_certificate
    cat > site.js <<J
const fs = require("fs");
const serve = (request, reply) => request.url === "/slow" ? setTimeout(() => reply.end("ok"), 12) : reply.end("ok");
require("http").createServer(serve).listen($PLAIN, "127.0.0.1");
require("https").createServer({key: fs.readFileSync("key.pem"), cert: fs.readFileSync("cert.pem")}, serve).listen($SECURE, "127.0.0.1");
J
    node site.js &
}

serve_nginx() {
    serve_node
    await_port "$PLAIN"
    local upstream=$PLAIN
    SECURE=$(free_port)
    start_nginx "listen 127.0.0.1:$SECURE ssl; ssl_certificate $PWD/cert.pem; ssl_certificate_key $PWD/key.pem;
        location / { proxy_pass http://127.0.0.1:$upstream; }"
    PLAIN=$NGINX
}

serve_go() {
    make_certificate
    cat > site.go <<G
package main

import ("net/http"; "time")

func main() {
    http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
        if r.URL.Path == "/slow" { time.Sleep(12 * time.Millisecond) }
        w.Write([]byte("ok"))
    })
    go http.ListenAndServe("127.0.0.1:$PLAIN", nil)
    http.ListenAndServeTLS("127.0.0.1:$SECURE", "cert.pem", "key.pem", nil)
}
G
    GOCACHE=$(dirname "$OUT")/go-cache go build site.go
    ./site &
}

serve_postgres() {
    make_certificate
    choose_postgres_port
    make_postgres_folder
    install -o postgres -m 600 key.pem db/server.key
    install -o postgres cert.pem db/server.crt
    echo 'ssl = on' >> db/postgresql.conf
    run_postgres
    PLAIN=$PGPORT
    SECURE=$PGPORT
}

# time_requests PROTOCOL: records the client four times, each with its own timings beside it.
time_requests() {
    await_port "$PLAIN"
    await_port "$SECURE"
    local client security reuse port
    client=$(dirname "${BASH_SOURCE[0]}")/timing_client.py
    /usr/bin/python3 "$client" "$1" "$PLAIN" plain kept > /dev/null # until the server is warm
    for security in plain tls; do
        for reuse in kept fresh; do
            [ "$security" = tls ] && port=$SECURE || port=$PLAIN
            "$WHYWAIT" record -q -a -o "$OUT.$security-$reuse.data" -- \
                /usr/bin/python3 "$client" "$1" "$port" "$security" "$reuse" > "$OUT.$security-$reuse.json"
        done
    done
}
