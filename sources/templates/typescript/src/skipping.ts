// What is not mined. Both lists are those of `memcastle_sdk.folders`, which the `directory` source uses.

/** Hidden folders and what tools generate, as in `.gitignore`. */
export const NOT_WORTH_MINING = [
  ".*/",
  "!.github/",
  ".git",
  ".gitignore",
  ".memcastleignore",
  ".DS_Store",
  "node_modules/",
  "venv/",
  "__pycache__/",
  "target/",
  "dist/",
  "build/"
];

const SECRET_NAMES = [
  "\\.env(?!\\.(example|sample|template)$)([._-].*)?",
  ".*\\.env|\\.envrc",
  ".*\\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate|tfstate\\.backup)",
  "id_(rsa|dsa|ecdsa|ed25519)([_-][^.]*)?",
  "[._]netrc|\\.npmrc|\\.pypirc|\\.pgpass|\\.htpasswd|\\.git-credentials",
  "\\.?credentials(\\.json)?|auth\\.json"
];
const SECRET_NAME = new RegExp(`^(?:${SECRET_NAMES.join("|")})$`, "i");

/** Whether a file has the name of one that holds keys or passwords. */
export const holdsSecrets = (path: string) => SECRET_NAME.test(path.slice(path.lastIndexOf("/") + 1));
