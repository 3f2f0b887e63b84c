# shellcheck shell=bash
# Truth: nothing is wrong. nginx passes 50 requests a second to four PHP workers.
start_php 4
http_client shopper "$NGINX" /quick.php
sleep 0.3
observe
expect healthy=yes
