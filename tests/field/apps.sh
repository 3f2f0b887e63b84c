# shellcheck shell=bash
# Applications under mixed load, for the scenarios named loaded-*.
export no_proxy=127.0.0.1

# await_http PORT PATH: until that page is answered with success. Bash's own printf would send line by line.
await_http() {
    for _ in $(seq 150); do
        ! (exec 3<> "/dev/tcp/127.0.0.1/$1"; env printf 'GET %s HTTP/1.0\r\nHost: site\r\n\r\n' "$2" >&3
           timeout 2 head -1 <&3 | grep -q ' 20[04]') 2> /dev/null || return 0
        sleep 0.1
    done
    return 1
}

# visitors PORT COUNT PAUSE_MS [WEIGHT:]PATH...: COUNT threads named "visitor", a connection each, for 40 s at most.
# Each asks for the paths in proportion, with a pause of about PAUSE_MS; "@" becomes a number from 1 to 1000.
# PATIENCE=SECONDS makes them give up and go on.
visitors() {
    [ -e visitor ] || { alias_of /usr/bin/python3 visitor; cat > visitor.py; } <<'P'
import http.client, os, random, sys, threading, time
port, count, pause = map(int, sys.argv[1:4])
deck = []
for word in sys.argv[4:]:
    weight, _, path = word.rpartition(":")
    deck += [path] * int(weight or 1)
random.Random(1).shuffle(deck)
def browse(number):
    dice, turn = random.Random(number), number * len(deck) // count
    link = http.client.HTTPConnection("127.0.0.1", port, timeout=float(os.environ.get("PATIENCE", 0)) or None)
    while True:
        time.sleep(pause * dice.uniform(0.5, 1.5) / 1000)
        path, turn = deck[turn % len(deck)], turn + 1
        try:
            link.request("GET", path.replace("@", str(dice.randint(1, 1000))))
            link.getresponse().read()
        except (OSError, http.client.HTTPException):
            link.close()
for number in range(count):
    threading.Thread(target=browse, args=(number,), daemon=True).start()
time.sleep(40)
P
    ./visitor visitor.py "$@" &
}

# partner NAME MS [STATUS]: stands in for somebody else's HTTP service, which answers after MS. Sets PARTNER.
partner() {
    PARTNER=$(free_port)
    python_as "$1" <<P
import asyncio
async def answer(reader, writer):
    if await reader.read(65536):
        await asyncio.sleep($2 / 1000)
        writer.write(b"HTTP/1.1 ${3:-200} Done\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}")
    writer.close()
async def main():
    await asyncio.start_server(answer, "127.0.0.1", $PARTNER)
    await asyncio.sleep(60)
asyncio.run(main())
P
    await_port "$PARTNER"
}

# Each of the next five starts the program on its input, which must answer /health, and sets APP to its port.

# start_gunicorn OPTION... < FLASK VIEWS
start_gunicorn() {
    APP=$(free_port)
    { printf 'from flask import Flask\napp = Flask(__name__)\napp.add_url_rule("/health", "health", lambda: "ok")\n'; cat; } > site_app.py
    gunicorn -b "127.0.0.1:$APP" --worker-tmp-dir "$PWD" "$@" site_app:app &
    await_http "$APP" /health
}

# start_puma OPTION... < CONFIG.RU
start_puma() {
    APP=$(free_port)
    cat > config.ru
    puma -q -e production -b "tcp://127.0.0.1:$APP" "$@" config.ru &
    await_http "$APP" /health
}

# start_php_site WORKERS < INDEX.PHP: php-fpm behind nginx.
start_php_site() {
    local fpm
    fpm=$(free_port)
    cat > index.php
    touch -d '1 minute ago' index.php   # the opcode cache passes over new files
    printf '%s\n' '[global]' "error_log = $PWD/fpm.log" '[www]' 'user = nobody' 'group = nogroup' \
        "listen = 127.0.0.1:$fpm" 'pm = static' "pm.max_children = $1" > fpm.conf
    php-fpm8.2 -F -y "$PWD/fpm.conf" &
    start_nginx "location / { fastcgi_pass 127.0.0.1:$fpm; fastcgi_param SCRIPT_FILENAME $PWD/index.php;
        fastcgi_param REQUEST_METHOD \$request_method; fastcgi_param REQUEST_URI \$request_uri;
        fastcgi_param DOCUMENT_URI \$uri; fastcgi_param QUERY_STRING \$args; }"
    APP=$NGINX
    await_http "$APP" /health
}

# start_go NAME < SOURCE: its argument is the address to listen on.
start_go() {
    APP=$(free_port)
    cat > "$1.go"
    GOCACHE=$(dirname "$OUT")/go-cache go build -o "$1" "$1.go"
    "./$1" "127.0.0.1:$APP" &
    await_http "$APP" /health
}

# start_java CLASS [JARS] < SOURCE: its main calls Web.start(), then Web.route(path, action). The workers are "http-N".
start_java() {
    APP=$(free_port)
    cat > "$1.java"
    cat > Web.java <<J
import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
class Web {
    interface Action { void run() throws Exception; }
    static HttpServer server;
    static void start() throws Exception {
        var count = new AtomicInteger();
        server = HttpServer.create(new InetSocketAddress("127.0.0.1", $APP), 64);
        server.setExecutor(Executors.newFixedThreadPool(16, job -> new Thread(job, "http-" + count.incrementAndGet())));
        server.start();
        route("/health", () -> { });
    }
    static void route(String path, Action action) {
        server.createContext(path, call -> {
            int status = 204;
            try { action.run(); } catch (Exception e) { e.printStackTrace(); status = 500; }
            call.getRequestBody().close();
            call.sendResponseHeaders(status, -1);
            call.close();
        });
    }
    static byte[] get(String url) throws Exception { try (var in = new URL(url).openStream()) { return in.readAllBytes(); } }
}
J
    javac -cp ".:${2:-.}" "$1.java" Web.java
    java -cp ".:${2:-.}" "$1" &
    await_http "$APP" /health
}
