# The help, the command line's errors, and the man pages.

load common
load help
load page

MANUAL=$DOCS/man

# refused MESSAGE ARGUMENT...
refused() {
    run -2 --separate-stderr entryfs "${@:2}"
    # shellcheck disable=SC2154 # set by run
    assert_equal "$output$stderr" "entryfs: $1"
}

@test "every command's help has an example that the command accepts" {
    local commands command example
    commands=$(help_commands)
    for command in $commands git-merge git-text; do
        run -0 entryfs "$command" --help
        assert_equal "$(entryfs help "$command")" "$output"
        assert_equal "$(entryfs "$command" -h)" "$output"
        example=$(sed -n '/^Example:/{n;p}' <<<"$output" | grep -o "entryfs $command [^|&<>]*")
        # With --help added the line is parsed, but not run.
        # shellcheck disable=SC2086
        run -0 $example --help
    done
}

@test "the help goes to standard output only when it is asked for" {
    run -0 --separate-stderr entryfs -h
    local help=$output
    assert_equal "$stderr" ""
    run -2 --separate-stderr entryfs
    assert_equal "$output" ""
    assert_equal "$stderr" "$help"
}

@test "-V prints the version wherever it stands" {
    local version
    version=$(entryfs --version)
    [[ $version =~ ^entryfs\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
    assert_equal "$(entryfs -V)" "$version"
    assert_equal "$(entryfs mount -V)" "$version"
    assert_equal "$(entryfs store.json mnt -V)" "$version"
    [[ ! -e store.json ]]
}

@test "a mistyped command suggests the right one" {
    local commands command pair
    commands=$(help_commands)
    for command in $commands; do
        pair=${command:1:1}${command:0:1}${command:2}
        refused "'$pair' is not a command; did you mean '$command'?" "$pair" store.json
    done
    for pair in STATUS:status git:git-setup fsck:check version:--version --hlep:--help; do
        refused "'${pair%:*}' is not a command; did you mean '${pair#*:}'?" "${pair%:*}"
    done
    refused "'moutn' is not a command; did you mean 'mount'?" help moutn
    refused "'xy' is not a command; 'entryfs --help' lists them" xy
    refused "'a.json' is not a command; to mount it, write 'entryfs mount STORE MOUNTPOINT'" a.json
}

@test "a mistyped option suggests the right one" {
    local commands command option
    commands=$(help_commands)
    for command in $commands; do
        for option in $(help_options "$command" | grep -e --); do
            refused "unknown option ${option}x; did you mean $option?" "$command" "${option}x"
        done
    done
    refused "unknown option --dry; did you mean --dry-run?" import s.json a.json --dry
    refused "unknown option -json; did you mean --json?" status s.json -json
    refused "unknown option --format; did you mean -o format=NAME?" stats s.json --format=json
    refused "unknown option --ro; did you mean -o ro?" mount s.json mnt --ro
    refused "unknown option -x; see 'entryfs mount --help'" mount s.json mnt -x
    refused "unknown option -o show-hidden; did you mean -o show_hidden?" s.json mnt -o show-hidden
    refused "unknown option -o backup=; did you mean -o backups=N?" s.json mnt -o ro,backup=3
    refused "unknown option -o format; did you mean -o format=NAME?" s.json mnt -o format
    refused "unknown option -o wibble; see 'entryfs mount --help'" s.json mnt -o wibble
    refused "there is no -o uid=; entries take the store file's owner and mode, so change those" \
        s.json mnt -o uid=0
}

@test "other errors in the command line say what to write, and create nothing" {
    refused "too few arguments; write 'entryfs show TARGET ID [--full]'" show s.json
    refused "'b' is one argument too many; write 'entryfs sync TARGET'" sync a b
    refused "a path is empty; write 'entryfs sync TARGET'" sync ''
    refused "a path is empty; write 'entryfs unmount MOUNTPOINT'" unmount ''
    refused "a path is empty; write 'entryfs mount [STORE] MOUNTPOINT [-f] [-o OPT,...]'" \
        mount none ''
    refused "--name needs a value; write --name NAME" backup s.json --name
    refused "--json takes no value; leave out '=1'" status s.json --json=1
    refused "-o backups is 'x'; give it a whole number up to 100000" s.json mnt -o backups=x
    refused "-o id= names no key; write -o id=KEY" s.json mnt -o id=
    refused "a mount's options cannot change; unmount it, and mount it again" s.json mnt -o remount
    refused "'s.json' looks like a store; name a directory to mount it on after it" mount s.json
    refused "'\\x1b[2J' is not a command; 'entryfs --help' lists them" $'\e[2J'
    [[ ! -e s.json && ! -e mnt && ! -e home/.local ]]
}

@test "entryfs(1) has exactly the commands, synopses and options of the help" {
    local commands command usage
    commands=$(help_commands)
    assert_equal "$(sed -n 's/^## \([a-z-]*\).*/\1/p' "$MANUAL/entryfs.1.scd")" "$commands"
    for command in $commands; do
        usage=$(entryfs "$command" --help | sed -n 's/^Usage: entryfs //p')
        sed -n "/^## $command /,/^#/p" "$MANUAL/entryfs.1.scd" >section
        assert_equal "$(head -n 1 section)" "## $usage"
        assert_equal "$(sed -n 's/^\*\(-[a-z-]*\)\*\( _[^ ]*\)\?$/\1/p' section)" \
            "$(help_options "$command")"
    done
    assert_equal "$(sed -n '/^# MOUNT OPTIONS/,/^# /s/^\*\([a-z_=]*\)\*[A-Z_]*$/\1/p' \
        "$MANUAL/entryfs.1.scd")" "$(help_mount_options)"
}

@test "log takes every time that entryfs(1) shows" {
    local times time
    sample_copy entryfs.json store.json
    times=$(sed -n '/^# TIMES/,/^# /{/^["@0-9]/p}' "$MANUAL/entryfs.1.scd" | tr -d '"' |
        sed 's/, /\n/g' | grep .)
    while read -r time; do
        entryfs log store.json --since "$time"
    done <<<"$times"
}

@test "entryfs(5) has every format and every dot directory" {
    assert_equal "$(sed -n '/^# FORMATS/,/^# /{/^\*/p}' "$MANUAL/entryfs.5.scd" | tr -d '*,' |
        tr ' ' '\n')" "$(help_formats)"
    mount_sample entryfs.json show_hidden
    assert_equal "$(sed -n '/^# THE TREE/,/^# /s,^_\(\.[a-z]*\)/.*,\1,p' "$MANUAL/entryfs.5.scd" |
        sort)" "$(find mnt -maxdepth 1 -name '.*' -printf '%f\n' | sort)"
}

@test "the man pages format without a warning" {
    require scdoc groff
    local section
    for section in 1 5; do
        scdoc <"$MANUAL/entryfs.$section.scd" >page
        run -0 groff -man -Tutf8 -z -ww page
        assert_equal "$output" ""
    done
}
