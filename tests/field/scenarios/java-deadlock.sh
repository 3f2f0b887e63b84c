# shellcheck shell=bash
# Truth: two threads take two monitors in opposite orders, and never go on.
cat >Bank.java <<J
public class Bank {
    static void take(String name, Object first, Object second) {
        new Thread(() -> {
            try {
                Thread.sleep((long) ($(after 1.2) * 1000));
                synchronized (first) {
                    Thread.sleep(50);
                    synchronized (second) {}
                }
            } catch (InterruptedException stop) {}
        }, name).start();
    }
    public static void main(String[] arguments) {
        Object accounts = new Object(), ledger = new Object();
        take("transfer", accounts, ledger);
        take("audit", ledger, accounts);
    }
}
J
javac Bank.java
java Bank &
sleep 0.6
observe
expect victim='audit|transfer' ms=1000 open=True says=monitor says='[Dd]eadlock'
