# Shared by the bats files, which start with `load common`.
#
# Each test runs in its own scratch directory, which is also its HOME, and finds the program under
# test as `entryfs`. The teardown unmounts everything, and fails the test if a daemon did not exit 0
# or logged a sanitizer's report. A file with its own setup or teardown calls common_setup or
# common_teardown from it.

bats_require_minimum_version 1.5.0

# Seconds after which a daemon counts as hung. Killing it makes every call that waits on it return.
DAEMON_PATIENCE=120

setup() {
    common_setup
}

teardown() {
    common_teardown
}

common_setup() {
    local root
    root=$(realpath "$BATS_TEST_DIRNAME/../..")
    export ENTRYFS=${ENTRYFS:-$root/build/src/entryfs}
    export SAMPLES_DIR=${SAMPLES_DIR:-$root/tests/samples}
    PATH=${ENTRYFS%/*}:$PATH
    SCRATCH=$(realpath "$BATS_TEST_TMPDIR")
    export HOME=$SCRATCH/home LC_ALL=C.UTF-8 GIT_CONFIG_NOSYSTEM=1
    unset ENTRYFS_STORE XDG_{CACHE,CONFIG,DATA,STATE}_HOME GIT_{DIR,INDEX_FILE,WORK_TREE} TMUX
    # By absolute mountpoint. A pid is empty while no daemon runs.
    declare -gA MOUNT_PID=() MOUNT_STORE=() MOUNT_OPTIONS=()
    DAEMON_LOG=$SCRATCH/daemon.log
    mkdir "$HOME"
    : >"$DAEMON_LOG"
    cd "$SCRATCH" || return
}

common_teardown() {
    local directory result=0
    cd "$SCRATCH" || return
    for directory in "${!MOUNT_PID[@]}"; do
        if [[ ${MOUNT_PID[$directory]} ]]; then
            mount_stop "$directory" || result=1
        fi
    done
    # Dead mounts, and those that the test made by itself.
    while read -r directory; do
        printf -v directory %b "$directory"
        if [[ $directory == "$SCRATCH"/* ]]; then
            timeout 30 entryfs unmount "$directory" || fusermount3 -uz "$directory" || result=1
        fi
    done < <(findmnt --raw --noheadings --types fuse.entryfs --output TARGET)
    chmod -R u+rwX "$SCRATCH"
    cat "$DAEMON_LOG"
    if grep -qE 'Sanitizer|: runtime error: ' "$DAEMON_LOG"; then
        result=1
    fi
    return "$result"
}

# skip_without WHAT: skips the test. Under CI=true, where nothing may be missing, fails it.
skip_without() {
    if [[ ${CI:-} == true ]]; then
        echo "this test needs $1, and under CI=true it may not be skipped" >&2
        return 1
    fi
    skip "this test needs $1"
}

# require COMMAND...
require() {
    local name
    for name; do
        command -v "$name" >/dev/null || skip_without "$name" || return
    done
}

mount_require() {
    [[ -r /dev/fuse && -w /dev/fuse ]] || skip_without "access to /dev/fuse" || return
    require fusermount3
}

# sample_copy NAME PATH: a writable copy of a file in tests/samples.
sample_copy() {
    cat "$SAMPLES_DIR/$1" >"$2"
}

# mount_sample NAME [OPTIONS]: copies a sample to store.json and mounts that on mnt.
mount_sample() {
    sample_copy "$1" store.json
    mount_store store.json mnt "${2:-}"
}

# mount_store STORE DIRECTORY [OPTIONS]
mount_store() {
    local directory
    mount_require || return
    directory=$(mount_key "$2")
    MOUNT_STORE[$directory]=$(realpath --no-symlinks --canonicalize-missing "$1")
    MOUNT_OPTIONS[$directory]=${3:-}
    mount_start "$directory"
}

# From here on, DIRECTORY is mnt unless it is given. A relative one is in the scratch directory.

mount_key() {
    [[ ${1:-} == /* ]] && echo "$1" || echo "$SCRATCH/${1:-mnt}"
}

# mount_answers [DIRECTORY]: whether a live mount is there.
mount_answers() {
    [[ $(stat --file-system --format=%T "$(mount_key "${1:-}")" 2>/dev/null) == fuse* ]]
}

# mount_start [DIRECTORY]: starts a daemon for an earlier mount, and waits until it answers.
mount_start() {
    local directory options pid
    directory=$(mount_key "${1:-}")
    options=${MOUNT_OPTIONS[$directory]}
    # bats waits for whatever holds descriptor 3.
    "$ENTRYFS" mount -f "${MOUNT_STORE[$directory]}" "$directory" ${options:+-o "$options"} \
        </dev/null >>"$DAEMON_LOG" 2>&1 3>&- &
    pid=$!
    MOUNT_PID[$directory]=$pid
    # Detached, so that a test's own `wait` does not wait for the watchdog.
    (daemon_watch "$pid" </dev/null >>"$DAEMON_LOG" 2>&1 3>&- &)
    until mount_answers "$directory"; do
        if ! kill -0 "$pid" 2>/dev/null; then
            MOUNT_PID[$directory]=
            echo "the daemon ended before it mounted" >&2
            return 1
        fi
        sleep 0.01
    done
}

daemon_watch() {
    if ! timeout "$DAEMON_PATIENCE" tail --pid="$1" --sleep-interval=0.1 -f /dev/null; then
        echo "the daemon has run for too long; killing it"
        kill -KILL "$1"
    fi
}

# mount_signal SIGNAL [DIRECTORY]: returns the daemon's status. Signal 0 only waits.
mount_signal() {
    local directory pid
    directory=$(mount_key "${2:-}")
    pid=${MOUNT_PID[$directory]}
    MOUNT_PID[$directory]=
    kill "-$1" "$pid" 2>/dev/null || true
    wait "$pid"
}

# mount_stop [DIRECTORY]: runs `entryfs unmount`, and fails unless the daemon exits 0.
mount_stop() {
    if timeout 60 entryfs unmount "$(mount_key "${1:-}")"; then
        mount_signal 0 "${1:-}"
    else
        mount_signal KILL "${1:-}" || true
        return 1
    fi
}

# mount_restart [DIRECTORY]
mount_restart() {
    mount_stop "${1:-}" && mount_start "${1:-}"
}

# mount_kill [DIRECTORY]: kill -9, which leaves a dead mount behind.
mount_kill() {
    local result=0
    mount_signal KILL "${1:-}" 2>/dev/null || result=$?
    ((result == 128 + 9))
}

# await COMMAND...: repeats the command until it succeeds, and fails if it never does.
await() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "never succeeded: $*" >&2
            return 1
        fi
        sleep 0.02
    done
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] && return
    printf ' got: %s\nwant: %s\n' "$1" "$2" >&2
    return 1
}

# assert_contains ACTUAL PART
assert_contains() {
    [[ $1 == *"$2"* ]] && return
    printf '"%s" is not in: %s\n' "$2" "$1" >&2
    return 1
}
