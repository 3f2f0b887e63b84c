# shellcheck shell=bash
# Truth: nothing is wrong. Node and a JVM now and then compute for 30 ms, and hand small tasks to pools that are idle.
cat > pool.js <<'J'
(function tick() {
    if (Math.random() < 0.1) for (const end = Date.now() + 30; Date.now() < end;);
    require('fs').stat('.', () => {});
    setTimeout(tick, Math.random() * 30);
})();
J
cat > Pool.java <<'J'
import java.util.concurrent.*;
public class Pool {
    static void spin(long ns) { for (long end = System.nanoTime() + ns; System.nanoTime() < end;); }
    public static void main(String[] words) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2);
        for (int i = 0;; i++) {
            Thread.sleep(2);
            if (i % 200 == 0) spin(30000000);
            pool.submit(() -> spin(100000));
        }
    }
}
J
javac Pool.java
node pool.js &
java Pool &
sleep 2
observe
expect healthy=yes
