#!/bin/sh
# The guest's script: runs each scenario that record.py put into /field, in the image of make_root.sh.
set -eu
for module in libnvdimm nd_btt nd_pmem nd_virtio virtio_pmem; do insmod "/mod/$module.ko"; done
until [ -e /dev/pmem0 ]; do sleep 0.1; done
umount /data
mkdir /image /dev/shm /dev/pts
mount -t ext4 -o ro /dev/pmem0 /image
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/2 /dev/stderr
for folder in proc sys dev in out; do mount -o rbind "/$folder" "/image/$folder"; done
for folder in tmp run var/log var/lib/nginx dev/shm; do mount -t tmpfs tmpfs "/image/$folder"; done
ip link set lo up
tar xmf /in/field.tar -C /image/run

cd /image
mount -o move . /
# shellcheck disable=SC2016 # for the inner shell
chroot . /usr/bin/env -i HOME=/tmp LANG=C.UTF-8 PATH=/tmp/app:/usr/bin:/usr/sbin /bin/bash -c '
    for name in $(cat /run/names); do
        start=$SECONDS
        mkdir -m 755 /tmp/app && cd /tmp/app
        WHYWAIT=/in/whywait OUT=/out/$name PREPARED=/run/prepared timeout -s KILL 120 \
            bash -c ". /run/field/lib.sh; . /run/field/in_guest.sh; . /run/field/scenarios/$name.sh" \
            >"/out/$name.log" 2>&1
        echo "$name: $((SECONDS - start)) s"
        cd / && rm -rf /tmp/*
    done'
