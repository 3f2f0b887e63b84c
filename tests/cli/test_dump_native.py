"""`dump` on the dumps of Go, gdb and the kernel, and the kernel's wakeup tracers."""

from harness import DATA, Case, only

FAULTS = DATA / "faults"


class Native(Case):
    def changed(self, name, old, new):
        text = (FAULTS / name).read_text()
        self.assertIn(old, text)
        return self.write(name, text.replace(old, new))

    def test_goroutines(self):
        waiter, sender = self.rows("dump", FAULTS / "goroutines.txt")
        self.assertIn("a mutex in main.(*Shelf).Get", str(waiter))
        self.assertIn("chan_send,7_minutes", str(sender))
        self.assertNotIn("a mutex", str(sender))

    def test_the_address_of_a_go_mutex_unless_stale(self):
        for mark, known in (("", True), ("?", False)):
            path = self.changed("goroutines.txt", "Lock(...)", f"lockSlow(0xc0a8{mark})")
            self.assertEqual("<0xc0a8>" in str(self.rows("dump", path)), known)

    def test_gdb(self):
        packer = only(self.rows("dump", FAULTS / "gdb-bt.txt"), name="packer")
        self.assertEqual(packer["tid"], 4211)
        self.assertIn("a mutex in forward", str(packer))
        path = self.changed("gdb-bt.txt", "mutex_lock ()", "mutex_lock (mutex=0x40a0 <shelf>)")
        self.assertIn("<0x40a0>", str(self.rows("dump", path)))

    def test_a_parked_io_thread_of_redis_is_not_held_up(self):
        for function, waiters in (("forward", 2), ("IOThreadMain", 1)):
            text = self.text("dump", self.changed("gdb-bt.txt", "forward", function))
            self.assertEqual(text.count("for a mutex"), waiters, text)

    def test_nor_is_it_in_a_dump_of_the_live_process(self):
        kernel = "  kernel: futex_wait+0x1/0x2\n" * 8
        for function, is_held_up in (("flush", True), ("IOThreadMain", False)):
            text = (
                "----- pid 7 at 2025-01-01 00:00:00 -----\nCmd line: redis-server\n\n"
                '"redis-server" sysTid=7\n  | call=epoll_wait\n\n'
                '"io_thd_1" sysTid=8\n  | call=futex waitsFor=lock heldBy=7\n'
                f"{kernel}  native: pthread_mutex_lock (libc.so.6)\n  native: {function} (redis)\n"
                "\n----- end 7 -----\n"
            )
            self.assertEqual("Held up" in self.text("dump", self.write("t", text)), is_held_up)

    def test_colours_and_no_break_spaces_change_nothing(self):
        clean = self.rows("dump", FAULTS / "gdb-bt.txt")
        for old, new in ((" ", "\u00a0"), ("forward", "\033[33mforward\033[m")):
            self.assertEqual(self.rows("dump", self.changed("gdb-bt.txt", old, new)), clean)

    def test_a_hung_task_has_its_owner_and_no_stale_frame(self):
        rows = self.rows("dump", self.changed("hung-task.txt", " msleep", " ? msleep"))
        self.assertEqual([row["held_by_tid"] for row in rows], [4241, None])
        self.assertEqual(rows[0]["wait_channel"], "rtnl_setlink")
        self.assertNotIn("msleep", str(rows))

    def blocked_in(self, *functions):
        text = "[1.0] ip  D    0  77  1 0x00000080\n[1.0] Call Trace:\n"
        text += "".join(f"[1.0]  {function}+0x1/0x2\n" for function in functions)
        return self.text("dump", self.write("t", text))

    def test_a_stack_that_ends_in_the_taker_of_a_lock_names_it(self):
        self.assertIn("rtnl lock", self.blocked_in("dev_ifconf", "sock_ioctl"))
        self.assertNotIn("rtnl lock", self.blocked_in("msleep", "dev_ioctl", "sock_ioctl"))

    def test_the_locks_of_preempt_rt(self):
        rwsem = self.blocked_in("__rt_mutex_slowlock_locked", "rwbase_write_lock", "path_openat")
        self.assertIn("inode", rwsem)
        spin_lock = self.blocked_in("rtlock_slowlock_locked", "rt_spin_lock", "path_openat")
        self.assertIn("a lock in the kernel", spin_lock)

    def test_each_report_of_a_hung_task_is_kept(self):
        path = self.write("twice.txt", (FAULTS / "hung-task.txt").read_text() * 2)
        self.assertEqual([row["tid"] for row in self.rows("dump", path)], [4210, 4241] * 2)

    def test_sysrq_of_an_old_kernel(self):
        text = "[1.0] sync  D    0  77  1 0x00000080\n[1.0] Call Trace:\n[1.0]  f+0x1/0x2\n"
        (row,) = self.rows("dump", self.write("old.txt", text))
        self.assertEqual((row["name"], row["tid"], row["state"]), ("sync", 77, "D"))

    def test_the_wakeup_tracer(self):
        row = only(self.rows("stalls", FAULTS / "wakeup-rt-tracer.txt"), tid=4260)
        self.assertEqual((row["ns"], row["by_tid"]), (12_400_000, 4210))
