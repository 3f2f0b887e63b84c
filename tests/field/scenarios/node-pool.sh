# shellcheck shell=bash
# Truth: a request's fs.stat queues behind password hashes in a pool of one thread. The event loop is free.
port=$(free_port)
cat > server.js <<J
setInterval(() => require('crypto').pbkdf2('a', 'b', 300000, 64, 'sha512', () => {}), 1000);
require('http').createServer((request, response) => require('fs').stat('.', () => response.end('ok'))).listen($port, '127.0.0.1');
J
UV_THREADPOOL_SIZE=1 node server.js &
await_port "$port"
http_client client "$port" /
sleep 0.3
observe
expect victim=client ms=80 by_name='node|libuv-worker' says=pbkdf2 says="libuv's thread pool"
