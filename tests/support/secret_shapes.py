"""Texts that hold a secret, and texts that only look as if they did. They are model-written and model-labelled.

Values are generated at run time, so that no file looks as if it held a key. In a shape, `«NAME»` stands for a value
from `_VALUES`, and `«prefix|alphabet|length»` for a provider's token.
"""

import base64
import json
import random
import re
import string
from typing import NamedTuple

_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "w": string.ascii_letters + string.digits + "_-",
    "b": string.ascii_letters + string.digits + "+/",
    "h": "0123456789abcdef",
    "u": string.ascii_uppercase + "234567",
    "d": string.digits,
    "l": string.ascii_letters,
}
_WORDS = "Maple Otter Velvet Harbor Cactus Lantern Walnut Falcon Meadow Copper".split()
_RUN_CHARS = 4


def _chars(rng, alphabet, length):
    return "".join(rng.choices(_ALPHABETS[alphabet], k=length))


def _password(rng, symbols=""):
    groups = [_chars(rng, "l", 2) + _chars(rng, "d", 1) + _chars(rng, "a", 2) for _ in range(max(3, len(symbols) + 1))]
    return "".join(group + symbol for group, symbol in zip(groups, [*symbols, "", "", ""], strict=False))


def _encoded(text):
    return base64.b64encode(text.encode()).decode()


_VALUES = {
    "P": _password,
    "SYMBOLS": lambda rng: _password(rng, "$(,!"),
    "SLASH": lambda rng: _password(rng, "/"),
    "AT": lambda rng: _password(rng, "@"),
    "HASH": lambda rng: _password(rng, "#?"),
    "LETTERS": lambda rng: _chars(rng, "l", 20),
    "WORDS": lambda rng: "".join(rng.sample(_WORDS, 4)),
    "HUMAN": lambda rng: rng.choice(_WORDS).lower() + rng.choice(_WORDS).lower() + _chars(rng, "d", 2),
    "PHRASE": lambda rng: " ".join(rng.sample(_WORDS, 4)).lower(),
    "T": lambda rng: _chars(rng, "a", 40),
    "HEX": lambda rng: _chars(rng, "h", 32),
    "B64": lambda rng: _chars(rng, "a", 2) + _chars(rng, "b", 84) + "==",
    "UUID": lambda rng: "-".join(_chars(rng, "h", length) for length in (8, 4, 4, 4, 12)),
    "BASIC": lambda rng: _encoded("ann:" + _password(rng)),
    "JWT": lambda rng: ".".join(["eyJ" + "hbGci" + _chars(rng, "a", 20), "eyJ" + _chars(rng, "a", 60), _password(rng)]),
    "LINE": lambda rng: _chars(rng, "a", 1) + _chars(rng, "b", 63),
    "LAST": lambda rng: _chars(rng, "a", 22) + "==",
    "PEM64": lambda rng: _encoded(f"{BEGIN}\n{_chars(rng, 'b', 200)}"),
}

BEGIN = "-----BEGIN RSA PRIVATE" + " KEY-----"
END = "-----END RSA PRIVATE" + " KEY-----"


def _lines(block):
    """One shape for each line, in which `⏎` is a line break."""
    return [line.replace("⏎", "\n") for line in block.strip().splitlines()]


_PROVIDERS = """
    ghp_|a|36 gho_|a|36 ghs_|a|36 github_pat_|a|82 glpat-|w|20 glrt-|w|26 gldt-|w|20 AKIA|u|16 ASIA|u|16 AIza|w|35
    GOCSPX-|w|28 ya29.|w|90 sk-|a|48 sk-proj-|w|120 sk-ant-api03-|w|95 sk-ant-oat01-|w|95 sk-or-v1-|h|64 gsk_|a|52
    xai-|a|80 pplx-|a|48 r8_|a|37 hf_|l|34 nvapi-|w|64 sbp_|h|40 sb_secret_|w|31 tskey-auth-|a|45 sk_live_|a|24
    rk_test_|a|24 whsec_|a|32 xoxb-|a|50 xapp-1-|a|60 npm_|a|36 pypi-AgE|w|90 rubygems_|h|48 dckr_pat_|w|27 dop_v1_|h|64
    dapi|h|32 dp.pt.|a|43 hvs.|w|95 glsa_|a|41 lin_api_|a|40 ntn_|a|46 PMAK-|h|59 pul-|h|40 shpat_|h|32 sntryu_|h|64
    ATATT3|w|186 AGE-SECRET-KEY-1|u|58 HRKU-AA|w|58 pscale_pw_|w|43 sha256~|w|43 fo1_|w|43 SG.|a|66 123456789:AA|w|33
    abc8Q~|a|34 lsv2_pt_|h|43 figd_|w|40 mc_|h|64
"""
SHAPES = {
    "providers": [*(f"use «{token}» for it" for token in _PROVIDERS.split()), "got «JWT» back"],
    "private keys": _lines(rf"""
{BEGIN}⏎«LINE»⏎«LINE»⏎«LAST»⏎{END}
{BEGIN}⏎«LINE»⏎«LINE»⏎«LINE»
     1→{BEGIN}⏎     2→«LINE»⏎     3→«LINE»⏎     4→«LAST»
10: {BEGIN}⏎11: «LINE»⏎12: «LINE»⏎13: {END}
-{BEGIN}⏎-«LINE»⏎-«LINE»⏎-«LAST»⏎-{END}
+{BEGIN}⏎+«LINE»⏎+«LINE»
key="{BEGIN}\r\n«LINE»\r\n«LINE»\r\n«LAST»"
> {BEGIN}⏎> «LINE»⏎> «LINE»
certs/id.pem:1:{BEGIN}⏎certs/id.pem-2-«LINE»⏎certs/id.pem-3-«LINE»
{BEGIN}⏎Proc-Type: 4,ENCRYPTED⏎DEK-Info: AES-128-CBC,00112233⏎⏎«LINE»⏎«LINE»
pem = "{BEGIN}\n" +⏎  "«LINE»\n" +⏎  "«LINE»\n"
{BEGIN} «LINE» «LINE» «LAST» {END}
2026-09-01T10:00:01Z app {BEGIN}⏎2026-09-01T10:00:01Z app «LINE»⏎2026-09-01T10:00:02Z app «LINE»
$ tail -3 id⏎«LINE»⏎«LAST»⏎{END}
Private-Lines: 2⏎«LINE»⏎«LINE»⏎Private-MAC: 0
    client-key-data: «PEM64»
{{"kty": "EC", "crv": "P-256", "d": "«T»"}}
"""),
    "commands": _lines(r"""
mysql -uann -p«P» shop
mysqldump -h db -u root -p'«SYMBOLS»' shop > shop.sql
docker exec -it db mariadb --password=«WORDS» -e 'show tables'
subprocess.run(["mysql", "-u", "root", "-p«P»"])
mysqladmin -u root password '«P»'
PGPASSWORD=«LETTERS» psql -h db
psql "host=db user=ann password=«P» dbname=shop"
sshpass -p '«SYMBOLS»' ssh -p 2222 ann@host.example
sshpass -p«HUMAN» scp a b:
curl -u ann:«P» https://api.example
curl -sS \⏎  --user 'ann@example.com:«PHRASE»' \⏎  https://api.example
curl -su ann:«WORDS» https://api.example
curl -b 'theme=dark; sid=«HEX»' https://api.example
curl -d 'user=ann&password=«P»&next=1' https://api.example
wget --user ann --password «P» https://files.example
wget --http-password=«HUMAN» https://files.example
docker login -u ann -p «P» registry.example
docker login -u ann --password «WORDS»
echo '«P»' | docker login -u ann --password-stdin
echo «T» | gh auth login --with-token
echo "ann:«P»" | chpasswd
echo «HUMAN» | sudo -S apt update
docker login -u ann --password-stdin <<< "«P»"
docker run -e POSTGRES_PASSWORD=«HUMAN» -p 5432:5432 postgres
docker build --build-arg NPM_TOKEN=«UUID» .
redis-cli -h cache -a «P» ping
mongosh -u ann -p «P» --authenticationDatabase admin
openssl pkcs12 -export -passout pass:«P» -out a.p12
openssl enc -aes-256-cbc -k «P» -in a
keytool -list -keystore a.jks -storepass «HUMAN»
htpasswd -bc .htpasswd ann «P»
ldapsearch -x -D cn=admin,dc=example -w «P» -b dc=example
smbclient //files/share -U ann%«P»
sqlcmd -S db -U sa -P '«SYMBOLS»' -Q 'select 1'
sqlplus ann/«P»@db
az login --service-principal -u app -p «T» --tenant t
az storage blob list --account-key «B64»
aws configure set aws_secret_access_key «T»
aws rds create-db-instance --master-user-password «P»
gcloud sql users set-password ann --password=«P»
kubectl create secret generic db --from-literal=password=«WORDS»
kubectl --token «T» get pods
vault login «T»
vault kv put secret/db password=«P»
gh secret set DEPLOY --body «T»
npm config set //registry.example/:_authToken «UUID»
helm install db chart --set auth.rootPassword=«P»,auth.database=shop
helm registry login registry.example -u ann -p «P»
ssh-keygen -t ed25519 -N '«PHRASE»' -f id
gpg --batch --passphrase «P» -d a.gpg
unzip -P «P» a.zip
7z a -p«P» a.7z docs
rabbitmqctl add_user ann «P»
mosquitto_pub -u ann -P «P» -t a
export STRIPE_KEY=«T»
export JWT_SECRET=«WORDS»
set -x API_TOKEN «T»
$env:DB_PASSWORD = "«WORDS»"
$secure = ConvertTo-SecureString "«SYMBOLS»" -AsPlainText -Force
net user ann «P» /add
java -Dspring.datasource.password=«P» -jar app.jar
"""),
    "labels": _lines(r"""
DB_PASS=«P»
DB_PASSWORD=«SYMBOLS»
password: «WORDS»
password: «LETTERS»
password = «HUMAN»
password = "«PHRASE»"
{"user": "ann", "password": "«SYMBOLS»"}
{'passwd': '«WORDS»'}
smtp_pw: «P»
auth: { user: 'ann', pass: '«P»' }
the admin password is «P».
The password for the staging database is `«HUMAN»`
I changed the password to «P» today
**Password:** «P»
- **API key**: `«T»`
| password | «P» |
Password:⏎  «P»
<password>«SYMBOLS»</password>
<wsse:Password Type="text">«WORDS»</wsse:Password>
<add key="ClearTextPassword" value="«P»" />
<key>ApiToken</key>⏎<string>«T»</string>
- name: DB_PASSWORD⏎  value: «WORDS»
{"name": "API_TOKEN", "value": "«HEX»"}
ParameterKey=DBPassword,ParameterValue=«P»
ENV DB_PASSWORD «WORDS»
ARG NPM_TOKEN=«T»
POSTGRES_PASSWORD: «HUMAN»
PASSWORD=${DB_PASSWORD:-«P»}
define('DB_PASSWORD', '«SYMBOLS»');
config.setPassword("«WORDS»");
os.environ.get("SECRET_KEY", "«T»")
const apiKey: string = "«LETTERS»";
requests.get(url, auth=("ann", "«P»"))
SECRET_KEY_BASE=«HEX»
MAILGUN_KEY=«HEX»
APP_KEY=base64:«B64»
client_secret: «UUID»
"SecretAccessKey": "«B64»"
PrivateKey = «B64»
requirepass «P»
psk="«PHRASE»"
CREATE USER ann WITH PASSWORD '«SYMBOLS»';
alter role ann with encrypted password '«WORDS»';
CREATE USER 'ann'@'%' IDENTIFIED BY '«P»';
ALTER USER ann IDENTIFIED WITH mysql_native_password BY '«HUMAN»';
Server=db;User Id=sa;Pwd=«P»;Encrypt=true
Data Source=db;Password=«WORDS»;User ID=sa
DefaultEndpointsProtocol=https;AccountName=a;AccountKey=«B64»;EndpointSuffix=core.example
Endpoint=sb://a.example/;SharedAccessKeyName=root;SharedAccessKey=«B64»
"""),
    "files": _lines(r"""
machine api.example login ann password «WORDS»
machine api.example⏎  login ann⏎  password «P»
db.example:5432:shop:ann:«P»
//registry.example/:_authToken=«UUID»
_auth=«BASIC»
{"auths": {"registry.example": {"auth": "«BASIC»"}}}
users:⏎- name: ann⏎  user:⏎    token: «T»
apiVersion: v1⏎kind: Secret⏎data:⏎  dsn: «BASIC»
ann:$2y$10$«|a|53»
"""),
    "urls and headers": _lines(r"""
postgres://ann:«P»@db.example/shop
postgres://ann:«AT»@db.example/shop
amqp://ann:«SLASH»@queue:5672/
mongodb+srv://ann:«HASH»@cluster.example/shop?w=1
redis://:«SYMBOLS»@cache.example
smtp://ann@example.com:«WORDS»@mail.example:587
https://«T»@git.example/acme/rocket.git
ann:«P»@tcp(db:3306)/shop
jdbc:mysql://db/shop?user=ann&password=«P»
https://api.example/v1?access_token=«T»&page=2
https://a.example/c/b?sv=2024&sig=«T»
https://hooks.slack.com/services/«T0|u|8»/«B0|u|8»/«|a|24»
https://discord.com/api/webhooks/1234567890/«|w|68»
https://a.webhook.office.com/webhookb2/«UUID»@«UUID»/IncomingWebhook/«HEX»
Authorization: Bearer «LETTERS»
Authorization: Basic «BASIC»
curl -H "Authorization: token «HEX»" https://api.example
{"Authorization": "SSWS «T»"}
Proxy-Authorization: Negotiate «B64»
authorization: «T»
Authorization: AWS4-HMAC-SHA256 SignedHeaders=host, Signature=«HEX»
Authorization: Digest username="ann", response="«HEX»"
X-Api-Key: «UUID»
PRIVATE-TOKEN: «T»
Cookie: theme=dark; sessionid=«HEX»; csrftoken=«T»
Set-Cookie: id=«T»; Path=/; HttpOnly
"""),
}

HARMLESS = _lines(rf"""
private_key: Ed25519PrivateKey
def sign(private_key: Ed25519PrivateKey, password: Optional[str] = None) -> bytes:
password = base64Decode
password = base64Decode(encoded)
password: SecretStr
password: string;
password = user.password2
password = request.form["password"]
connect(user=user, password=passwd)
self.password = password
password = input("Password: ") or read("file")
url = "?password=" + quote(value) + "&a=1"
private_key = /home/ann/.ssh/id_ed25519
private_key: ~/.ssh/id_rsa_2024_prod
SSL_KEY=certs/server2024.key
ssh_private_key = "/etc/ssl/private/server-2024-01.pem"
PASSWORD_FILE=/run/secrets/db_password1
PWD=/home/ann/kiln2
http://localhost:3000?email=bob@example.com
http://localhost:3000/users/bob@example.com
https://registry.example:4873/@acme/rocket
postgres://user:password@localhost/db
postgres://ann:${{DB_PASSWORD}}@db/shop
postgres://ann:<password>@db/shop
A key starts with {BEGIN} and then has lines of base64, which nobody should share, until {END} closes it.
{BEGIN}⏎(your key goes here)⏎{END}
{BEGIN}⏎...⏎{END}
ssh -p 2222 ann@host.example
docker run -u 1000:1000 -p 8080:80 image
docker run --name mysql -p 3306:3306 mysql:8
mysql -u root -p shop
mysql -u root -p"$MYSQL_ROOT_PASSWORD" && mkdir -pv backups
sshpass -f secret.txt ssh -p 2222 host
curl -u "$USER:$API_TOKEN" https://api.example
curl -u ann https://api.example
psql -p 5432 -U ann shop
echo "$TOKEN" | docker login -u ann --password-stdin registry.example
echo hello | tee greeting.txt
openssl rsa -passin env:KEY_PASS -in a.pem
Use the --password flag, or --token to sign in.
  --password string   Password for the registry
usage: tool [--password PASSWORD] [--token TOKEN]
docker build --secret id=npmrc,src=.npmrc .
export GITHUB_TOKEN=$(gh auth token)
export API_KEY=your_api_key_here
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxx
password: ${{{{ secrets.DB_PASSWORD }}}}
password: "{{{{ vault_db_password }}}}"
password: ********
"password": "Password is required"
The password is incorrect, and the token is expired.
Password: the word that you chose when you signed up
The password is hashed with bcrypt, or PBKDF2-SHA256.
password_hash_algorithm = argon2id
PASSWORD_MIN_LENGTH=12
max_tokens: 4096
token_url = https://login.example/oauth2/v2/token
next_page_token: CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA
cache_key = "v2-3f9a1c7e5b2d4f6a8c0e"
{{"key": "4f2a9c1e7b3d5f6a8c0e2b4d6f8a1c3e5b7d9f02"}}
"session_id": "9b9fd2e0-50ef-5070-a285-1a667dd7dfcc"
secretName: tls-cert-2024
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      key: password
--- PASS: TestParse2 (0.00s)
the second pass: rewrites everything
Authorization: Bearer <token>
Authorization: required for every route
Cookie: theme=dark; lang=en
npm_config_registry and hf_hub_download and sk-learn-tutorial
""")


class Sample(NamedTuple):
    text: str
    secrets: list[str]


def sample(shape, seed=0):
    """The shape with fresh values."""
    rng = random.Random(f"{seed} {shape}")
    secrets = []

    def fill(hole):
        if hole[1] in _VALUES:
            prefix, secret = "", _VALUES[hole[1]](rng)
        else:
            prefix, alphabet, length = hole[1].split("|")
            secret = _chars(rng, alphabet, int(length))
        secrets.append(secret)
        return prefix + secret

    return Sample(re.sub("«(.*?)»", fill, shape), secrets)


def escaped(plain):
    """As a line among others in a JSON string, with PHP's `\\/`."""
    text = json.dumps({"output": f"first\n{plain.text}\nlast"}).replace("/", "\\/")
    return Sample(text, plain.secrets)


def escaped_twice(plain):
    return Sample(json.dumps({"result": escaped(plain).text}), plain.secrets)


def cut_off(plain):
    """Ending two thirds of the way through its last secret."""
    *others, last = plain.secrets
    head = last[: len(last) * 2 // 3]
    return Sample(plain.text[: plain.text.rindex(last)] + head + " […]", [*others, head])


FORMS = {"plain": lambda plain: plain, "JSON-escaped": escaped, "escaped twice": escaped_twice, "cut off": cut_off}


def is_caught_whole(shape, form, redact, seed=0):
    """Whether no four characters in a row are left of any secret."""
    text, secrets = FORMS[form](sample(shape, seed))
    left = re.sub(r"\[redacted:[\w-]+\]", "\0", redact(text)).replace("\\", "")
    runs = (secret[at : at + _RUN_CHARS] for secret in secrets for at in range(len(secret) - _RUN_CHARS + 1))
    return not any(run in left and run not in shape for run in runs)


ALL_SHAPES = [shape for shapes in SHAPES.values() for shape in shapes]
