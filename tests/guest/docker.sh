# shellcheck shell=sh
# Runs in the guest: Docker runs two troubled containers, and then the manual's recipe as it stands
# there. test_docker.py judges the recording. /in has the static whywait, static_waits and the manual.
set -e
export PATH="$PATH:/usr/sbin:/sbin" DOCKER_RAMDISK=1
mkdir -p /run /var/run /opt/whywait
cp /in/whywait /opt/whywait/
ifconfig lo up
dockerd --bridge none --iptables=false --storage-driver vfs --data-root /data/docker >dockerd.log 2>&1 &
daemon=$!
until docker version >/dev/null 2>&1; do
    kill -0 $daemon || { cat dockerd.log && exit 1; }
    sleep 1
done
mkdir -p /tmp/image/bin /tmp/image/tmp
cp /bin/busybox /tmp/image/bin/sh
cp /in/static_waits /tmp/image/bin/
tar -c -C /tmp/image . | docker import - busybox

docker run -d --hostname api --cpus 0.1 busybox sh -c 'while :; do :; done' >api.id
docker run -d -w /tmp busybox sh -c 'while static_waits mutex; do :; done' >unnamed.id
sed -n '/^docker run/,/^```/p' /in/containers.md | grep -v '^```' >recipe.sh
sh recipe.sh >recipe.txt 2>recipe.log || { cat recipe.log && exit 1; }
cp /opt/whywait/node.data .
