# shellcheck shell=bash
# Truth: "runner" waits for its child without reading the child's output, so both wait for ever.
alias_of seq chatty
python_as runner <<P
import subprocess, time
time.sleep($(after 1))
subprocess.Popen(["./chatty", "999999"], stdout=subprocess.PIPE).wait()
P
sleep 0.3
observe
expect victim='chatty|runner' ms=1500 open=True by_name='chatty|runner' says=pipe says=runner
