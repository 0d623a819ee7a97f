"""Snowflake's tokens, and a cursor over them for the statements that are not queries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import TokenError
from sqlglot.tokens import Token, TokenType

from . import errors

Name = tuple[str, ...]

STRINGS = (TokenType.STRING, TokenType.RAW_STRING)


class _Tokenizer(Snowflake.Tokenizer):
    # sqlglot would take the rest of such a statement as one string, unread.
    COMMANDS = set()  # noqa: RUF012


@dataclass
class Cursor:
    """Reads tokens from left to right."""

    text: str
    tokens: list[Token]
    at: int = 0

    @classmethod
    def over(cls, text: str) -> "Cursor":
        try:
            return cls(text, _Tokenizer(dialect="snowflake").tokenize(text))
        except TokenError as error:
            raise errors.syntax("a quote is not closed") from error

    def bind(self, values: Sequence[str]) -> None:
        """Puts a string in the place of each question mark."""
        marks = [token for token in self.tokens if token.token_type == TokenType.PLACEHOLDER]
        if len(marks) != len(values):
            raise errors.SqlError(2049, "42601", "SQL compilation error: Bind variable ? not set.")
        for mark, value in zip(marks, values, strict=True):
            mark.token_type, mark.text = TokenType.STRING, value

    @property
    def done(self) -> bool:
        return self.at >= len(self.tokens)

    def word(self, ahead: int = 0) -> str:
        """The keyword or sign ahead, or nothing if what is there is quoted."""
        if self.at + ahead >= len(self.tokens):
            return ""
        token = self.tokens[self.at + ahead]
        return "" if token.token_type in (*STRINGS, TokenType.IDENTIFIER) else token.text.upper()

    def take(self, words: str) -> bool:
        wanted = words.split()
        ahead = 0
        while wanted:
            found = self.word(ahead).split()  # some keywords are two words
            if not found or found != wanted[: len(found)]:
                return False
            wanted, ahead = wanted[len(found) :], ahead + 1
        self.at += ahead
        return True

    def need(self, words: str) -> None:
        if not self.take(words):
            raise self.unexpected()

    def end(self) -> None:
        if not self.done:
            raise self.unexpected()

    def unexpected(self) -> errors.SqlError:
        if self.done:
            return errors.syntax("unexpected '<EOF>'")
        token = self.tokens[self.at]
        return errors.syntax(f"line {token.line}: unexpected '{token.text}'")

    def next(self) -> Token:
        if self.done:
            raise self.unexpected()
        self.at += 1
        return self.tokens[self.at - 1]

    def identifier(self) -> str:
        if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", self.word()):
            return self.next().text.upper()
        return self._quoted(TokenType.IDENTIFIER)

    def string(self) -> str:
        return self._quoted(*STRINGS)

    def _quoted(self, *kinds: TokenType) -> str:
        if self.done or self.tokens[self.at].token_type not in kinds:
            raise self.unexpected()
        return self.next().text

    def name(self) -> Name:
        parts = [self.identifier()]
        while self.take("."):
            parts.append(self.identifier())
        return tuple(parts)

    def integer(self) -> int:
        sign = -1 if self.take("-") else 1
        if not self.word().isdigit():
            raise self.unexpected()
        return sign * int(self.next().text)

    def until(self, *words: str) -> "Cursor":
        """The tokens before the first of the words that is outside parentheses, or else all that are left."""
        start, depth = self.at, 0
        while not self.done and (depth or self.word() not in words):
            depth += {"(": 1, ")": -1}.get(self.word(), 0)
            self.at += 1
        return Cursor(self.text, self.tokens[start : self.at])

    def items(self) -> list["Cursor"]:
        """The items of a list in parentheses."""
        self.need("(")
        items: list[Cursor] = []
        while not self.take(")"):
            if items:
                self.need(",")
            items.append(self.until(",", ")"))
        return items

    def rest(self) -> "Cursor":
        return Cursor(self.text, self.tokens[self.at :])
