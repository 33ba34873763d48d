# Programs that take turns on one entry by locking it.

load common

# A merge cannot keep the count: two programs that both add 1 make the same change.
setup() {
    common_setup
    require jq sponge flock python3
    echo '{"items": [{"id": "count", "n": 0}]}' >store.json
    mount_store store.json mnt
    export X=mnt/items/count.json TURNS=100
}

# count_in_four COMMAND...: runs four of the command, each of which adds $TURNS, beside a reader
# that takes no lock and must see whole versions.
count_in_four() {
    local pids=() pid
    python3 - 3>&- <<'END' &
import json, os, time
while not os.path.exists("done"):
    with open(os.environ["X"], "rb", buffering=0) as file:
        front = file.read(20)
        time.sleep(0.002)
        json.loads(front + file.read())
END
    local reader=$!
    for _ in 1 2 3 4; do
        "$@" 3>&- &
        pids+=($!)
    done
    local result=0
    for pid in "${pids[@]}"; do
        wait "$pid" || result=1
    done
    touch "done"
    wait "$reader"
    assert_equal "$result" 0
    entryfs sync mnt
    assert_equal "$(jq '.items[0].n' store.json)" $((4 * TURNS))
    assert_equal "$(entryfs status --json mnt | jq -c '[.conflicts, .rejected]')" '[[],[]]'
}

with_flock() {
    for _ in $(seq "$TURNS"); do
        # shellcheck disable=SC2016 # the inner shell expands it
        flock "$X" sh -c 'jq ".n += 1" "$X" | sponge "$X"' || return
    done
}

# with_python flock|lockf close|unlock|reader
with_python() {
    python3 - "$@" <<'END'
import fcntl, json, os, sys
lock, way, path = getattr(fcntl, sys.argv[1]), sys.argv[2], os.environ["X"]
file = open(path, "rb" if way == "reader" else "r+b", buffering=0)
for _ in range(int(os.environ["TURNS"])):
    lock(file, fcntl.LOCK_EX)
    file.seek(0)
    item = json.load(file)
    text = json.dumps({**item, "n": item["n"] + 1, "pad": "x" * (item["n"] % 7)}).encode()
    if way == "reader":
        with open(path + ".new", "wb") as new:
            new.write(text)
        os.replace(path + ".new", path)
    else:
        file.seek(0)
        file.truncate()
        file.write(text)
    if way == "close":
        file.close()
        file = open(path, "r+b", buffering=0)
    else:
        lock(file, fcntl.LOCK_UN)
END
}

@test "flock(1) around a pipeline" {
    [[ ${ENTRYFS_TEST_LONG:-} ]] || TURNS=10
    count_in_four with_flock
}

@test "flock on a file that is opened for each turn" {
    count_in_four with_python flock close
}

@test "flock on a file that stays open" {
    count_in_four with_python flock unlock
}

@test "flock on a read-only descriptor, with saves by rename" {
    count_in_four with_python flock reader
}

@test "lockf on a file that is opened for each turn" {
    count_in_four with_python lockf close
}

@test "lockf on a file that stays open" {
    count_in_four with_python lockf unlock
}
