import java.net.ServerSocket;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait in known places. It prints their stacks as Java sees them, then "ready". */
public class Shop {
    static class Ledger {}

    interface Work {
        void run() throws Exception;
    }

    static final CountDownLatch never = new CountDownLatch(1);
    static final CountDownLatch allHoldOne = new CountDownLatch(4);
    static volatile long sum;

    static void price(int pause) throws Exception {
        sum += pause;
        Thread.sleep(pause);
    }

    static void total(int pause) throws Exception {
        price(pause);
    }

    static void checkout(int pause) throws Exception {
        total(pause);
    }

    static void meet() throws Exception {
        allHoldOne.countDown();
        allHoldOne.await();
    }

    static void transfer(Object first, Object second) throws Exception {
        synchronized (first) {
            meet();
            synchronized (second) {
                sum++;
            }
        }
    }

    static void restock(ReentrantLock first, ReentrantLock second) throws Exception {
        first.lock();
        meet();
        second.lock();
    }

    static void start(String name, Work work) {
        new Thread(() -> {
            try {
                work.run();
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }, "shop-" + name).start();
    }

    public static void main(String[] arguments) throws Exception {
        Ledger ledger = new Ledger();
        ReentrantLock shelf = new ReentrantLock();
        ReentrantLock store = new ReentrantLock();
        ServerSocket door = new ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress());
        for (int i = 0; i < 20000; i++)
            checkout(0);
        start("compiled", () -> checkout(600000));
        start("latch", () -> never.await());
        start("door", () -> door.accept());
        start("library", () -> Courier.deliver(never));
        start("pay", () -> transfer(ledger, Shop.class));
        start("refund", () -> transfer(Shop.class, ledger));
        start("fill", () -> restock(shelf, store));
        start("empty", () -> restock(store, shelf));
        allHoldOne.await();
        Thread.sleep(500);
        for (Map.Entry<Thread, StackTraceElement[]> entry : Thread.getAllStackTraces().entrySet())
            for (StackTraceElement at : entry.getValue())
                System.out.println(String.join("\t", entry.getKey().getName(),
                    at.getClassName() + "." + at.getMethodName(), at.getFileName(),
                    String.valueOf(Math.max(at.getLineNumber(), 0))));
        System.out.println("ready");
        System.in.read();
        System.exit(0);
    }
}
