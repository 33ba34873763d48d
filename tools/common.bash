# Shared by the scripts in this directory.

set -euo pipefail

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")

# shellcheck disable=SC2034 # read by the scripts
BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkg-config fuse3 libfuse3-dev libcjson-dev
    libsqlite3-dev libutf8proc-dev nettle-dev libzip-dev libzstd-dev libxxhash-dev uuid-dev libyaml-dev
    libmsgpack-dev libpcre2-dev scdoc)

say() {
    echo "tools/${0##*/}: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# Prints the comment at the top of the script, and exits with the given status.
usage() {
    sed -n '2,/^$/s/^# \?//p' "$0" >&"$(($1 == 0 ? 1 : 2))"
    exit "$1"
}

# install_packages PACKAGE...: installs those that are missing.
install_packages() {
    local missing=() as_root=() package installed
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu, so install the equivalents of these yourself: $*"
        return
    fi
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n')
    for package; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "there is no sudo; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
        -o DPkg::Lock::Timeout=120 -o Dpkg::Use-Pty=0)
    # One unreachable source fails the update, though the packages may come from another.
    "${apt[@]}" update </dev/null >&2 || true
    quietly "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" </dev/null ||
        die "cannot install ${missing[*]}"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) && return
    echo "$output" >&2
    return 1
}

# configure DIRECTORY [OPTION...]: makes or updates a build directory at the top of the project.
configure() {
    local directory=$ROOT/$1 again=()
    shift
    [[ ! -f $directory/meson-private/coredata.dat ]] || again=(--reconfigure)
    quietly meson setup "${again[@]}" "$@" "$directory" "$ROOT"
}

# compile DIRECTORY [TARGET...]
compile() {
    say "building in $1"
    quietly ninja -C "$ROOT/$1" "${@:2}"
}

# Prints what this machine lacks for mounting, if anything.
fuse_problem() {
    if [[ ! -e /dev/fuse ]]; then
        echo "/dev/fuse is missing; run 'modprobe fuse' as root, or give a container the device"
    elif [[ ! -r /dev/fuse || ! -w /dev/fuse ]]; then
        echo "this user may not open /dev/fuse; its usual mode is 0666"
    elif ! command -v fusermount3 >/dev/null; then
        echo "fusermount3 is missing; install the fuse3 package"
    fi
}
