# shellcheck shell=bash
# Truth: gzip is the bottleneck; tar and sha256sum wait for it through pipes.
head -c 30M /dev/urandom | base64 > big
observe_job sh -c 'tar cf - big | gzip | sha256sum'
expect victim='tar|sha256sum' total_ms=300 by_name=gzip says=pipe
