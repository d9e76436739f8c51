#!/bin/sh
# make-deb.sh WORK VERSION OUTPUT: packs what is installed under WORK/root into the folder OUTPUT.
set -eu
umask 022
work=$1 version=$2 output=$3
root=$work/root
maintainer="${DEBFULLNAME:-Odradek} <${DEBEMAIL:-root@localhost}>"

strip --strip-unneeded "$root"/usr/bin/*
gzip -9n "$root"/usr/share/man/*/*

# dpkg-shlibdeps insists on a source package around it.
mkdir "$work/debian" "$root/DEBIAN"
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/*)

sed -e "s|@VERSION@|$version|" -e "s|@ARCHITECTURE@|$(dpkg --print-architecture)|" \
    -e "s|@MAINTAINER@|$maintainer|" -e "s|@SIZE@|$(du -sk --apparent-size "$root" | cut -f1)|" \
    -e "s#@LIBRARIES@#${libraries#*=}#" conf/debian/control >"$root/DEBIAN/control"
install conf/debian/postinst conf/debian/prerm "$root/DEBIAN"
echo /etc/odradek/server.properties >"$root/DEBIAN/conffiles"
(cd "$root" && find lib usr -type f -exec md5sum {} + >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$output"
