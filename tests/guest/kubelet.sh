# shellcheck shell=sh
# Runs in the guest: a kubelet with containerd runs two troubled pods, and then the manual's pod as it
# stands there. test_kubelet.py judges the recording. /in has kubelet, the static whywait,
# static_waits and the manual.
set -e
export PATH="$PATH:/usr/sbin:/sbin"
mkdir -p /run /var/run /var/log /opt/whywait /etc/cni/net.d /tmp/pods /tmp/root/bin /tmp/root/tmp /tmp/image
cp /in/whywait /opt/whywait/
echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
touch /etc/hosts /etc/resolv.conf
ifconfig lo up

# await COMMAND...: until it succeeds, while both daemons live, for at most two minutes.
await() {
    deadline=$(($(date +%s) + 120))
    until "$@" >/dev/null 2>&1; do
        # shellcheck disable=SC2086 # a list of words
        if ! kill -0 $daemons || [ "$(date +%s)" -gt $deadline ]; then
            tail -n 30 ./*.log
            exit 1
        fi
        sleep 1
    done
}

cat >/etc/cni/net.d/pods.conf <<'CONF'
{"cniVersion": "0.4.0", "name": "pods", "type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}
CONF
cat >/tmp/containerd.toml <<'CONF'
version = 2
root = "/data/containerd"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "busybox:stable"
cni.bin_dir = "/usr/lib/cni"
containerd.snapshotter = "native"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {NoPivotRoot = true}}
CONF
containerd -c /tmp/containerd.toml >containerd.log 2>&1 &
daemons=$!
await ctr version

cp /bin/busybox /tmp/root/bin/sh
cp /in/static_waits /tmp/root/bin/
tar -c -C /tmp/root -f /tmp/image/layer.tar .
cat >/tmp/image/config.json <<CONF
{"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "sleep 1d"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum </tmp/image/layer.tar | cut -c -64)"]}}
CONF
echo '[{"Config": "config.json", "RepoTags": ["busybox:stable"], "Layers": ["layer.tar"]}]' >/tmp/image/manifest.json
tar -c -C /tmp/image config.json layer.tar manifest.json | ctr -n k8s.io image import --snapshotter native -

# pod NAME 'MORE OF THE SPEC' 'MORE OF THE CONTAINER' SCRIPT
pod() {
    cat >"/tmp/pods/$1.yaml" <<CONF
apiVersion: v1
kind: Pod
metadata: {name: $1}
spec: {$2 containers: [{$3 name: app, image: "busybox:stable", workingDir: /tmp, command: [sh, -c, "$4"]}]}
CONF
}
pod api '' 'resources: {limits: {cpu: 100m}},' 'while :; do :; done'
pod agent 'hostNetwork: true,' '' 'while static_waits mutex; do :; done'
cat >/tmp/kubelet.yaml <<'CONF'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /tmp/pods
enableServer: false
healthzPort: 0
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
evictionHard: {memory.available: 1Mi}
CONF
kubelet --config /tmp/kubelet.yaml --root-dir /data/kubelet >kubelet.log 2>&1 &
daemons="$daemons $!"
await sh -c 'ls /var/log/containers/api-*.log /var/log/containers/agent-*.log'
await pidof static_waits
basename /var/log/containers/agent-*.log .log | sed 's/.*-//' >agent.id

sed -n '/^apiVersion/,/^```/p' /in/containers.md | grep -v '^```' | sed s/NODE/guest/ >/tmp/recipe.yaml
mv /tmp/recipe.yaml /tmp/pods/
await ls /opt/whywait/node.data
await sh -c '! pidof whywait'
sleep 1
cp /opt/whywait/node.data .
cat /var/log/containers/whywait-*.log >recipe.txt
