#!/bin/sh
# Installs those of the named Debian packages that are missing, and says so first.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. Assuming that you have their equivalents of: $*"
    exit 0
fi

missing=
for package in "$@"; do
    dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
if [ "$(id -u)" -ne 0 ]; then
    sudo=sudo
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing, and so is sudo. As root, run: apt-get install$missing" >&2
        exit 1
    fi
fi

echo "Installing with ${sudo:+sudo }apt-get:$missing"
apt_get() {
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}
# One unreachable repository must not stop an install that the others can serve.
apt_get update || echo "apt-get update failed; trying with the package lists as they are." >&2
# shellcheck disable=SC2086 # A list of words.
apt_get install --yes --no-install-recommends $missing
