# Behaving as any filesystem does under mount(8), fstab, findmnt, df and a service manager.

load common

setup() {
    common_setup
    mount_require
    sample_copy entryfs.json store.json
    mkdir mnt
}

# privately FUNCTION: runs it as the root of namespaces of its own, which end with it. There,
# `entryfs` is where mount(8) looks for it, and mount(8) keeps its notes in an empty /run.
privately() {
    require unshare mount.fuse3 || return
    local options=(--mount --pid --fork --kill-child --mount-proc)
    ((EUID == 0)) || options+=(--map-root-user)
    unshare "${options[@]}" true || skip_without "namespaces" || return
    timeout --signal=KILL 100 unshare "${options[@]}" bash -ec \
        "$(declare -f namespace_prepare assert_equal assert_contains "$1"); namespace_prepare; $1" 3>&-
}

namespace_prepare() {
    # These copies would keep the daemons of other tests alive.
    umount --all --lazy --no-canonicalize --types fuse.entryfs 2>/dev/null || true
    mkdir run
    mount --bind run /run
    mount --types tmpfs none /usr/local/sbin
    ln -s "$ENTRYFS" /usr/local/sbin/entryfs
}

mount_by_type() {
    mount -t fuse.entryfs store.json mnt -o show_hidden,noatime,backups=3
    assert_equal "$(findmnt --noheadings --raw --output SOURCE,FSTYPE,VFS-OPTIONS mnt)" \
        "$PWD/store.json fuse.entryfs rw,nosuid,nodev,noatime"
    assert_equal "$(df --output=source,fstype,size,target | grep -F "$PWD/mnt" | xargs)" \
        "$PWD/store.json fuse.entryfs $(df --output=size . | tail -n 1 | xargs) $PWD/mnt"
    assert_contains "$(ls -a mnt)" .backups
    echo '{"title":"milk"}' >mnt/notes/shop.json
    assert_contains "$(umount mnt 2>&1 <mnt/notes/shop.json)" busy
    assert_contains "$(mount -o remount,ro mnt 2>&1)" "unmount it, and mount it again"
    umount mnt
    assert_equal "$(findmnt mnt)" ""
    # At once, while the first daemon may still be finishing.
    mount -s -n -v -t fuse.entryfs store.json mnt
    umount "$PWD/store.json"
    echo "$PWD/store.json $PWD/mnt fuse.entryfs show_hidden=help,markdown,nofail,ro 0 0" >fstab
    mount --fstab fstab "$PWD/mnt"
    assert_equal "$(cd mnt && echo .[a-z]*)" ".help .markdown"
    umount mnt
    mount -r -t fuse.entryfs store.json mnt
    assert_contains "$(touch mnt/notes/new.json 2>&1)" "Read-only file system"
    assert_contains "$(<mnt/notes/shop.json)" milk
    umount mnt
}

@test "mount -t, findmnt, df and umount" {
    privately mount_by_type
    assert_equal "$(jq -r '.notes[-1].title' store.json)" milk
}

mount_from_fstab() {
    mount -T fstab --all
    assert_equal "$(findmnt --noheadings --raw --types fuse.entryfs --output TARGET | grep "^$PWD")" \
        "$PWD/at\\x20boot"
    mount -T fstab --all
    echo '{"title":"boot"}' >'at boot/notes/boot.json'
    mount -T fstab mnt
    assert_equal "$(findmnt --noheadings --output VFS-OPTIONS mnt)" rw,nosuid,nodev,noexec,relatime
    echo '{"title":"milk"}' >mnt/notes/shop.json
    umount mnt 'at boot'
    mount -T fstab "$PWD/by-path"
    assert_equal "$(findmnt --noheadings --output FSTYPE by-path)" fuse.entryfs
    umount by-path
}

@test "fstab lines, with the options that people put there" {
    mkdir 'at boot' by-path
    cp store.json 'a, b.json'
    cat >fstab <<END
$PWD/a,\\040b.json $PWD/at\\040boot fuse.entryfs defaults,nofail,_netdev,strictatime,comment=x,X-a.b 0 0
$PWD/store.json $PWD/mnt fuse.entryfs noauto,user,relatime,lazytime,sync,x-systemd.automount,x-systemd.idle-timeout=60 0 0
$ENTRYFS#$PWD/store.json $PWD/by-path fuse noauto,users,ro 0 0
END
    privately mount_from_fstab
    assert_equal "$(jq -r '.notes[-1].title' 'a, b.json' store.json)" $'boot\nmilk'
}

mount_hardened() {
    mount -t fuse.entryfs store.json mnt -o nosymfollow,noexec
    assert_equal "$(findmnt --noheadings --output VFS-OPTIONS mnt)" \
        rw,nosuid,nodev,noexec,relatime,nosymfollow
    ln -s notes/renew.json mnt/link
    assert_contains "$(cat mnt/link 2>&1)" "Too many levels"
    umount mnt
    entryfs mount store.json mnt -o 'context="system_u:object_r:tmp_t:s0:c1,c2",show_hidden'
    assert_contains "$(ls -a mnt)" .backups
    entryfs unmount mnt
}

@test "nosymfollow, and an SELinux label with a comma" {
    privately mount_hardened
}

mount_without_privileges() {
    mount -t fuse.entryfs store.json mnt -o "drop_privileges,fsname=$PWD/store.json"
    echo '{"title":"milk"}' >mnt/notes/shop.json
    assert_contains "$(grep CapEff "/proc/$(pgrep -x entryfs)/status")" 0000000000000000
    entryfs status mnt
    entryfs unmount mnt
    mount -t fuse.entryfs store.json mnt -o drop_privileges
    sed -i s/milk/oats/ mnt/notes/shop.json
    assert_contains "$(entryfs status mnt 2>&1)" "add fsname=STORE"
    entryfs sync store.json
    umount mnt
    assert_contains "$(mount -t fuse.entryfs store.json mnt -o drop_privileges,allow_other 2>&1)" \
        "add default_permissions"
    umount mnt
}

@test "drop_privileges" {
    privately mount_without_privileges
    assert_equal "$(jq -r '.notes[-1].title' store.json)" oats
}

mount_where_apparmor_forbids() {
    mount --types tmpfs none /etc
    mkdir /etc/apparmor.d
    # A user namespace without a mapping may not mount, as if it were confined.
    local attempt=(unshare --user entryfs mount store.json /usr/local/sbin/mnt -o ro)
    assert_contains "$("${attempt[@]}" 2>&1)" "check that fuse3 is installed"
    touch /etc/apparmor.d/fusermount3
    assert_contains "$("${attempt[@]}" 2>&1)" "because of AppArmor"
}

@test "a failed mount names AppArmor where its profile may be the cause" {
    privately mount_where_apparmor_forbids
}

@test "a lone operand with a store's suffix is not made a directory" {
    local name
    for name in typo.json typo.jsonl typo.ndjson typo.db typo.sqlite typo.SQLITE3 typo.zip; do
        run -2 entryfs mount "$name"
        assert_contains "$output" "looks like a store"
        [[ ! -e $name ]]
    done
}

mount_what_is_broken() {
    local said
    if said=$(mount -t fuse.entryfs store.json mnt 2>&1); then
        return 1
    fi
    assert_contains "$said" "entryfs: $PWD/store.json:1:"
    assert_equal "$(findmnt mnt)" ""
}

@test "mount -t fails with entryfs's reason" {
    echo '{"notes": [}' >store.json
    privately mount_what_is_broken
}

@test "-d and -o debug stay in the foreground and log requests, and letters combine" {
    local options pid
    for options in -d -sd -odebug '-fso debug'; do
        # shellcheck disable=SC2086
        entryfs $options store.json mnt >log 2>&1 3>&- &
        pid=$!
        await mount_answers
        await grep -q STATFS log
        kill -INT "$pid"
        wait "$pid"
        run ! mount_answers
    done
}

@test "mounting through fusermount3, which auto_unmount forces even on root" {
    rmdir mnt
    mount_store store.json mnt auto_unmount
    assert_equal "$(findmnt --noheadings --raw --output SOURCE,FSTYPE mnt)" \
        "$PWD/store.json fuse.entryfs"
    echo '{"title":"milk"}' >mnt/notes/shop.json
    fusermount3 -u mnt
    mount_signal 0
    assert_equal "$(jq -r '.notes[-1].title' store.json)" milk
}

@test "the user unit's command says when it is ready, and commits on SIGTERM" {
    require python3
    mv store.json "$HOME/memory.json"
    local unit listener
    unit=$(sed "s,%h,$HOME,g; s,%i,memory,g; s,@program@,$ENTRYFS," \
        "$BATS_TEST_DIRNAME/../../tools/install/entryfs@.service.in")
    timeout 60 python3 -c 'import socket
manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
manager.bind("notify")
print(manager.recv(100).decode())' >heard 3>&- &
    listener=$!
    await test -S notify
    NOTIFY_SOCKET=$SCRATCH/notify bash -c "$(sed -n 's/^Environment=/export /p; s/^ExecStart=/exec /p' \
        <<<"$unit")" >>"$DAEMON_LOG" 2>&1 3>&- &
    # shellcheck disable=SC2034 # read by mount_signal and the teardown
    MOUNT_PID["$HOME/memory"]=$!
    wait "$listener"
    assert_equal "$(<heard)" READY=1
    echo '{"title":"milk"}' >"$HOME/memory/notes/shop.json"
    mount_signal TERM "$HOME/memory"
    assert_equal "$(findmnt "$HOME/memory")" ""
    assert_equal "$(jq -r '.notes[-1].title' "$HOME/memory.json")" milk
}
