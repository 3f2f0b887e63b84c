# shellcheck shell=bash
# Truth: the JavaScript function rebuildCache keeps the event loop for 200 ms; a client waits.
port=$(free_port)
cat > server.js <<J
function rebuildCache() { const end = Date.now() + 200; let x = 0; while (Date.now() < end) x += Math.sqrt(x + 1); return x; }
setInterval(rebuildCache, 800);
require('http').createServer((request, response) => response.end('ok')).listen($port, '127.0.0.1');
J
node server.js &
await_port "$port"
http_client client "$port" /
sleep 0.3
observe
expect victim=client ms=150 by_name='node|MainThread' says=rebuildCache
