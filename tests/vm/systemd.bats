#!/usr/bin/env bats
# The recipes of docs/installing.md under a real systemd. These run as root in the guest of
# tests/vm/run, and change its services, so they refuse to run anywhere else.

load ../programs/common
load ../programs/page

UNIT=entryfs@memory

setup_file() {
    [[ $HOSTNAME == entryfs-guest ]] || {
        echo "run these with tools/test vm" >&2
        return 1
    }
    chown user: /srv
    install -d -o user -g user /mnt/memory
    log_in
}

setup() {
    cd /home/user || return
}

teardown() {
    [[ ${BATS_TEST_COMPLETED:-} ]] || journalctl --no-pager --lines 25
}

as_user() {
    HOME=/home/user USER=user XDG_RUNTIME_DIR=/run/user/1000 \
        timeout --signal=KILL 60 setpriv --reuid=1000 --regid=1000 --clear-groups "$@" 3>&-
}

# A login starts the user's service manager, and the last logout stops it.
log_in() {
    systemctl start user@1000
}

log_out() {
    systemctl stop user@1000
}

# note_save DIRECTORY TITLE
note_save() {
    as_user tee "$1/notes/$2.json" <<<"{\"title\": \"$2\"}" >/dev/null
}

# holds STORE TITLE
holds() {
    jq --exit-status --arg title "$2" 'any(.notes[]; .title == $title)' "$1" >/dev/null
}

is_mounted() {
    findmnt --types fuse.entryfs --noheadings --output TARGET | grep -qxF "$1"
}

is_unmounted() {
    ! is_mounted "$1"
}

unit_property() {
    as_user systemctl --user show --value --property "$2" "$1"
}

unit_has_restarted() {
    [[ $(unit_property "$UNIT" NRestarts) == 1 && $(unit_property "$UNIT" ActiveState) == active ]]
}

# store_make PATH: a store that belongs to the user.
store_make() {
    install -o user -g user -m 644 "$SAMPLES_DIR/entryfs.json" "$1"
}

# note_queue STORE DIRECTORY TITLE: a save that stays queued, since the owner's lock is held.
note_queue() {
    echo $$ >"$1.lock"
    note_save "$2" "$3"
    run ! holds "$1" "$3"
}

# unlock_soon STORE: late enough that a command which does not wait for the commit ends first.
unlock_soon() {
    (sleep 3 && rm "$1.lock") 3>&- &
}

@test "the user unit makes the store and the mountpoint, and commits when it is stopped" {
    as_user sh -ec "$(page_blocks installing.md sh login)"
    assert_contains "$(findmnt --noheadings --output OPTIONS memory)" user_id=1000
    note_queue memory.json memory milk
    unlock_soon memory.json
    as_user systemctl --user stop "$UNIT"
    is_unmounted /home/user/memory
    assert_equal "$(unit_property "$UNIT" Result)" success
    holds memory.json milk
}

@test "it mounts again after a crash, with the queued saves" {
    as_user systemctl --user start "$UNIT"
    note_queue memory.json memory crash
    kill -KILL "$(unit_property "$UNIT" MainPID)"
    rm memory.json.lock
    await unit_has_restarted
    as_user grep -q crash memory/notes/crash.json
}

@test "it commits at logout while a program is in the mount, and mounts at the next login" {
    as_user systemctl --user enable --now "$UNIT"
    as_user systemd-run --user --quiet --working-directory=/home/user/memory/notes sleep 600
    note_queue memory.json memory logout
    unlock_soon memory.json
    log_out
    is_unmounted /home/user/memory
    holds memory.json logout
    log_in
    await is_mounted /home/user/memory
    as_user grep -q logout memory/notes/logout.json
}

@test "entryfs unmount ends the unit for good" {
    as_user systemctl --user start "$UNIT"
    as_user entryfs unmount memory
    await as_user sh -c "systemctl --user is-active $UNIT | grep -qx inactive"
    is_unmounted /home/user/memory
}

@test "the unit takes paths and options from its file, and logs why it cannot mount" {
    as_user mkdir -p .config/entryfs 'my stores'
    as_user tee .config/entryfs/work.conf <<<$'STORE=my stores/a.json\nMOUNTPOINT=at work\nOPTIONS=show_hidden,backups=30'
    as_user systemctl --user start entryfs@work
    assert_contains "$(as_user ls -a 'at work')" .backups
    as_user systemctl --user stop entryfs@work
    as_user tee 'my stores/a.json' <<<'{"notes": [}'
    run ! as_user systemctl --user start entryfs@work
    await sh -c 'journalctl _SYSTEMD_USER_UNIT=entryfs@work.service + SYSLOG_IDENTIFIER=entryfs | grep -q a.json:1:'
    assert_equal "$(unit_property entryfs@work ActiveState)" failed
}

@test "the guest's fstab has the manual's lines" {
    assert_equal "$(grep ^/ /etc/fstab)" "$(page_blocks installing.md '' fstab)"
}

@test "a user mounts and unmounts a line with the option user" {
    store_make /srv/memory.json
    as_user mount /mnt/memory
    note_save /mnt/memory mine
    assert_equal "$(findmnt --noheadings --output SOURCE /mnt/memory)" /srv/memory.json
    as_user umount /mnt/memory
    is_unmounted /mnt/memory
    as_user entryfs sync /srv/memory.json
    holds /srv/memory.json mine
}

@test "a line is mounted at boot, and lets a user in as far as the store's mode does" {
    is_mounted /mnt/team
    echo '{"title": "boot"}' >/mnt/team/notes/boot.json
    run ! note_save /mnt/team stranger
    systemctl stop mnt-team.mount
    holds /srv/team.json boot
    run ! holds /srv/team.json stranger
    assert_equal "$(systemctl show --value --property Result mnt-team.mount)" success
}

@test "after a mount unit stops, its daemon still commits, and the store stays its user's" {
    rm -rf /srv/team.json*
    store_make /srv/team.json
    systemctl start mnt-team.mount
    note_queue /srv/team.json /mnt/team late
    unlock_soon /srv/team.json
    systemctl stop mnt-team.mount
    await holds /srv/team.json late
    assert_equal "$(stat --format=%U /srv/team.json /srv/team.json.entryfs | xargs)" "user user"
}

@test "x-systemd.automount mounts at the first use, and again after an unmount" {
    store_make /srv/chats.json
    is_unmounted /mnt/chats
    note_save /mnt/chats first
    is_mounted /mnt/chats
    systemctl stop mnt-chats.mount
    is_unmounted /mnt/chats
    holds /srv/chats.json first
    note_save /mnt/chats second
    timeout --signal=KILL 60 entryfs unmount /mnt/chats
    is_unmounted /mnt/chats
    holds /srv/chats.json second
}

@test "with an idle timeout, an unused automount goes and comes back" {
    store_make /srv/idle.json
    echo '/srv/idle.json /mnt/idle fuse.entryfs allow_other,x-systemd.automount,x-systemd.idle-timeout=2' \
        >>/etc/fstab
    systemctl daemon-reload
    systemctl start mnt-idle.automount
    note_save /mnt/idle kept
    await is_unmounted /mnt/idle
    as_user grep -q kept /mnt/idle/notes/kept.json
}
