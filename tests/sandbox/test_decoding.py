import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memcastle.model.contract import Refusal
from memcastle.sandbox.files.decoding import decode

TEXTS = {
    "Včera jsme byli v kině.": "cp1250",
    "Včeraj smo se odločili, da bomo strežnik preselili.": "cp1250",
    "Ha valami nem működik, először a rendszergazdát hívják.": "cp1250",
    "Réunion à midi": "cp1252",
    "Le garçon a mangé une crêpe.": "cp1252",
    "Χθες έβρεχε πολύ": "cp1253",
    "x = compute(items)  # итог": "cp1251",
    "Вчера мы решили перенести базу данных.": "utf-16-le",
}


def test_a_folder_of_mixed_encodings_is_mined_as_it_was_written(home):
    files = {f"{number}.txt": text.encode(encoding) for number, (text, encoding) in enumerate(TEXTS.items())}
    home.mine(home.write(files))
    assert [text.strip() for text in home.texts()] == sorted(TEXTS)


@pytest.mark.parametrize(
    "before", ["total = 0\n" * 30_000, "\x1b[1mBMW\x1b[0m ", "BMW: "], ids=["code", "colour", "BM"]
)
def test_what_comes_before_legacy_text_does_not_hide_it(before):
    text = before + "Včera jsme se dohodli, že databázi přesuneme.\n"
    assert decode(text.encode("cp1250"))[0] == text


@given(st.sampled_from(["", "BM", "MZ", "ID3", "~{", "+AGE-"]), st.text(st.characters(categories="LNPSZ")))
def test_utf8_is_never_misread(start, rest):
    assert decode((start + rest).encode()) == (start + rest, "utf-8")


def test_one_stray_byte_does_not_outweigh_one_accent():
    assert decode("café ".encode() + b"\xff")[0] == "café \ufffd"


@pytest.mark.parametrize("data", [struct.pack("<200H", *range(200)), "Réunion à midi.\nLe café est prêt.\0\n".encode()])
def test_small_numbers_or_a_stray_nul_are_not_taken_for_utf16(data):
    with pytest.raises(Refusal, match="not-text"):
        decode(data)
