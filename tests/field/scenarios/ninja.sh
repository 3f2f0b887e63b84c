# shellcheck shell=bash
# Truth: the build is as long as fetching the schema plus the slow link. The quick steps do not matter.
cat >build.ninja <<'N'
rule step
  command = ./work $out $seconds
build schema: step
  seconds = 0.7
build quick1: step
  seconds = 0.3
build quick2: step schema
  seconds = 0.2
build link: step schema quick1
  seconds = 0.6
N
# shellcheck disable=SC2016 # they are that script's arguments
printf '#!/bin/sh\nexec /usr/bin/python3 -c "import time; time.sleep($2)" "$1"\n' >work
chmod +x work
observe_job ninja -j4
expect step=schema step=link never=quick
