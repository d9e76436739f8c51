#!/bin/bash
# Makes a key and a certificate for the example beside this script, and on first use the authority
# that signs them. Making one again renews it. Whoever reads FOLDER/ca.key can pose as anyone, so
# keep that file off the brokers.
set -euo pipefail

usage() {
    echo "Usage: $0 FOLDER broker HOST [OTHER_HOST_OR_ADDRESS]...   makes FOLDER/broker-HOST.pem"
    echo "       $0 FOLDER user NAME                                makes FOLDER/user-NAME.pem"
    echo "Names have letters, digits, dots, colons, _ and -. No user may be named broker."
    exit 2
} >&2

(($# >= 3)) || usage
folder=$1 kind=$2 name=$3
shift 2
for word; do
    [[ $word =~ ^[A-Za-z0-9._:-]+$ ]] || usage
done

extensions=(-addext 'basicConstraints=critical,CA:false')
if [[ $kind == broker ]]; then
    hosts=
    for host; do
        [[ $host =~ ^[0-9.]+$ || $host == *:* ]] && hosts+=",IP:$host" || hosts+=",DNS:$host"
    done
    extensions+=(-addext "subjectAltName=${hosts#,}" -addext 'extendedKeyUsage=serverAuth,clientAuth')
elif [[ $kind == user && $# == 1 && $name != broker ]]; then
    extensions+=(-addext 'extendedKeyUsage=clientAuth')
else
    usage
fi

# openssl reports its progress on standard error, which is shown only if it fails.
new_certificate() {
    local said
    said=$(openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
        "$@" 2>&1) || { echo "$said" >&2; return 1; }
}

mkdir -p "$folder"
umask 077
if [[ ! -e $folder/ca.pem ]]; then
    new_certificate -subj '/CN=Odradek authority' -days 3650 \
        -addext 'basicConstraints=critical,CA:true' -addext 'keyUsage=critical,keyCertSign' \
        -keyout "$folder/ca.key" -out "$folder/ca.pem"
    chmod 644 "$folder/ca.pem"
fi

draft=$(mktemp -d "$folder/draft.XXXXXX")
trap 'rm -r "$draft"' EXIT
# A common name may have 64 characters. Hosts are checked against the alternative names.
[[ $kind == broker ]] && common_name=${name:0:64} || common_name=$name
new_certificate -subj "/OU=${kind}s/CN=$common_name" -days 365 "${extensions[@]}" \
    -CA "$folder/ca.pem" -CAkey "$folder/ca.key" -keyout "$draft/key" -out "$draft/certificate"
# In one step, so that a running broker never reads half of it.
cat "$draft/key" "$draft/certificate" >"$draft/both"
mv "$draft/both" "$folder/$kind-$name.pem"
echo "$folder/$kind-$name.pem"
