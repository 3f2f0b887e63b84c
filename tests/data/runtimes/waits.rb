# Threads that wait in known places. Prints their backtraces, an empty line after each.
require 'monitor'

class Ledger
  def initialize
    @mutex = Mutex.new
    @monitor = Monitor.new
  end

  def credit
    @mutex.synchronize { sleep 0.01 until @monitor.mon_locked?; @monitor.synchronize {} }
  end

  def debit
    @monitor.synchronize { sleep 0.01 until @mutex.locked?; @mutex.synchronize {} }
  end

  def self.audit(queue)
    total = 0
    total += [1, 2, 3].sum + [4, 5, 6].sum + [7, 8, 9].sum + 'a'.size + 'b'.size + 'c'.size
    total += [1, 2, 3].sum + [4, 5, 6].sum + [7, 8, 9].sum + 'a'.size + 'b'.size + 'c'.size
    total += queue.pop
    total
  end
end

def poll_in_fiber
  Fiber.new do
    loop { sleep 0.05 }
  end.resume
end

ledger = Ledger.new
threads = {
  credit: -> { ledger.credit },
  debit: -> { ledger.debit },
  audit: -> { Ledger.audit(Queue.new) },
  poll: -> { poll_in_fiber }
}.map { |name, work| Thread.new { Thread.current.name = name.to_s; work.call } }
sleep 0.02 until threads.all?(&:stop?) && threads.sum { |t| t.backtrace.grep(/synchronize/).size } == 4
threads.each { |t| puts t.backtrace_locations.map { |at| "#{at.path}:#{at.lineno}" }, '' }
puts 'ready'
$stdout.flush
sleep 60
