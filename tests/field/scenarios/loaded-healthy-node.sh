# shellcheck shell=bash
# Truth: nothing is wrong. Node answers from Redis behind nginx, and keeps a timer of its own.
start_redis
site=$(free_port)
cat > site.js <<J
const link = require("net").connect($REDIS, "127.0.0.1"), waiting = [];
link.setNoDelay().on("data", (data) => String(data).split("\n").slice(1).forEach(() => waiting.shift()()));
setInterval(() => JSON.stringify(process.memoryUsage()), 250);
require("http").createServer((request, reply) => {
    waiting.push(() => reply.end("ok"));
    link.write("incr hits\r\n");
}).listen($site, "127.0.0.1");
J
node site.js &
await_http "$site" /
start_nginx "location / { proxy_pass http://127.0.0.1:$site; }"
visitors "$NGINX" 8 60 /page/@ /about
sleep 1.5
observe
expect healthy
