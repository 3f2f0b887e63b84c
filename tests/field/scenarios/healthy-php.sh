# Truth: nothing is wrong. nginx passes 50 requests a second to four PHP workers.
# Needs: php-fpm8.2=php-fpm nginx=nginx-light
start_php 4
http_client visitor "$NGINX" /quick.php
sleep 0.3
observe
expect healthy=yes
