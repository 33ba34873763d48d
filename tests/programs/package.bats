# The Debian package and an installation in a home directory, both built by clang under -Werror.
# Nothing here is installed into the system.

load common

setup_file() {
    require clang dpkg-deb dpkg-shlibdeps scdoc
    local build=$BATS_FILE_TMPDIR/build
    export DEB=$BATS_FILE_TMPDIR/entryfs.deb UNPACKED=$BATS_FILE_TMPDIR/unpacked
    export INSTALLED="$BATS_FILE_TMPDIR/a home"
    cp "$(CC=clang DEBFULLNAME=Builder DEBEMAIL=builder@example.org \
        "$BATS_TEST_DIRNAME/../../tools/package" "$build" -Dwerror=true)" "$DEB"
    dpkg-deb --extract "$DEB" "$UNPACKED"
    meson configure "$build" --prefix="$INSTALLED/.local" -Dzsh_completions=zsh/site-functions
    meson install -C "$build" --quiet
    rm -rf "$build"
}

# program_try PATH: mounts and edits a store with that program, as a daemon.
program_try() {
    mount_require || return
    sample_copy entryfs.json store.json
    "$1" mount store.json mnt 3>&-
    echo '{"title":"milk"}' >mnt/notes/shop.json
    "$1" unmount mnt
    assert_equal "$(jq -r '.notes[-1].title' store.json)" milk
}

# files_below DIRECTORY: all but the longer manual.
files_below() {
    find "$1" -type f ! -path '*/share/doc/entryfs/*' -printf '%P\n' | LC_ALL=C sort
}

@test "the package holds the program, the manual, the completions and the unit" {
    assert_equal "$(files_below "$UNPACKED")" "$(printf 'usr/%s\n' bin/entryfs \
        lib/systemd/user/entryfs{-histories.{service,timer},-sync@.{service,timer},@.service} \
        share/bash-completion/completions/entryfs \
        share/fish/vendor_completions.d/entryfs.fish share/man/man1/entryfs.1.gz \
        share/man/man5/entryfs.5.gz share/zsh/vendor-completions/_entryfs)"
    [[ -f $UNPACKED/usr/share/doc/entryfs/formats.md ]]
    assert_equal "$(dpkg-deb --contents "$DEB" | cut -d ' ' -f 1,2 | sort -u | xargs)" \
        "-rw-r--r-- root/root -rwxr-xr-x root/root drwxr-xr-x root/root"
    dpkg-deb --info "$DEB" md5sums | (cd "$UNPACKED" && md5sum --check --quiet)
    assert_equal "entryfs $(dpkg-deb --field "$DEB" Version)" "$(entryfs --version)"
    assert_equal "$(dpkg-deb --field "$DEB" Maintainer)" "Builder <builder@example.org>"
    grep -q '^ExecStart="/usr/bin/entryfs" ' "$UNPACKED/usr/lib/systemd/user/entryfs@.service"
}

@test "the package depends on fuse3 and on exactly the libraries that it links" {
    require readelf
    local owners
    owners=$(readelf --dynamic "$UNPACKED/usr/bin/entryfs" |
        sed -n "s,.*NEEDED.*\[\(.*\)\],*/$(gcc -print-multiarch)/\1,p" | xargs dpkg-query --search)
    assert_equal "$(dpkg-deb --field "$DEB" Depends | sed 's/ ([^)]*)//g; s/, /\n/g' | sort)" \
        "$(cut -d : -f 1 <<<"fuse3"$'\n'"$owners" | sort -u)"
    assert_contains "$(dpkg-deb --field "$DEB" Depends)" "libc6 (>= "
}

@test "the packaged program and that of an ordinary build are hardened" {
    require readelf
    local program
    for program in "$UNPACKED/usr/bin/entryfs" "$ENTRYFS"; do
        readelf --wide --program-headers --dynamic --dyn-syms "$program" >elf
        grep -q 'FLAGS_1.* NOW PIE' elf
        grep -q GNU_RELRO elf
        grep -q 'GNU_STACK.* RW ' elf
        grep -q __stack_chk_fail elf
        grep -q '__[a-z]*printf_chk' elf
        run ! grep -E 'RPATH|RUNPATH|TEXTREL' elf
    done
}

@test "the packaged program mounts and edits a store, with the build directory gone" {
    program_try "$UNPACKED/usr/bin/entryfs"
}

@test "so does one installed in ~/.local, where man and systemd find their files" {
    require man systemd-analyze
    assert_equal "$(files_below "$INSTALLED/.local")" "$(printf '%s\n' bin/entryfs \
        share/bash-completion/completions/entryfs share/fish/vendor_completions.d/entryfs.fish \
        share/man/man1/entryfs.1 share/man/man5/entryfs.5 \
        share/systemd/user/entryfs{-histories.{service,timer},-sync@.{service,timer},@.service} \
        share/zsh/site-functions/_entryfs)"
    program_try "$INSTALLED/.local/bin/entryfs"
    # This also checks that the unit's program and man pages exist.
    mkdir -m 700 runtime
    run -0 env -u MANPATH HOME="$INSTALLED" PATH="$INSTALLED/.local/bin:$PATH" \
        XDG_RUNTIME_DIR="$SCRATCH/runtime" systemd-analyze verify --user entryfs@memory.service \
        entryfs-histories.{service,timer} entryfs-sync@tmp.{service,timer}
    assert_equal "$(grep entryfs <<<"$output")" ""
}
