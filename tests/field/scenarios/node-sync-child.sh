# shellcheck shell=bash
# Truth: a Node server runs a child with execSync, which stops its event loop for 300 ms.
port=$(free_port)
alias_of sleep convert
node -e "require('http').createServer((_, reply) => reply.end()).listen($port, '127.0.0.1');
    setInterval(() => require('child_process').execFileSync('./convert', ['0.3']), 900)" &
await_port "$port"
http_client client "$port" /
sleep 0.3
observe
expect victim=client ms=200 by_name=convert says=node
