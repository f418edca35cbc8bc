"""Whole words, in any script."""

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTERS = rf"[^\W_{_UNSPACED}]+"
# In scripts without spaces, each character stands for a word.
PLAIN_WORD = regex.compile(rf"(?=\w)[{_UNSPACED}]\p{{M}}*|{_LETTERS}")
WORD = regex.compile(rf"{PLAIN_WORD.pattern}(?:['\u2019]{_LETTERS})*")  # "don't" is one
