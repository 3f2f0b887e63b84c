# shellcheck shell=bash
# Truth: nothing is wrong. The JVM compiles a pool's loop while it is recorded, so the idle workers' stacks change.
cat >Pool.java <<'J'
import java.util.concurrent.*;
public class Pool {
    static volatile long sum;
    public static void main(String[] words) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        var dice = new java.util.Random(1);
        for (;; Thread.sleep(dice.nextInt(80)))
            for (int i = 0; i < 8; i++) pool.execute(() -> sum++);
    }
}
J
javac Pool.java
java Pool &
sleep 0.5
observe
expect healthy
