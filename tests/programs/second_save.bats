#!/usr/bin/env bats
# An editor that saves twice sends the derived fields that it read at first, both times.

load common

@test "a second save does not bring removed choff content back" {
    mount_sample choff.json
    local file=mnt/conversations/new.json
    echo '{"content": "[context:secret] secret"}' >"$file"
    sed 's/"content": "[^"]*"/"content": "public"/' "$file" >buffer
    grep -q secret buffer
    cp buffer "$file"
    cp buffer "$file"
    run -1 grep secret "$file"
}

@test "a second save keeps a forge checksum right" {
    mount_sample forge.json
    local files=(mnt/checkpoints/*.json)
    sed 's/"message": "/&Edited: /' "${files[0]}" >buffer
    cp buffer "${files[0]}"
    cp "${files[0]}" refreshed
    run -1 cmp buffer refreshed
    cp buffer "${files[0]}"
    cmp refreshed "${files[0]}"
}
