# shellcheck shell=bash
# Truth: "reload" holds a ReentrantReadWriteLock through parseConfig, and "lookup" waits to read.
cat >Config.java <<'J'
import java.util.concurrent.locks.*;
public class Config {
    static final ReadWriteLock lock = new ReentrantReadWriteLock();
    static volatile long sum;
    static void parseConfig() { for (long end = System.nanoTime() + 300000000; System.nanoTime() < end;) for (int i = 0; i < 99999; i++) sum += i; }
    static void every(String name, int pause, Lock held, Runnable work) {
        new Thread(() -> {
            for (;;) {
                LockSupport.parkNanos(pause * 1000000L);
                held.lock();
                work.run();
                held.unlock();
            }
        }, name).start();
    }
    public static void main(String[] arguments) {
        every("lookup", 10, lock.readLock(), () -> sum++);
        every("reload", 900, lock.writeLock(), Config::parseConfig);
    }
}
J
javac Config.java
java Config &
sleep 1.5
observe
expect victim=lookup ms=200 by_name=reload says=parseConfig says=Config.lambda says="reader-writer lock"
