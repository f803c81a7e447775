"""Well-known given names, places and languages. They tell what a name is, and never make one alone."""

import re

from memcastle.graph.builtin.words import word_set


def _names(text: str) -> frozenset[str]:
    """Return the names of a text in which `_` stands for the space inside a name."""
    return frozenset(name.replace("_", " ") for name in text.split())


GIVEN_NAMES = word_set(
    """
    Aaron Ada Adam Adrian Ahmed Aisha Alan Albert Alex Alexander Ali Alice Amanda Amir Amy Ana Andrea Andreas Andrew
    Andy Angela Ann Anna Anne Anthony Antonio Arjun Arthur Barbara Ben Benjamin Beth Bill Bob Brian Bruno Carl Carlos
    Carol Caroline Catherine Charles Charlie Charlotte Chen Chloe Chris Christian Christine Christopher Claire Clara Dan
    Dana Daniel Dave David Diana Diego Dmitri Ed Edward Elena Eli Elizabeth Ella Emily Emma Eric Erik Erin Ethan Eva Eve
    Fabian Fatima Felix Florian Frank Fred Gabriel Gary George Grace Grant Greg Hannah Hans Harry Hassan Helen Henry
    Hiroshi Ian Igor Ingrid Irene Isaac Isabel Ivan Jack Jacob Jake James Jane Jason Jean Jeff Jennifer Jenny Jeremy
    Jessica Jim Joe Johan John Jon Jonas Jonathan Jorge José Joseph Josh Juan Julia Julian Julie Justin Karen Karl Kate
    Katie Ken Kevin Kim Lars Laura Lee Lena Leo Li Liam Linda Lisa Louis Lucas Lucy Luis Luke Marc Marco Margaret Maria
    Marie Mark Marta Martin Mary Matt Matthew Max Maya Mei Mia Michael Michelle Miguel Mike Mohammed Nancy Natalie
    Nathan Nick Nicolas Nina Noah Nora Olga Oliver Olivia Omar Oscar Pablo Patrick Paul Pedro Peter Philip Pierre Priya
    Rachel Rahul Raj Ravi Rebecca Richard Rob Robert Robin Rosa Rose Ruth Ryan Sam Samuel Sandra Sara Sarah Scott Sean
    Sebastian Sergei Simon Sofia Sophie Stefan Stephen Steve Steven Susan Taylor Thomas Tim Tina Tom Tony Victor Wei
    William Yuki Yusuf Zoe
    """
)

COUNTRIES = _names(
    """
    Algeria Argentina Australia Austria Bangladesh Belgium Bolivia Brazil Bulgaria Canada Chile China Colombia
    Costa_Rica Croatia Cuba Cyprus Czechia Denmark Ecuador Egypt England Estonia Ethiopia Finland France Germany Ghana
    Greece Hungary Iceland India Indonesia Iran Iraq Ireland Israel Italy Japan Kazakhstan Kenya Korea Latvia Lebanon
    Lithuania Luxembourg Malaysia Malta Mexico Morocco Nepal Netherlands New_Zealand Nigeria Norway Pakistan Peru
    Philippines Poland Portugal Romania Russia Saudi_Arabia Scotland Serbia Singapore Slovakia Slovenia South_Africa
    South_Korea Spain Sri_Lanka Sweden Switzerland Taiwan Tanzania Thailand Tunisia Turkey Uganda Ukraine
    United_Kingdom United_States Uruguay Venezuela Vietnam Wales
    """
)

PLACES = COUNTRIES | _names(
    """
    Africa America Amsterdam Asia Athens Atlanta Auckland Austin Bangalore Bangkok Barcelona Beijing Belgrade Berlin
    Bogotá Boston Bristol Brooklyn Brussels Bucharest Budapest Buenos_Aires Cairo California Cambridge Cape_Town Chicago
    Cologne Colorado Copenhagen Dallas Delhi Denver Dubai Dublin Edinburgh Europe Florence Florida Frankfurt Geneva
    Glasgow Hamburg Helsinki Hong_Kong Houston Istanbul Jakarta Kraków Kyiv Kyoto Lagos Lima Lisbon Łódź London
    Los_Angeles Lyon Madrid Manchester Manila Marseille Melbourne Miami Milan Montreal Moscow Mumbai Munich Nairobi
    New_York NYC Oregon Osaka Oslo Ottawa Oxford Paris Philadelphia Portland Porto Prague Riga Rome Rotterdam San_Diego
    San_Francisco Santiago São_Paulo Seattle Seoul Shanghai Stockholm Sydney Taipei Tallinn Tel_Aviv Texas Tokyo Toronto
    UK US USA Valencia Vancouver Vienna Vilnius Warsaw Washington Zurich Zürich
    """
)

_LANGUAGES = word_set(
    """
    Afrikaans Azerbaijani Azeri Basque Bengali Catalan Cyrillic Esperanto Farsi Filipino Gaelic Gujarati Icelandic Iraqi
    Israeli Kazakh Khmer Kyrgyz Lao Malay Marathi Nepali Nordic Pakistani Pashto Punjabi Sanskrit Slavic Slovak Slovene
    Somali Swahili Tagalog Tajik Tamil Telugu Tibetan Urdu Uzbek Welsh Yoruba Zulu
    """
)
_OF_A_PEOPLE = re.compile(r"[A-Z][a-z]{3,}(?:ian|ese|ish|ican)s?")


def is_language_or_people(word: str) -> bool:
    """Return whether a word is like `Urdu`, `Latvian` or `Maltese`."""
    return word in _LANGUAGES or (word not in GIVEN_NAMES and _OF_A_PEOPLE.fullmatch(word) is not None)
