# shellcheck shell=bash
# Truth: loadFeed (/feed) awaits 40 calls to "profiles" one after the other, of 3 ms each.
partner profiles 3
APP=$(free_port)
cat > feed.js <<J
const http = require("http");
const get = (path) => new Promise((done) => http.get("http://127.0.0.1:$PARTNER" + path, (answer) => answer.resume().on("end", done)));
async function loadFeed() { for (let id = 1; id <= 40; id++) await get("/profile/" + id); }
http.createServer(async (request, reply) => {
    if (request.url === "/feed") await loadFeed();
    reply.end("ok");
}).listen($APP, "127.0.0.1");
J
node feed.js &
await_http "$APP" /health
visitors "$APP" 4 100 12:/page/@ /feed
sleep 1.5
observe
expect victim=node ms=100 says='N\+1' label=/profile label=/feed
