#!/usr/bin/env bats
# What a mount remembers for the programs that use it must not bring a purged secret back.

load common

# after_purge OPTIONS BEFORE AFTER: one process runs BEFORE, has the secret purged, and runs AFTER.
after_purge() {
    require jq python3
    mount_sample entryfs.json "$1"
    echo '{"title": "A", "body": "key zq7XKw93vb"}' | tee mnt/notes/a.json
    timeout 60 python3 -c 'import json, os, subprocess
X = "mnt/notes/a.json"
def save(text):
    with open(X, "w") as file:
        file.write(text)
'"$2"'
subprocess.run(["entryfs", "purge", "mnt"], input=b"zq7XKw93vb", check=True)
'"$3"
    timeout 60 entryfs sync mnt
    run ! grep --recursive --files-with-matches --devices=skip zq7X store.json* mnt/notes
    assert_contains "$(jq -r .body mnt/notes/a.json)" 'key '
}

@test "a removed entry does not complete its replacement with the secret" {
    after_purge '' 'os.unlink(X)' 'save("{\"title\": \"B\"}")'
}

@test "a removed entry comes back without the secret when its replacement is refused" {
    after_purge '' 'os.unlink(X)' '
try: save("{\"title\": 5}")
except OSError: pass'
}

@test "a removed entry does not bring the secret back under conflict markers" {
    after_purge '' 'os.unlink(X)' 'save("<<<<<<< ours\n"); save("{\"title\": \"B\"}")'
}

@test "a version that was read does not complete a save with the secret" {
    after_purge nomerge 'open(X).read()' 'save("{\"title\": \"B\"}")'
}

@test "an editor that still has the secret saves its own change alone, even in a conflict" {
    after_purge '' 'entry = json.load(open(X))' '
subprocess.run(["sed", "-i", "s/\"A\"/\"C\"/", X], check=True)
save(json.dumps(entry | {"title": "B"}))'
    assert_equal "$(entryfs status --json mnt | jq '.conflicts | length')" 1
}
