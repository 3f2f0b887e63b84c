# shellcheck shell=bash
# Truth: nothing is wrong. Puma's threads hand jobs to a pool through a Queue, and answer at once.
start_puma -t 8:8 <<'R'
JOBS, TOTALS = Queue.new, Mutex.new
4.times { Thread.new { loop { job = JOBS.pop; TOTALS.synchronize { job.sum } } } }
Thread.new { loop { sleep 0.3; TOTALS.synchronize { GC.stat } } }
run ->(env) { JOBS << [1, 2, 3] if env['PATH_INFO'] == '/order'; [200, {}, ['ok']] }
R
visitors "$APP" 6 60 5:/page/@ /order
sleep 1.5
observe
expect healthy
