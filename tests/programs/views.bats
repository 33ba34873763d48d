#!/usr/bin/env bats
# .search, .by and .text on a real mount.

load common

# names DIRECTORY: what it lists, joined by |.
names() {
    LC_ALL=C timeout 30 ls -A "$1" | paste -s -d '|'
}

lists() {
    [[ $(names "$1") == "$2" ]]
}

# stored FILTER: asks jq about the store file, once that holds everything.
stored() {
    timeout 30 entryfs sync mnt && jq -c "$1" store.json
}

RENEW='2026-11-03 Renew the certificate.json'

@test ".by files entries under their month, tags and session" {
    mount_sample entryfs.json
    assert_equal "$(names mnt/.by)" 'date|session|tag'
    assert_equal "$(names mnt/.by/date)" 2026-11
    assert_equal "$(names mnt/.by/tag)" 'design|milestone|ops'
    assert_equal "$(names mnt/.by/tag/ops)" "$RENEW"
    assert_equal "$(names mnt/.by/session/debug)" \
        '0000 Reproduced the timeout.json|0001 Ruled out DNS.json|0002 Fixed by renewing.json'
    timeout 30 cmp "mnt/.by/date/2026-11/$RENEW" mnt/notes/renew.json
    [ ! -e mnt/.by/colour ]
    [ ! -e mnt/.by/tag/none ]
    [ ! -e mnt/.by/tag/ops/none.json ]
}

@test ".search takes the query language as a name" {
    mount_sample entryfs.json
    assert_equal "$(names mnt/.search)" ''
    assert_equal "$(names 'mnt/.search/"THE certificate" -tag:design,milestone')" "$RENEW"
    assert_equal "$(timeout 30 stat -c %Y "mnt/.search/days/$RENEW")" "$(date -d 2026-11-03T16:00Z +%s)"
    run -0 timeout 30 ls mnt/.search/zeppelin
    assert_equal "$output" ''
    run -2 timeout 30 ls mnt/.search/after:may
    assert_contains "$output" 'Invalid argument'
}

@test "more queries than are remembered all keep their own results" {
    for number in {10..29}; do
        echo "{\"id\": $number, \"title\": \"word$number\"}"
    done >store.json
    mount_store store.json mnt
    for number in {10..29} {29..10}; do
        assert_equal "$(timeout 30 realpath "mnt/.search/word$number/word$number.json")" \
            "$SCRATCH/mnt/entries/$number.json"
    done
}

@test "the views follow a save, a rename and a removal at once" {
    mount_sample entryfs.json
    lists mnt/.search/days "$RENEW"
    lists mnt/.by/tag/ops "$RENEW"
    timeout 30 sed -i 's/Renew the/Buy a/; s/"ops"/"shop"/' mnt/notes/renew.json
    [ ! -L "mnt/.search/days/$RENEW" ]
    [ ! -e mnt/.by/tag/ops ]
    lists mnt/.by/tag/shop '2026-11-03 Buy a certificate.json'
    assert_equal "$(timeout 30 head -n 1 mnt/.text/notes/renew.md)" '# Buy a certificate'

    timeout 30 mv mnt/notes/renew.json mnt/notes/buy.json
    timeout 30 cmp 'mnt/.search/days/2026-11-03 Buy a certificate.json' mnt/notes/buy.json
    lists mnt/.text/notes buy.md

    timeout 30 rm mnt/notes/buy.json
    lists mnt/.search/days ''
    lists mnt/.by/tag 'design|milestone'
    [ ! -e mnt/.text/notes/buy.md ]
}

@test "the views follow the store's owner" {
    require jq
    mount_sample entryfs.json
    lists mnt/.search/weeks ''
    jq '.notes[0].body = "Every 12 weeks."' store.json >next.json
    mv next.json store.json
    await lists mnt/.search/weeks "$RENEW"
    assert_equal "$(timeout 30 tail -n 1 mnt/.text/notes/renew.md)" 'Every 12 weeks.'
}

@test "sed -i and a redirection through a link edit the entry" {
    require jq
    mount_sample entryfs.json
    timeout 30 sed -i 's/90 days/60 days/' "mnt/.search/days/$RENEW"
    assert_equal "$(stored '[.notes[].body]')" '["Every 60 days."]'
    [ -L "mnt/.search/days/$RENEW" ]
    jq '.body = "Never."' mnt/notes/renew.json >next.json
    timeout 30 cp next.json "mnt/.by/tag/ops/$RENEW"
    assert_equal "$(stored '[.notes[].body]')" '["Never."]'
    lists mnt/.by/tag/ops "$RENEW"
}

@test "sed -i reaches every link, even as its edits empty the directory" {
    require jq
    for number in {1..30}; do
        echo "{\"id\": $number, \"title\": \"Twin\", \"tags\": [\"old\"]}"
    done >store.json
    mount_store store.json mnt
    timeout 60 sed -i 's/"old"/"new"/' mnt/.by/tag/old/*
    assert_equal "$(stored '.tags[0]' | uniq -c | xargs)" '30 new'
    timeout 60 sed -i 's/"new"/"done"/' mnt/.search/new/*
    assert_equal "$(stored '.tags[0]' | uniq -c | xargs)" '30 done'
    assert_equal "$(stored .id | xargs)" "$(echo {1..30})"
}

@test "vim edits the entry through a link, however it writes" {
    require jq vim
    mount_sample entryfs.json
    for way in yes no auto no,breaksymlink; do
        timeout 30 vim -Nu NONE -i NONE -es -c "set backupskip= writebackup backupcopy=$way" \
            -c "%s/\"Every [^\"]*/\"Every $way/" -c wq "mnt/.by/tag/ops/$RENEW" </dev/null
        assert_equal "$(stored '[.notes[].body]')" "[\"Every $way\"]"
        lists mnt/.by/tag/ops "$RENEW"
    done
}

@test "a rename onto a link's former name still edits the entry" {
    require jq
    mount_sample entryfs.json
    local link="mnt/.search/days/$RENEW"
    timeout 30 sed -i 's/Renew the/Buy a/' "$link"
    [ ! -L "$link" ]
    timeout 30 jq '.body = "7 days"' mnt/notes/renew.json >mnt/.search/days/next.json
    timeout 30 mv mnt/.search/days/next.json "$link"
    assert_equal "$(stored '[.notes[].body]')" '["7 days"]'
    lists mnt/.search/days '2026-11-03 Buy a certificate.json'
}

@test "vim's next save reaches the entry after the first has renamed the link" {
    require jq vim
    mount_sample entryfs.json
    timeout 30 chmod 600 mnt/notes/renew.json
    timeout 30 vim -Nu NONE -i NONE -es -c '%s/Renew the/Buy a/' -c w -c '%s/90 days/7 days/' \
        -c wq "mnt/.by/tag/ops/$RENEW" </dev/null
    assert_equal "$(stored '[.notes[] | .title, .body]')" '["Buy a certificate","Every 7 days."]'
    assert_equal "$(timeout 30 stat -c %a mnt/notes/renew.json)" 600
    lists mnt/.by/tag/ops '2026-11-03 Buy a certificate.json'
    run -1 timeout 30 tee "mnt/.by/tag/ops/$RENEW" <<<'{"title": '
    assert_equal "$(stored '[.notes[].body]')" '["Every 7 days."]'
}

@test "vim leaves no backup behind when its save takes a directory's last link" {
    require jq vim
    mount_sample entryfs.json
    timeout 30 vim -Nu NONE -i NONE -es -c 'set backupskip= writebackup' -c '%s/"ops"/"shop"/' \
        -c wq "mnt/.by/tag/ops/$RENEW" </dev/null
    assert_equal "$(stored '[.notes[].tags]')" '[["shop"]]'
    [ ! -e mnt/.by/tag/ops ]
    assert_equal "$(find store.json.entryfs/files -type f)" ''
}

@test "a link cannot be removed, nor a transcript changed" {
    mount_sample entryfs.json
    run -1 timeout 30 rm "mnt/.search/days/$RENEW"
    run -1 timeout 30 rm "mnt/.by/tag/ops/$RENEW"
    run -1 timeout 30 rm -f mnt/.text/notes/renew.md
    run -1 timeout 30 cp store.json mnt/.text/notes/renew.md
    lists mnt/.by/tag/ops "$RENEW"
    timeout 30 entryfs sync mnt
    cmp store.json "$SAMPLES_DIR/entryfs.json"
}

@test "a transcript has its exact size" {
    mount_sample entryfs.json
    assert_equal "$(names mnt/.text)" 'checkpoints|conversations|notes'
    assert_equal "$(names mnt/.text/conversations)" 'gateway.md|tide-tables.md'
    for name in gateway tide-tables; do
        assert_equal "$(timeout 30 stat -c %s "mnt/.text/conversations/$name.md")" \
            "$(timeout 30 entryfs show mnt "$name" | wc -c)"
    done
    [ ! -e mnt/.text/notes/renew.json ]
    [ ! -e mnt/.text/none ]
}
