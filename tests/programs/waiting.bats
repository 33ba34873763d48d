#!/usr/bin/env bats
# Programs that wait on the mount: for a commit under -o sync, and for inotify events.

load common

setup() {
    common_setup
    require jq python3
}

@test "saves under -o sync wait side by side, and a signal ends each wait" {
    mount_sample entryfs.json sync
    # An owner with the file open holds back every commit.
    timeout 60 python3 - <<'END'
import os, signal, subprocess, time
owner = open("store.json", "r+")
savers = []
for name in "abc":
    path = f"mnt/notes/{name}.json"
    savers.append(subprocess.Popen(["tee", path], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL))
    savers[-1].stdin.write(b'{"title": "waits"}')
    savers[-1].stdin.close()
    while not (os.path.exists(path) and "waits" in open(path).read()):
        time.sleep(0.01)
# The last to come need not wait for the others.
for saver in reversed(savers):
    assert savers[0].poll() is None
    saver.terminate()
    assert saver.wait() == -signal.SIGTERM
END
    timeout 60 entryfs sync mnt
    assert_equal "$(jq '[.notes[] | select(.title == "waits")] | length' store.json)" 3
}

@test "a delete by the owner raises an event, and removes nothing else" {
    mount_sample entryfs.json
    echo '{"title": "stays"}' >mnt/notes/stays.json
    timeout 60 entryfs sync mnt
    timeout 60 python3 - <<'END'
import ctypes, os, subprocess
IN_DELETE = 0x200
libc = ctypes.CDLL(None)
watcher = libc.inotify_init()
assert libc.inotify_add_watch(watcher, b"mnt/notes", IN_DELETE) >= 0
subprocess.run("jq 'del(.notes[0])' store.json >new && mv new store.json", shell=True, check=True)
assert b"renew.json" in os.read(watcher, 4096)
END
    assert_equal "$(ls mnt/notes)" stays.json
    assert_equal "$(ls mnt/.trash/notes)" renew.json
}
