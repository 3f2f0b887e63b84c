# shellcheck shell=bash
# Truth: "refresher" sleeps 400 ms inside a Mutex that "request" needs.
cat >app.rb <<R
cache = Mutex.new
Thread.new { Thread.current.name = "refresher"; sleep $(after 1.5); cache.synchronize { sleep 0.4 }; sleep }
Thread.new { Thread.current.name = "request"; loop { cache.synchronize {}; sleep 0.02 } }
sleep
R
ruby app.rb &
sleep 0.4
observe
expect victim=request ms=350 by_name=refresher says='mutex|lock'
