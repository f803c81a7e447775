"""A child process that downloads a model. If it fails, it prints the cause on one line and exits with 1.

It is a process of its own because Hugging Face's client reads the environment as it is imported.
"""

import sys

import truststore
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError


def fetch(name: str, revision: str, folder: str, tokenizer: str, *candidates: str) -> None:
    """Download into `folder` the tokenizer, and the first of the candidate model files that the repository has."""

    def download(file: str) -> None:
        hf_hub_download(name, file, revision=revision, local_dir=folder, force_download=True)

    download(tokenizer)
    for candidate in candidates:
        try:
            download(candidate)
        except RemoteEntryNotFoundError:
            continue
        return
    raise LookupError(f"it has none of {', '.join(candidates)}")


if __name__ == "__main__":
    truststore.inject_into_ssl()  # So that the system's authorities count, beside any in SSL_CERT_FILE.
    try:
        fetch(*sys.argv[1:])
    except Exception as error:
        message = str(error.__cause__ or error).strip()
        print(message.partition("\n")[0])
        sys.exit(1)
