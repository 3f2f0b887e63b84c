# shellcheck shell=bash
# Truth: "importer" keeps a write transaction open for a second, and "checkout" retries until it ends.
python_as importer <<P
import sqlite3, time
db = sqlite3.connect("shop.db", isolation_level=None, timeout=9)
time.sleep($(after 1.5))
db.execute("begin exclusive")
time.sleep(1)
db.execute("commit")
time.sleep(9)
P
python_as checkout <<P
import sqlite3, time
db = sqlite3.connect("shop.db", isolation_level=None, timeout=9)
db.execute("create table orders(n)")
while True:
    db.execute("select count(*) from orders").fetchall()
    time.sleep(0.05)
P
sleep 0.4
observe
expect victim=checkout ms=800 by_name=importer says=shop.db
