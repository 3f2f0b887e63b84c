# shellcheck shell=bash
# Truth: messages go one way through Mosquitto, and nobody is held up.
port=$(free_port)
printf 'listener %s 127.0.0.1\nallow_anonymous true\n' "$port" > m.conf
mosquitto -c m.conf &
await_port "$port"
mosquitto_sub -h 127.0.0.1 -p "$port" -t t >/dev/null &
while :; do echo hi; sleep 0.3; done | mosquitto_pub -h 127.0.0.1 -p "$port" -t t -l &
sleep 0.5
observe
expect healthy
