# shellcheck shell=bash
# shellcheck disable=SC2034 # settings for lib.sh
# What differs from lib.sh in a guest. Emulation is slow, so a scenario that compiles or makes a
# database first runs outside, with PREPARING, up to its `observe`. The guest takes what it made.
KEPT=$PREPARED/${OUT##*/}
SLOW_START=0.9

prepared() {
    STEP=$((${STEP:-0} + 1))
    if [ "${PREPARING:-}" ]; then
        local before
        before=$(ls)
        command "$@"
        # shellcheck disable=SC2010 # plain names
        ls | grep -vxF "$before" | tar cf "$KEPT.$STEP.tar" -T -
    else
        tar xmf "$KEPT.$STEP.tar"
    fi
}
for tool in gcc g++ musl-gcc rustc go javac mariadb-install-db; do
    eval "$tool() { prepared $tool \"\$@\"; }"
done
make_postgres_folder() { tar xmf "$PREPARED/postgres.tar"; }

# Ports are compiled in, so both runs take the same.
if [ "${PREPARING:-}" ]; then
    eval "any_$(declare -f free_port)"
    free_port() { any_free_port | tee -a "$KEPT.ports"; }
    observe() { exit 0; }
    sleep() { command sleep 0.1; }
else
    [ -e "$KEPT.ports" ] || seq $((20000 + $$)) $((20009 + $$)) >"$KEPT.ports"
    free_port() { head -1 "$KEPT.ports" && sed -i 1d "$KEPT.ports"; }
    RECORD_OPTIONS+=(--compress 0)
fi
