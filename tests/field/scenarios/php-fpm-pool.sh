# shellcheck shell=bash
# Truth: PHP has one worker. While it sleeps 500 ms in one script, the requests of "shopper" queue.
start_php 1
echo '<?php usleep(500000);' >slow.php
http_client shopper "$NGINX" /quick.php
{
    sleep "$(after 1.2)"
    curl --noproxy '*' -s "http://127.0.0.1:$NGINX/slow.php"
} &
sleep 0.2
observe
expect victim='shopper|curl' ms=450 by_name='php-fpm.*' says=nginx says='sle(ep|pt)'
