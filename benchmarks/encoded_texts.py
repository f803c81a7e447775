"""Texts in many encodings, and binary files, on which to compare detectors. All were written for this purpose."""

import gzip
import random
import struct
from collections.abc import Iterator
from typing import NamedTuple

# For each language: its legacy encoding, a few words, and three sentences.
_LANGUAGES = {
    "Czech": (
        "cp1250",
        "Včera večer pršelo",
        "Včera jsme se dohodli, že databázi přesuneme až příští týden.",
        "Záloha běží každou noc a trvá přibližně čtyři hodiny.",
        "Kdyby něco selhalo, zavolejte prosím správci sítě.",
    ),
    "Slovenian": (
        "cp1250",
        "Včeraj je deževalo",
        "Včeraj smo se odločili, da bomo strežnik preselili še ta mesec.",
        "Varnostna kopija teče vsako noč in traja približno štiri ure.",
        "Če gre kaj narobe, pokličite skrbnika omrežja.",
    ),
    "Hungarian": (
        "cp1250",
        "Hétfőn esett az eső",
        "Tegnap úgy döntöttünk, hogy a kiszolgálót jövő héten költöztetjük.",
        "A mentés minden éjjel lefut, és körülbelül négy órát vesz igénybe.",
        "Ha valami nem működik, először a rendszergazdát hívják.",
    ),
    "Polish": (
        "cp1250",
        "Wczoraj padał śnieg",
        "Wczoraj ustaliliśmy, że bazę danych przeniesiemy w przyszłym tygodniu.",
        "Kopia zapasowa działa każdej nocy i trwa około czterech godzin.",
        "Jeśli coś pójdzie źle, proszę zadzwonić do administratora.",
    ),
    "French": (
        "cp1252",
        "Un café très sucré",
        "Hier, nous avons décidé de déplacer la base après la réunion.",
        "La sauvegarde démarre à minuit et dure près de quatre heures.",
        "Si ça échoue, prévenez l’équipe réseau dès que possible.",
    ),
    "German": (
        "cp1252",
        "Schöne Grüße",
        "Gestern haben wir beschlossen, den Server nächste Woche zu überprüfen.",
        "Die Sicherung läuft jede Nacht und dauert ungefähr fünf Stunden.",
        "Bei größeren Störungen rufen Sie bitte zunächst im Büro an.",
    ),
    "Spanish": (
        "cp1252",
        "Hasta mañana, señor",
        "Ayer decidimos que la migración empezará mañana por la tarde.",
        "La copia se ejecuta cada día y tarda más de cuatro horas.",
        "¿Falló algo? Avise al compañero que esté de guardia.",
    ),
    "Russian": (
        "cp1251",
        "Вчера шёл дождь",
        "Вчера мы решили перенести базу данных на следующей неделе.",
        "Резервная копия создаётся каждую ночь и занимает четыре часа.",
        "Если что-то сломается, позвоните администратору сети.",
    ),
    "Greek": (
        "cp1253",
        "Χθες έβρεχε πολύ",
        "Χθες αποφασίσαμε να μεταφέρουμε τη βάση την επόμενη εβδομάδα.",
        "Το αντίγραφο ασφαλείας τρέχει κάθε νύχτα για τέσσερις ώρες.",
        "Αν κάτι πάει στραβά, καλέστε τον διαχειριστή του δικτύου.",
    ),
    "Turkish": (
        "cp1254",
        "Dün yağmur yağdı",
        "Dün veritabanını gelecek hafta taşımaya karar verdik.",
        "Yedekleme her gece çalışıyor ve yaklaşık dört saat sürüyor.",
        "Bir şey ters giderse lütfen ağ yöneticisini arayın.",
    ),
    "Japanese": (
        "shift_jis",
        "昨日は雨でした",
        "昨日、データベースを来週移すことに決めました。",
        "バックアップは毎晩動いていて、四時間ほどかかります。",
        "問題が起きたら、管理者に電話してください。",
    ),
    "Chinese": (
        "gbk",
        "昨天下了大雨",
        "昨天我们决定下周迁移数据库。",
        "备份每天晚上运行,大约需要四个小时。",
        "如果出现问题,请给网络管理员打电话。",
    ),
}
# In Windows-1252, where a lone accent is all that there is to go by.
_SHORT_FRENCH = """café|déjà vu|à bientôt|naïve|élève|Réunion à midi|C'est déjà fait.|Crème brûlée à Noël
Je suis à Paris|Problème résolu|Mise à jour|Ça marche très bien|Le garçon a mangé une crêpe.|Où sont les clés ?
Après le dîner, on ira au cinéma.|La fenêtre est fermée.|ça coûte 5 €|Dernière modification"""
_CODE = "def total(rows):\n    return sum(row.price for row in rows)\n\n"


class Sample(NamedTuple):
    """The bytes of a file, and the text that they hold, which is `None` for a binary file."""

    group: str
    name: str
    data: bytes
    text: str | None


def samples() -> Iterator[Sample]:
    """Yield the whole corpus."""
    for language, (encoding, words, *sentences) in _LANGUAGES.items():
        paragraph = " ".join(sentences) + "\n"
        legacy = [
            ("legacy, a few words", words),
            *(("legacy, a sentence", sentence) for sentence in sentences),
            ("legacy, long", paragraph),
            ("legacy, long", paragraph * 200),
            ("legacy, a comment in code", f"{_CODE * 20}# {paragraph}{_CODE * 20}"),
            ("legacy, after 300 kB of ASCII", _CODE * 5000 + paragraph),
        ]
        for group, text in legacy:
            yield Sample(group, language, text.encode(encoding), text)
        for text in (words, paragraph):
            for unicode in ("utf-8", "utf-8-sig"):
                yield Sample("UTF-8", language, text.encode(unicode), text)
            yield Sample("UTF-8 with a stray byte", language, text.encode() + b"\xff.", text + "\ufffd.")
            yield Sample("UTF-16 with a mark", language, text.encode("utf-16"), text)
        for unmarked in ("utf-16-le", "utf-16-be"):
            yield Sample("UTF-16 without a mark", language, paragraph.encode(unmarked), paragraph)
    for text in _SHORT_FRENCH.replace("\n", "|").split("|"):
        yield Sample("short French", text, text.encode("cp1252"), text)
    for text in ("BMW or Audi?", "ID3 tags hold the title", "MZ is a motorcycle", "a\x1b[1mb\x1b[0m", "~{<:Ky2;S{#,~}"):
        yield Sample("UTF-8 that looks like something else", text[:3], text.encode(), text)
    yield from _binary_samples()


def _binary_samples() -> Iterator[Sample]:
    noise = random.Random(0).randbytes(4096)
    files = {
        "noise": noise,
        "zeros": bytes(512),
        "integers": struct.pack("<256I", *range(0, 256_000, 1000)),
        "gzip": gzip.compress(noise, mtime=0),
        "PNG": b"\x89PNG\r\n\x1a\n" + noise,
        "ELF": b"\x7fELF\x02\x01\x01" + bytes(9) + noise,
        "PDF": b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
        "SQLite": b"SQLite format 3\0" + bytes(1000),
    }
    for name, data in files.items():
        yield Sample("binary", name, data, None)
