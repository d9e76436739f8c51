"""Writes the harness's key stores and subjects as seeds: python3 -m fuzz.tls_seeds FOLDER."""

import sys
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

from harness.certificates import Authority
from harness.jks import jks

PASSWORD = "secret"


def main(seeds: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Authority(Path(folder))
        alice = root.issue(r"CN=alice+UID=7,OU=a\,b,O=Příklad,DC=example,1.2.3=x")
    stores = {
        "keys.jks": jks(PASSWORD, alice),
        "trust.jks": jks(PASSWORD, trusted=[root.certificate]),
        "keys.pem": (alice.key_pem() + alice.chain_pem()).encode(),
        "one-line.pem": alice.key_pem(PASSWORD).replace("\n", " ").encode(),
        "keys.p12": pkcs12.serialize_key_and_certificates(
            b"key", alice.key, alice.chain[0], [root.certificate], NoEncryption()
        ),
    }
    for name, contents in stores.items():
        (seeds / "key_stores" / name).write_bytes(contents)
    (seeds / "principals" / "der").write_bytes(b"DEFAULT\0" + alice.chain[0].subject.public_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
