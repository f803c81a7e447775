"""A child process that downloads a model. Hugging Face's client reads the environment as it is imported."""

import sys

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError


def fetch(name: str, revision: str, folder: str, tokenizer: str, *choices: str) -> None:
    def download(file: str) -> None:
        hf_hub_download(name, file, revision=revision, local_dir=folder, force_download=True)

    download(tokenizer)
    for choice in choices:
        try:
            return download(choice)
        except RemoteEntryNotFoundError:
            continue
    raise LookupError(f"it has none of {', '.join(choices)}")


if __name__ == "__main__":
    try:
        fetch(*sys.argv[1:])
    except Exception as error:
        print(str(error.__cause__ or error).strip().partition("\n")[0])
        sys.exit(1)
