# shellcheck shell=bash
# Truth: "reporter" runs a long Lua script in Redis, behind which read_session waits.
start_redis
start_gunicorn --threads 4 <<P
import socket
def read_session(id):
    with socket.create_connection(("127.0.0.1", $REDIS)) as link:
        link.sendall(b"*2\r\n\$3\r\nGET\r\n\$1\r\ns\r\n")
        return link.recv(99)
@app.route("/home/<id>")
def home(id):
    return read_session(id)
P
alias_of redis-cli reporter
reporter -p "$REDIS" -r -1 -i 0.7 eval 'for i = 1, 25000000 do end' 0 > /dev/null &
visitors "$APP" 4 40 3:/home/@ /health
sleep 1.5
observe
expect victim=gunicorn ms=50 by_name=redis-server says=read_session says='EVAL|lua'
