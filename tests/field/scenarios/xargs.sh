# shellcheck shell=bash
# Truth: a script's time goes to one slow item among parallel ones, and then to packing.
printf '%s\n' 0.1 0.2 0.9 0.15 0.1 >items
alias_of sleep resize
alias_of sleep pack
observe_job sh -c 'xargs -P3 -n1 resize <items | sort; pack 0.4'
expect step='resize 0\.9' step='pack 0\.4' never='resize 0\.[12]'
