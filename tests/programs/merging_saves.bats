#!/usr/bin/env bats
# A save is a change from what its writer last saw, also where one process reads and another saves.
# shellcheck disable=SC2016,SC2030,SC2031

load common

setup() {
    common_setup
    require jq sponge python3
    export X=mnt/notes/a.json
    mount_sample entryfs.json
    echo '{"title": "A", "body": "", "tags": []}' >"$X"
}

# in_python CODE: with read() and save(entry) for $X, and other(FILTER) for another program's save.
in_python() {
    timeout 60 python3 -c 'import json, os, shutil, subprocess, sys
X = os.environ["X"]
def read():
    with open(X) as file:
        return json.load(file)
def save(entry, path=X):
    with open(path, "w") as file:
        json.dump(entry, file)
def other(filter):
    subprocess.run(["sh", "-c", "jq \"$0\" $X | sponge $X", filter], check=True)
'"$1"
}

# in_shell SHELL TEXT: with `other FILTER` for a save by a program that the shell did not start.
in_shell() {
    rm -f asked answered
    mkfifo asked answered
    (while read -r filter <asked && [[ $filter ]]; do
        jq "$filter" "$X" | sponge "$X"
        echo >answered
    done) 3>&- &
    local server=$! result=0
    timeout 60 "$1" -ec 'other() { echo "$1" >asked; read -r _ <answered; }; '"$2" || result=$?
    echo >asked
    wait "$server"
    return "$result"
}

shows() {
    assert_equal "$(jq -c "$1" "$X")" "$2"
}

conflicts_are() {
    assert_equal "$(entryfs status --json mnt | jq '.conflicts | length')" "$1"
}

# all_tags_stay SHELL COMMAND: runs 25 jobs, each with its own $i. `turn` waits until all have read.
all_tags_stay() {
    echo '{"title": "A", "body": "", "tags": []}' | tee "$X" >/dev/null
    mkdir -p bin
    rm -f read.*
    printf '%s\n' '#!/bin/sh' 'text=$(cat)' ': >read.$$' \
        'until set -- read.*; [ $# = 25 ]; do sleep 0.05; done' 'printf "%s\n" "$text"' >bin/turn
    chmod +x bin/turn
    PATH=$PWD/bin:$PATH timeout 60 "$1" -c 'for i in $(seq 25); do '"$2"' & done; wait'
    shows '.tags | map(tonumber) | sort == [range(25) + 1]' true
    conflicts_are 0
}

@test "25 processes that read one note and each add a tag keep all 25, however they save" {
    in_python '
import multiprocessing
def in_place(entry, i): save(entry)
def renamed_in(entry, i): save(entry, f"{X}.{i}"); os.replace(f"{X}.{i}", X)
def through_entry(entry, i): save(entry, f"mnt/notes/t{i}.json"); os.replace(f"mnt/notes/t{i}.json", X)
def emptied(entry, i):
    with open(X, "r+") as file:
        file.truncate(0)
        json.dump(entry, file)
def work(i):
    entry = read()
    all_have_read.wait()
    entry["tags"].append(str(i))
    [in_place, renamed_in, through_entry, emptied][i % 4](entry, i)
forking = multiprocessing.get_context("fork")
all_have_read = forking.Barrier(25)
workers = [forking.Process(target=work, args=(i,)) for i in range(25)]
for worker in workers: worker.start()
for worker in workers: worker.join()'
    shows '.tags | map(tonumber) | sort == [range(25)]' true
    conflicts_are 0
}

@test "25 shells with jq and sponge keep all 25 tags" {
    all_tags_stay bash 'sh -c "jq \".tags += [\\\"$i\\\"]\" $X | sponge $X"'
    all_tags_stay bash 'jq ".tags += [\"$i\"]" $X | sponge $X'
}

@test "25 longer pipelines of one shell keep all 25 tags" {
    all_tags_stay bash 'jq ".tags += [\"$i\"]" $X | turn | sponge $X'
    all_tags_stay dash 'cat $X | jq ".tags += [\"$i\"]" | turn | TMPDIR=mnt/notes sponge $X'
}

@test "25 jobs that move a file in keep all 25 tags" {
    all_tags_stay bash 'jq ".tags += [\"$i\"]" $X >$X.$i && turn </dev/null >/dev/null && mv $X.$i $X'
}

@test "25 jobs that copy a file in with cat keep all 25 tags" {
    all_tags_stay bash 'jq ".tags += [\"$i\"]" $X >t$i && turn </dev/null >/dev/null && cat t$i >$X'
}

@test "an edit that leads back to an old version is merged like any other" {
    local shell command
    for shell in bash dash; do
        for command in \
            'x=$(jq "$F" $X); other "$G"; echo "$x" >$X' \
            'x=$(jq "$F" <$X); other "$G"; echo "$x" >$X' \
            'x=$(jq "$F" $X); other "$G"; echo "$x" | sponge $X'; do
            echo "$shell: $command"
            jq '.title = "B" | .tags = []' "$X" | sponge "$X"
            jq '.title = "A"' "$X" | sponge "$X"
            F='.title = "B"' G='.tags += ["x"]' in_shell "$shell" "$command"
            shows '[.title, .tags]' '["B",["x"]]'
        done
    done
}

@test "a shell that opened the file only to lock it can undo what it reads under the lock" {
    local shell
    for shell in bash dash; do
        echo "$shell"
        G='.tags += ["x"]' in_shell "$shell" 'exec 9<$X; other "$G"; flock 9
            x=$(jq ".tags = [] | .title = \"$0\"" $X); echo "$x" >$X'
        shows '[.title, .tags]' "[\"$shell\",[]]"
    done
    conflicts_are 0
}

@test "a save of an entry that the owner has deleted meanwhile is a conflict" {
    entryfs sync mnt
    X=mnt/notes/renew.json
    in_python '
entry = read()
subprocess.run("jq \"del(.notes[0])\" store.json | sponge store.json && entryfs sync mnt",
               shell=True, check=True)
save(entry | {"title": "B"})'
    shows .title '"B"'
    conflicts_are 1
    entryfs resolve mnt notes/renew.json --theirs
    conflicts_are 0
    assert_equal "$(jq -r .title mnt/.trash/notes/renew.json)" B
}

@test "a base follows the text through a shell" {
    local shell command
    for shell in bash dash; do
        for command in \
            'jq "$F" $X >t; other "$G"; mv t $X' \
            'jq "$F" $X >$X.new; other "$G"; mv $X.new $X' \
            'jq "$F" $X >mnt/notes/tmp.json; other "$G"; mv mnt/notes/tmp.json $X' \
            'jq "$F" $X >t; other "$G"; cat t >$X' \
            'jq "$F" $X >t; other "$G"; cat <t >$X' \
            'jq "$F" <$X >t; other "$G"; mv t $X' \
            'cat $X | jq "$F" >t; other "$G"; mv t $X' \
            'x=$(jq "$F" $X); other "$G"; echo "$x" >$X' \
            'x=$(cat $X | jq "$F"); other "$G"; echo "$x" | sponge $X'; do
            echo "$shell: $command"
            jq '.title = "A" | .tags = []' "$X" | sponge "$X"
            F='.title = "B"' G='.tags += ["x"]' in_shell "$shell" "$command"
            shows '[.title, .tags]' '["B",["x"]]'
        done
    done
    conflicts_are 0
}

@test "a text that comes from elsewhere replaces the entry, whatever the shell has read" {
    local shell command
    jq '.title = "B"' "$X" | sponge b.json
    for shell in bash dash; do
        for command in \
            'x=$(cat $X); other "$G"; cp b.json $X' \
            'cat $X; other "$G"; cat b.json >$X' \
            'cat $X; other "$G"; cat b.json | sponge $X' \
            'x=$(cat $X); other "$G"; rsync -I b.json $X' \
            'jq . $X >t; other "$G"; mv t $X' \
            'jq . $X >t; other "$G"; cat t >$X' \
            'jq ".title = \"B\"" $X >t; other "$G"; cp t $X' \
            'x=$(cat $X); other "$G"; echo "$x" >$X' \
            'x=$(cat $X); other "$G"; cat "$(grep -L \"x\" mnt/.history/notes/a/* | head -n 1)" >$X' \
            'x=$(cat $X); sed -i "s/\[\]/[\"x\"]/" $X; jq ".body = \"$$\"" b.json | sponge $X' \
            'echo "{\"title\": \"C\"}" >$X; other "$G"; echo "{\"title\": \"D\", \"tags\": []}" >$X'; do
            echo "$shell: $command"
            jq '.title = "A" | .tags = []' "$X" | sponge "$X"
            G='.tags += ["x"]' in_shell "$shell" "$command" | cat
            shows .tags '[]'
        done
    done
}

@test "a program's second save starts from its first, however it replaces the file" {
    in_python '
def in_place(entry): save(entry)
def moved_away(entry): os.rename(X, X + "~"); save(entry); os.unlink(X + "~")
def unlinked(entry): os.unlink(X); save(entry)
def renamed_open(entry):
    with open(X + ".new", "w") as file:
        json.dump(entry, file)
        file.flush()
        os.rename(X + ".new", X)
        file.write("\n")
entry = read()
for i, way in enumerate([in_place, moved_away, unlinked, renamed_open] * 2):
    other(f".tags += [\"{i}\"]")
    entry["title"] = str(i)
    way(entry)
    assert subprocess.check_output(["jq", ".tags | length", X]) == b"%d\n" % (i + 1), way
save(entry)'
    shows '[.title, (.tags | add)]' '["7","01234567"]'
    conflicts_are 0
}

@test "a change that the writer has seen can be undone" {
    in_python '
for i in range(3):
    entry = read()
    other(".tags += [\"x\"]")
    assert read()["tags"] == ["x"]
    save(entry)
    assert read() == entry
other(".tags += [\"y\"]")
with open(X, "r+") as file:
    assert json.load(file)["tags"] == ["y"]
    other(".title = \"B\"")
    file.seek(0)
    file.truncate()
    json.dump(entry, file)'
    shows '[.title, .tags]' '["B",[]]'
    conflicts_are 0
}

@test "a program that has read the entry can still copy a version back from .history" {
    in_python '
read()
other(".tags += [\"x\"]")
shutil.copyfile("mnt/.history/notes/a/" + os.listdir("mnt/.history/notes/a")[0], X)'
    shows .tags '[]'
}

@test "two changes to one field are a conflict, even after another program's grep" {
    in_python '
entry = read()
other(".title = \"theirs\" | .tags = [\"x\"]")
subprocess.run(["grep", "-r", "theirs", "mnt/notes"], check=True)
save(entry | {"title": "ours"})'
    shows '[.title, .tags]' '["ours",["x"]]'
    conflicts_are 1
    grep -q theirs mnt/.history/notes/a/*
}

@test "under -o nomerge the later save replaces the entry" {
    mount_stop
    mount_store store.json mnt nomerge
    in_python '
entry = read()
other(".tags = [\"x\"]")
save(entry | {"title": "B"})'
    shows '[.title, .tags]' '["B",[]]'
}
