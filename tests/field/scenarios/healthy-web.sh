# shellcheck shell=bash
# Truth: nothing is wrong. nginx and Redis each answer 50 requests a second.
echo hello > index.html
start_nginx ''
start_redis
reader -p "$REDIS" -r -1 -i 0.02 get key > /dev/null &
http_client client "$NGINX" /
sleep 0.5
observe
expect healthy=yes
