# Stores that are directories, through real mounts. owners.bats has the agents themselves.

load common

ID=11eb93e3-b31e-4db5-958b-86778dcfc1bf
AGENT=agent-a14f1b1e911e194cc
FILE=projects/-home-dev-tides/$ID.jsonl

history_copy() {
    cp -r --no-preserve=mode "$BATS_TEST_DIRNAME/../samples/histories/claude-code/projects" .
}

logs_mount() {
    mkdir -p logs/sub
    printf '{"text":"one"}\n' >logs/a.jsonl
    printf '{\n\t"title": "two"\n}\n' >logs/sub/b.json
    mount_store logs mnt format=directory
}

# entry_edit FILTER FILE
entry_edit() {
    jq "$1" "$2" >edited
    cat edited >"$2"
}

entry_has() {
    jq -e "$1" "$2" >/dev/null
}

@test "a directory is a store only if it is an agent's, or is said to be one" {
    mount_require
    mkdir empty logs
    echo '{}' >logs/a.json
    for directory in empty logs; do
        run -1 entryfs sync "$directory"
        assert_contains "$output" "nothing is mounted on this directory"
        assert_contains "$output" "-o format=directory"
    done
    run -1 entryfs sync empty -o format=directory
    run -1 entryfs mount logs mnt
    assert_contains "$output" "-o format=directory"
    history_copy
    run -1 entryfs mount projects projects/mnt
    assert_contains "$output" "inside the store"
    assert_equal "$(ls -d ./*.entryfs 2>/dev/null)" ""
    mkdir -p .claude/projects
    assert_equal "$(entryfs status .claude/projects --json | jq -r .format)" claude-code
}

@test "files are made, edited, renamed and removed, and no path leads out of the store" {
    logs_mount
    assert_equal "$(echo mnt/conversations/*)" "mnt/conversations/a.json mnt/conversations/sub%2Fb.json"
    entry_edit '.records[0].title = "2"' mnt/conversations/sub%2Fb.json
    echo '{"records": [{"n": 1}, "not JSON"]}' >mnt/conversations/c.json
    mv mnt/conversations/a.json mnt/conversations/d.json
    entryfs sync mnt
    assert_equal "$(<logs/sub/b.json)" $'{\n\t"title": "2"\n}'
    assert_equal "$(<logs/c.jsonl)" $'{"n":1}\nnot JSON'
    assert_equal "$(<logs/d.jsonl)" '{"text":"one"}'
    rm mnt/conversations/c.json
    mkdir outside
    ln -s ../outside logs/link
    local save
    for save in '%2E.%2Fx {"records":[]}' '%2Ftmp%2Fx {"records":[]}' 'x {"path":"../x.jsonl","records":[]}' \
        'x {"tags":[],"records":[]}' 'x {"records":["a\nb"]}' 'x {}'; do
        run ! dd status=none of="mnt/conversations/${save%% *}.json" <<<"${save#* }"
    done
    echo '{"records":[]}' >mnt/conversations/link%2Fx.json || true
    entryfs sync mnt || entryfs sync mnt
    assert_contains "$(entryfs status mnt)" "leads through a link"
    assert_equal "$(find logs outside ./*.jsonl -type f 2>/dev/null | sort | xargs)" "logs/d.jsonl logs/sub/b.json"
    assert_equal "$(ls mnt/archive)" ""
    [[ -f mnt/.trash/conversations/c.json ]]
}

@test "a save waits while its file is open, keeps the new lines, and holds up no other" {
    logs_mount
    exec {writer}>>logs/a.jsonl
    entry_edit '.records[0].text = "edited"' mnt/conversations/a.json {writer}>&-
    echo '{"text":"appended"}' >&"$writer"
    await entry_has '[.records[].text] == ["edited", "appended"]' mnt/conversations/a.json
    entry_edit '.records[0].title = "2"' mnt/conversations/sub%2Fb.json
    await grep -q '"2"' logs/sub/b.json
    assert_contains "$(entryfs status mnt)" "conversations/a.json: another program has it open"
    mount_kill
    echo '{"text":"unwatched"}' >&"$writer"
    assert_equal "$(jq -r .text logs/a.jsonl | xargs)" "one appended unwatched"
    exec {writer}>&-
    mount_start
    entryfs sync mnt
    assert_equal "$(jq -r .text logs/a.jsonl | xargs)" "edited appended unwatched"
    assert_equal "$(entryfs status mnt --json | jq -c .conflicts)" "[]"
}

@test "a save keeps the lines that came after its writer read the file" {
    logs_mount
    jq '.records[0].text = "edited"' mnt/conversations/a.json >edited
    echo '{"text":"appended"}' >>logs/a.jsonl
    await grep -q appended mnt/conversations/a.json
    cp edited mnt/conversations/a.json
    entryfs sync mnt
    assert_equal "$(jq -r .text logs/a.jsonl | xargs)" "edited appended"
    cat mnt/conversations/a.json >/dev/null
    echo '{"text":"unwanted"}' >>logs/a.jsonl
    await grep -q unwanted mnt/conversations/a.json
    entry_edit 'del(.records[-1])' mnt/conversations/a.json
    entryfs sync mnt
    assert_equal "$(jq -r .text logs/a.jsonl | xargs)" "edited appended"
}

@test "a copy from before the mount began keeps the lines that came after it" {
    mkdir logs
    printf '%s\n' '{"text":"one","timestamp":"2026-01-01T00:00:00.25Z"}' '{"text":"two"}' >logs/a.jsonl
    entryfs sync logs -o format=directory
    entryfs export logs | jq '.records[0].text = "edited"' >edited
    printf '%s\n' '{"text":"three"}' '{"text":"four","timestamp":"2026-01-02"}' >>logs/a.jsonl
    mount_store logs mnt
    cp edited mnt/conversations/a.json
    entryfs sync mnt
    assert_equal "$(jq -r .text logs/a.jsonl | xargs)" "edited two three four"
}

@test "a file that is replaced while nothing is mounted is archived if it would lose lines" {
    mkdir logs
    echo '{"text":"first"}' | tee logs/begun-anew.jsonl >logs/grown.jsonl
    printf '{"n":%s,"timestamp":"2026-01-01"}\n' 1 2 >logs/cut.jsonl
    entryfs sync logs -o format=directory
    sed -i s/first/second/ logs/begun-anew.jsonl
    sed -i 2d logs/cut.jsonl
    sed -i p logs/grown.jsonl
    entryfs sync logs
    assert_equal "$(entryfs export logs in:archive | jq -r '.records[-1] | .text // .n' | sort | xargs)" "2 first"
}

@test "the archive's conversation does not replace another that has its id" {
    mkdir logs
    echo '{"timestamp":"2026-01-01"}' >logs/a.jsonl
    entryfs sync logs -o format=directory
    rm logs/a.jsonl
    echo '{"timestamp":"2026-02-01"}' >logs/a.jsonl
    mount_store logs mnt
    run ! mv mnt/archive/a.json mnt/conversations/
    assert_contains "$(cat mnt/.rejected/*.why)" "another conversation has been begun"
    mv mnt/archive/a.json mnt/conversations/b.json
    entryfs sync mnt
    assert_equal "$(jq -r .timestamp logs/{a,b}.jsonl | xargs)" "2026-02-01 2026-01-01"
}

@test "what is deleted while nothing is mounted comes back from the archive, whole" {
    history_copy
    entryfs sync projects
    echo '{"type":"mode","mode":"the last line"}' >>"$FILE"
    cp -r projects before
    rm -r projects/* projects.entryfs/{index.jsonl,state.db*}
    assert_equal "$(entryfs search projects 'last line' --paths)" "archive/$ID.json"
    mount_store projects mnt
    entryfs vacuum mnt
    assert_equal "$(cd mnt && echo archive/*)" "archive/$ID.json archive/$AGENT.json"
    mv "mnt/archive/$ID.json" mnt/conversations/
    entryfs sync mnt
    diff -r before projects
    assert_equal "$(ls mnt/archive)" ""
    assert_equal "$(find projects.entryfs/archive -type f)" ""
}

@test "a conversation that is deleted and begun anew under its name is archived too" {
    mkdir logs
    echo '{"timestamp":"2026-01-01"}' >logs/a.jsonl
    entryfs sync logs -o format=directory
    local month
    for month in 02 03; do
        rm logs/a.jsonl
        echo "{\"timestamp\":\"2026-$month-01\"}" >logs/a.jsonl
        entryfs sync logs
    done
    assert_equal "$(entryfs export logs in:archive | jq -r '.created[5:7]' | sort | xargs)" "01 02"
}

@test "keeping and snapshots take no space, and a snapshot is restored" {
    mkdir logs
    jq -nc 'range(40000) | {n: ., text: ("x" * 100)}' >logs/a.jsonl
    cp logs/a.jsonl before
    mount_store logs mnt format=directory
    entryfs backup mnt --name one
    echo '{"n":"later"}' >>logs/a.jsonl
    entryfs backup mnt --name two
    (($(du -sck logs logs.entryfs | tail -n 1 | cut -f 1) < $(du -sk before | cut -f 1) * 5 / 4))
    assert_equal "$(jq '.records[-1].n' mnt/.backups/{one,two}/conversations/a.json | xargs)" "39999 later"
    entryfs restore mnt one
    cmp before logs/a.jsonl
}

@test "a snapshot keeps a document that is rewritten in place" {
    logs_mount
    entryfs backup mnt --name one
    echo '{"title":"three"}' >logs/sub/b.json
    await grep -q three mnt/conversations/sub%2Fb.json
    entryfs restore mnt one
    assert_equal "$(jq -r .title logs/sub/b.json)" two
    echo '{"text":"rewritten"}' >logs/a.jsonl
    run -1 cat mnt/.backups/one/conversations/a.json
    assert_contains "$output" "Input/output error"
}

@test "reading a version that was rewritten in place is an I/O error, not a lack of memory" {
    logs_mount
    ls -l mnt/conversations
    local held
    exec {held}<mnt/conversations/a.json
    echo '{"text":"rewritten"}' >logs/a.jsonl
    await grep -q rewritten mnt/conversations/a.json
    run cat <&"$held"
    exec {held}<&-
    assert_contains "$output" "Input/output error"
}

@test "files whose links were removed are still read, and kept anew" {
    logs_mount
    rm -r logs.entryfs/kept
    entry_has '.records[0].text == "one"' mnt/conversations/a.json
    entryfs sync mnt
    rm logs/a.jsonl
    await entry_has '.records[0].text == "one"' mnt/archive/a.json
    assert_equal "$(ls mnt/.history/conversations)" ""
}

@test "a conversation moves to another project, and to another machine by rsync" {
    require rsync
    history_copy
    mkdir -p other/.claude/projects
    mount_store projects mnt
    mount_store other/.claude/projects mnt2
    rsync -a mnt/conversations/ mnt2/conversations/
    entryfs sync mnt2
    cmp "$FILE" "other/.claude/$FILE"
    diff -r mnt/conversations mnt2/conversations
    entry_edit '.project = "/home/dev/quay"' "mnt/conversations/$ID.json"
    entryfs sync mnt
    assert_equal "$(find projects -type f -printf '%P\n' | cut -d / -f 1 | uniq -c | xargs)" "3 -home-dev-quay"
    assert_equal "$(ls mnt/archive)" ""
    assert_equal "$(entryfs search mnt project:quay --paths | wc -l)" 2
    assert_equal "$(entryfs search mnt project:/home/dev/quay causeway-to-nowhere --paths)" ""
    assert_equal "$(ls mnt/.by/project)" %2Fhome%2Fdev%2Fquay
}

@test "git sees an append as a change, and an export imports elsewhere" {
    require git
    logs_mount
    export GIT_AUTHOR_NAME=a GIT_AUTHOR_EMAIL=a@example.org GIT_COMMITTER_NAME=a GIT_COMMITTER_EMAIL=a@example.org
    git -C mnt init -q
    entryfs git-setup mnt
    git -C mnt add -A
    git -C mnt commit -qm first
    echo '{"text":"appended"}' >>logs/a.jsonl
    await grep -q appended mnt/conversations/a.json
    assert_equal "$(git -C mnt status --porcelain)" " M conversations/a.json"
    entryfs export mnt >all.jsonl
    mkdir copy
    echo '{}' >copy/z.json
    entryfs sync copy -o format=directory
    entryfs import copy all.jsonl
    cmp logs/a.jsonl copy/a.jsonl
    assert_equal "$(jq -r .title copy/sub/b.json)" two
}

@test "purge clears the files, their companions, the archive and the snapshots" {
    history_copy
    mkdir "projects/-home-dev-tides/$ID/tool-results"
    echo 'high water at Marrow Quay' >"projects/-home-dev-tides/$ID/tool-results/out.txt"
    sed "s/$ID/22${ID#11}/g" "$FILE" >"projects/-home-dev-tides/22${ID#11}.jsonl"
    mount_store projects mnt
    entryfs backup mnt --name one
    rm "projects/-home-dev-tides/22${ID#11}.jsonl"
    await test -e "mnt/archive/22${ID#11}.json"
    entryfs purge mnt <<<'Marrow Quay'
    run -1 grep -rl 'Marrow Quay' projects projects.entryfs mnt mnt/.backups
    assert_equal "$(grep -l REDACTED mnt/*/*.json mnt/.backups/one/*/*.json | wc -l)" 6
}

@test "scan finds a secret in a tool's output, in the store and in the archive" {
    history_copy
    local outputs=projects/-home-dev-tides/$ID/tool-results token=ghp_
    token+=aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6
    mkdir "$outputs"
    echo "TOKEN=$token" >"$outputs/out.txt"
    run -1 entryfs scan projects
    assert_contains "$output" "$outputs/out.txt"
    entryfs sync projects
    rm -r projects/*
    entryfs purge projects --found
    run -1 grep -rl "$token" projects.entryfs
}

@test "a file past the limit for an entry is listed, searched, archived and given back" {
    mkdir logs
    printf '{"title":"vast"}\n{"text":"needle [context:sewing]"}\n' >logs/a.jsonl
    truncate -s 300M logs/a.jsonl
    mount_store logs mnt format=directory
    entry_has '.title == "vast" and (.too_large | contains("256 MiB"))' mnt/conversations/a.json
    assert_equal "$(entryfs search mnt needle --paths)" "$PWD/mnt/conversations/a.json"
    assert_equal "$(entryfs search mnt role:user needle context:sewing --paths)" "$PWD/mnt/conversations/a.json"
    run ! entry_edit '.records = [{}]' mnt/conversations/a.json
    assert_contains "$(cat mnt/.rejected/*.why)" "past the limit of 256 MiB"
    run -1 rm mnt/conversations/a.json
    assert_contains "$output" "File too large"
    rm logs/a.jsonl
    await test -e mnt/archive/a.json
    mv mnt/archive/a.json mnt/conversations/
    entryfs sync mnt
    assert_equal "$(stat -c %s logs/a.jsonl) $(ls mnt/archive)" "$((300 << 20)) "
}

@test "later searches find what the first did, and what has been appended since" {
    logs_mount
    printf '{"text":"Stra\\u00dfe"}\n' >>logs/a.jsonl
    entryfs sync mnt
    for _ in 1 2 3; do
        assert_equal "$(entryfs search mnt STRASSE --paths)" "$PWD/mnt/conversations/a.json"
        assert_equal "$(entryfs search mnt --paths -- -strasse | wc -l)" 1
        run -1 entryfs search mnt harbour
    done
    printf '{"text":"harbour"}\n' >>logs/a.jsonl
    await entryfs search mnt harbour
}

@test "the timer's command keeps each history that exists" {
    mkdir .claude
    (cd .claude && history_copy)
    sh -c "$(sed -n "s|@program@|$ENTRYFS|; s|%h|$PWD|g; s|[\$][\$]|\$|g; s|^ExecStart=||p" \
        "$BATS_TEST_DIRNAME/../../tools/install/entryfs-histories.service.in")"
    cmp ".claude/$FILE" ".claude/projects.entryfs/kept/${FILE#projects/}"
}
