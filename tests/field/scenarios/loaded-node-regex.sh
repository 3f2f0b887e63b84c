# shellcheck shell=bash
# Truth: checkAddress (/signup) backtracks in a regular expression, and blocks Node's loop for all.
APP=$(free_port)
cat > signup.js <<J
function checkAddress(text) { return /^([a-z]+)+@/.test(text); }
require("http").createServer((request, reply) => {
    reply.end(String(request.url.startsWith("/signup") && checkAddress("a".repeat(24) + "!")));
}).listen($APP, "127.0.0.1");
J
node signup.js &
await_http "$APP" /health
visitors "$APP" 8 50 40:/page/@ /signup
sleep 1.5
observe
expect victim=node ms=40 by_name=node says=checkAddress says='event loop'
