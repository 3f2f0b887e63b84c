# shellcheck shell=bash
# Truth: nothing is wrong. A fixed pool of eight gets a small job now and then.
cat >Pool.java <<'J'
import java.util.concurrent.*;
public class Pool {
    static volatile long sum;
    public static void main(String[] words) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(8);
        var dice = new java.util.Random(1);
        for (;; Thread.sleep(dice.nextInt(200)))
            pool.execute(() -> sum++);
    }
}
J
javac Pool.java
java Pool &
sleep 1.5
observe
expect healthy
