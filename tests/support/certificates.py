"""Self-signed certificates for loopback."""

import subprocess

from tests.support.programs import require


def new_certificate(folder):
    """Write tls.crt and tls.key, and return the settings that name them."""
    folder.mkdir(exist_ok=True)
    cert, key = folder / "tls.crt", folder / "tls.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=podplan"
    names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    command = [require("openssl"), *request.split(), *names, "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    return {"tls_cert_file": cert, "tls_key_file": key}
