"""The test network's certificate authority, made afresh for each start."""

import hashlib
import ipaddress
import shutil
import subprocess
from pathlib import Path

from testnet import layout

_DIRECTORY = layout.STATE / "authority"
_KEY = _DIRECTORY / "ca.key"
_OTHER_BUNDLES = (Path("/etc/pki/tls/certs/ca-bundle.crt"), Path("/etc/ssl/cert.pem"))


def _openssl(*args):
    done = subprocess.run(["openssl", *args], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise OSError(f"openssl {args[0]}: {done.stderr}")
    return done.stdout


def _make(subject, certificate, key, extensions, *options):
    _openssl("req", "-x509", "-config", "/dev/null", "-days", "2", "-subj", f"/CN={subject}", "-nodes",
             "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-keyout", key, "-out", certificate,
             *(word for extension in extensions for word in ("-addext", extension)), *options)


def create():
    """Makes the authority, and makes it the only one that the system trusts."""
    _DIRECTORY.mkdir()
    _make("Test network CA", layout.CA_FILE, _KEY,
          ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign", "subjectKeyIdentifier=hash"])
    subject_hash = _openssl("x509", "-hash", "-noout", "-in", layout.CA_FILE).strip()
    shutil.copyfile(layout.CA_FILE, layout.CA_FILE.with_name(f"{subject_hash}.0"))
    for bundle in _OTHER_BUNDLES:
        if bundle.exists():
            bundle.unlink()
            bundle.symlink_to(layout.CA_FILE)


def is_address(name):
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def certificate(*names):
    """Returns the paths of a server certificate for these names or addresses, and of its key."""
    stem = _DIRECTORY / hashlib.sha256(" ".join(names).encode()).hexdigest()
    paths = stem.with_suffix(".crt"), stem.with_suffix(".key")
    if not paths[0].exists():
        alternatives = ",".join(f"{'IP' if is_address(name) else 'DNS'}:{name}" for name in names)
        _make("Test server", *paths,
              ["basicConstraints=CA:FALSE", "extendedKeyUsage=serverAuth", f"subjectAltName={alternatives}"],
              "-CA", layout.CA_FILE, "-CAkey", _KEY)
    return paths
