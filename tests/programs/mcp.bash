# Runs real releases of @modelcontextprotocol/server-memory on store.json, and talks to them.

# The servers go into mcp/node_modules, which git ignores, once for each version of the lock file.
server_install() {
    command -v npm >/dev/null || return 0
    cd "$BATS_TEST_DIRNAME/mcp" || return
    cmp -s package-lock.json node_modules/installed.json && return
    npm ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline
    cp package-lock.json node_modules/installed.json
}

# ask METHOD PARAMETERS: sends one request, and leaves the answer in REPLY.
ask() {
    printf '{"jsonrpc":"2.0","id":1,"method":"%s","params":%s}\n' "$1" "$2" >&"$REQUESTS"
    read -r -t 60 -u "$ANSWERS"
    [[ $REPLY == *'"result":'* && $REPLY != *'"isError":true'* ]] && return
    echo "$1 $2 got: $REPLY" >&2
    return 1
}

# call TOOL ARGUMENTS
call() {
    ask tools/call "{\"name\":\"$1\",\"arguments\":$2}"
}

# server_start RELEASE: on store.json.
server_start() {
    mkfifo requests answers
    MEMORY_FILE_PATH=$SCRATCH/store.json \
        node "$BATS_TEST_DIRNAME/mcp/node_modules/memory-$1/dist/index.js" \
        <requests >answers 2>server.log 3>&- &
    SERVER_PID=$!
    exec {REQUESTS}>requests {ANSWERS}<answers
    ask initialize '{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}'
    echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&"$REQUESTS"
}

server_create() {
    call create_entities "{\"entities\":[{\"name\":\"$1\",\"entityType\":\"t\",\"observations\":[]}]}"
}

server_observe() {
    call add_observations "{\"observations\":[{\"entityName\":\"$1\",\"contents\":[\"$2\"]}]}"
}

# server_sees EXPECTED FILTER: once the store file has every save.
server_sees() {
    timeout 60 entryfs sync mnt
    call read_graph '{}'
    assert_equal "$(jq -c ".result.structuredContent | $2" <<<"$REPLY")" "$1"
}

# mount_shows EXPECTED FILTER FILE
mount_shows() {
    [[ $(jq -c "$2" "$3" 2>/dev/null) == "$1" ]]
}

server_stop() {
    if [[ ${SERVER_PID:-} ]]; then
        kill "$SERVER_PID"
        wait "$SERVER_PID" || true
    fi
}
