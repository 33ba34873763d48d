# Each rule of `tools/lint layers` can fail. The tree is a small one of the test's own.

load common

setup() {
    common_setup
    mkdir -p tools src/{base,format/builtin/deep,state,backend,store,ops,fs}
    cp "$BATS_TEST_DIRNAME"/../../tools/{lint,common.bash} tools
    format_define NATIVE entryfs >src/format/builtin/native.c
    format_define JSONL jsonl >src/format/builtin/generic.c
    format_define ZORB_MEMORY zorb-memory >src/format/builtin/deep/zorb.c
}

format_define() {
    printf 'const struct format FORMAT_%s = {\n    .name = "%s",\n};\n' "$@"
}

# assert_refused FILE RULE LINE...: each line, alone in the file, breaks the rule.
assert_refused() {
    local line
    for line in "${@:3}"; do
        echo "$line" | tee "src/$1"
        run -1 tools/lint layers
        [[ $output == *"src/$1"*"$2"* ]]
    done
    rm "src/$1"
}

@test "a tree that keeps the rules passes" {
    echo '#include <sqlite3.h> "SELECT 1" struct store_info' | tee src/{state,backend}/a.c
    echo '#include <fuse3/fuse.h>' >src/fs/a.c
    cat >src/ops/a.c <<'END'
#include "store/store.h"
/* entryfs may absorb JSON from memory, and open notes.jsonl in any format. */
struct store *store = f("entryfs", is_lines ? "jsonl" : "json", "-----BEGIN KEY", zorbing);
END
    touch src/base/{1..20}.c src/base/more.h
    run -0 tools/lint layers
}

@test "a layer includes only those before it" {
    assert_refused base/a.c "may include only" '#include "store/store.h"'
    assert_refused ops/a.c "only fs/" '#include <fuse3/fuse.h>'
    mkdir src/extras
    run -1 tools/lint layers
    [[ $output == *"src/extras/ is not a known layer"* ]]
}

@test "state and backend do not mention the store" {
    assert_refused state/a.h "may not mention" 'struct store;'
    assert_refused backend/a.c "may not mention" 'int f(const struct store *store);'
}

@test "SQL stays in state and backend" {
    assert_refused store/a.c "may hold SQL" '#include <sqlite3.h>' 'sqlite3_step(s);' \
        'run("DELETE FROM queue");' '" (SELECT 1)"' 'run("COMMIT");'
}

@test "only format names a built-in format" {
    assert_refused ops/a.c "only format/" '#include "format/builtin/builtin.h"' \
        'f(&FORMAT_NATIVE);' 'f("zorb-memory");' 'zorb_fill();' '/* As Zorb does. */' \
        'format_find("jsonl");' 'strcmp(format->name, "entryfs")' '/* In the native format. */' \
        '"try -o format=jsonl"'
}

@test "the check of formats fails if it finds none" {
    rm src/format/builtin/{*.c,deep/*}
    run -1 tools/lint layers
    [[ $output == *"defines no format"* ]]
}

@test "no folder is a pile, and no header is internal.h" {
    assert_refused store/internal.h "name a header" ''
    mkdir src/ops/deep
    touch src/ops/deep/{1..21}.c
    run -1 tools/lint layers
    [[ $output == *"src/ops/deep/ has 21 .c files"* ]]
}
