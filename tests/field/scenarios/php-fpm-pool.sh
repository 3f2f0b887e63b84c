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
expect victim='php-fpm.*' ms=450 says=slept label='^GET /quick.php: queued.* workers were busy with GET /slow.php' \
    then_victim=shopper then_ms=450 then_by_name='php-fpm.*' then_says=nginx then_says='sle(ep|pt)'
