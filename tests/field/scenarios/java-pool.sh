# shellcheck shell=bash
# Truth: "report" keeps the pool's only connection for 600 ms, and "request" waits to borrow it.
cat >Shop.java <<'J'
import java.util.concurrent.*;
public class Shop {
    static final BlockingQueue<Object> pool = new ArrayBlockingQueue<>(1);
    static void every(String name, int pause, int use) {
        new Thread(() -> {
            try {
                for (;;) {
                    Thread.sleep(pause);
                    Object connection = pool.take();
                    if (use > 0) Thread.sleep(use);
                    pool.put(connection);
                }
            } catch (InterruptedException stop) {}
        }, name).start();
    }
    public static void main(String[] arguments) {
        pool.add(new Object());
        every("request", 20, 0);
        every("report", 1500, 600);
    }
}
J
javac Shop.java
java Shop &
sleep 1
observe
expect victim=request ms=500 by_name=report says='sle(ep|pt)'
