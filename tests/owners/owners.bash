# Shared by the files of the owners suite, which start with `load owners`.
#
# An owner runs with an empty environment, in a network namespace that has only loopback and the
# mock model. A "machine" is a directory with a home of its own; MACHINE names the present one.
#
# Each file sets STORE, the store's path within a home, and defines:
#
#   configure             writes the owner's settings into $MACHINE/home
#   start PROMPT          runs the first turn of a new conversation
#   resume ID PROMPT      runs another
#   resume_latest PROMPT  the same, for the conversation that the owner lists first in the project

load ../programs/common
load cases

MODULES=$(realpath --canonicalize-missing "$BATS_TEST_DIRNAME/../../.cache/owners/node_modules")
PLATFORM=linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
NODE=$MODULES/node-$PLATFORM/bin/node
# shellcheck disable=SC2034 # read by the tests
MODEL_URL=http://127.0.0.1:8471
# shellcheck disable=SC2034 # read by common.bash
DAEMON_PATIENCE=280

setup_file() {
    ! command -v npm >/dev/null || "$BATS_TEST_DIRNAME/install"
}

setup() {
    common_setup
    require npm jq ip unshare
    unshare --map-root-user --net true || skip_without "user and network namespaces"
    TURN_PID=
    machine first
}

teardown() {
    [[ -z $TURN_PID ]] || turn_finish || true
    common_teardown
}

# machine NAME: makes that machine if it is new, and goes there. PROJECT is where the owner runs.
machine() {
    MACHINE=$SCRATCH/$1
    PROJECT=$MACHINE/tides
    MOUNT=$MACHINE/mnt
    [[ ! -d $MACHINE ]] || return 0
    mkdir -p "$MACHINE"/{home/"$STORE",model,tmp} "$PROJECT"
    reply 'Noted.'
    configure
}

# machine_mount: mounts this machine's store on $MOUNT.
machine_mount() {
    mount_store "$MACHINE/home/$STORE" "$MOUNT"
}

# machine_sync: waits until every save is in this machine's store.
machine_sync() {
    timeout 60 entryfs sync "$MACHINE/home/$STORE"
}

# machine_sample OWNER: gives this machine the invented history from tests/samples.
machine_sample() {
    cp -r "$SAMPLES_DIR/histories/$1/${STORE##*/}/." "$MACHINE/home/$STORE"
}

# in_store TEXT: whether a file of this machine's store holds the text.
in_store() {
    grep -rqF -- "$1" "$MACHINE/home/$STORE"
}

# isolated [NAME=VALUE]... COMMAND...: runs an owner in $PROJECT.
isolated() {
    : >"$MACHINE/model/requests.jsonl"
    # shellcheck disable=SC2016 # for the inner shell
    env --ignore-environment --chdir="$PROJECT" HOME="$MACHINE/home" TMPDIR="$MACHINE/tmp" \
        PATH="${NODE%/*}:/usr/sbin:/usr/bin:/sbin:/bin" LANG=C.UTF-8 \
        NODE_COMPILE_CACHE="$MODULES/.compile-cache" \
        timeout --kill-after=5 120 unshare --map-root-user --net \
        sh -c 'ip link set lo up && exec "$@"' sh \
        node "$BATS_TEST_DIRNAME/mock_model.mjs" "$MACHINE/model" env "$@" </dev/null 3>&-
}

# reply TEXT: what the model says from now on.
reply() {
    printf %s "$1" >"$MACHINE/model/reply"
}

# turn_begin COMMAND...: starts an owner, and returns while it waits for the model's reply.
turn_begin() {
    : >"$MACHINE/model/requests.jsonl"
    touch "$MACHINE/model/hold"
    "$@" 3>&- &
    TURN_PID=$!
    until [[ -s $MACHINE/model/requests.jsonl ]]; do
        kill -0 "$TURN_PID"
        sleep 0.05
    done
}

turn_finish() {
    local pid=$TURN_PID
    TURN_PID=
    rm -f "$MACHINE/model/hold"
    wait "$pid"
}

# Prints every string of the last request that the model got.
sent() {
    tail -n 1 "$MACHINE/model/requests.jsonl" | jq --raw-output '.. | strings'
}

# assert_sent TEXT...: the owner sent each of these, in this order.
assert_sent() {
    local rest text
    rest=$(sent)
    for text; do
        [[ $rest == *"$text"* ]] || { echo "not sent, or out of order: $text" >&2 && return 1; }
        rest=${rest#*"$text"}
    done
}

# refute_sent TEXT...
refute_sent() {
    local text
    for text; do
        ! sent | grep -qF -- "$text" || { echo "still sent: $text" >&2 && return 1; }
    done
}
