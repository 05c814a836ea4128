"""The tokens of the notation, and a cursor over them."""

import json
import re
import typing
from typing import NamedTuple, NoReturn

from rowtalk.runtime.query.errors import NotationError

MAX_STATEMENT_LENGTH = 10_000
NUMBER_PATTERN = r"-?[0-9]+(?:\.[0-9]+)?"
IDENTIFIER_PATTERN = r"[^\W\d]\w*"

type TokenKind = typing.Literal["string", "name", "row", "number", "word", "symbol", "end"]

_TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]|\\.)*")|(?P<name>`(?:[^`]|``)*`)|(?P<row>#-?[0-9]{1,9}(?:@[0-9]{1,9})?)'
    rf"|(?P<number>{NUMBER_PATTERN})|(?P<word>{IDENTIFIER_PATTERN})|(?P<symbol>[<>!]=|[-+*/=<>(),.])|\S"
)


class Token(NamedTuple):
    kind: TokenKind
    text: str  # without quotes and escapes
    offset: int
    keyword: str = ""  # the lower-case text of a word or symbol


class TokenStream:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_STATEMENT_LENGTH:
            raise NotationError(f"a statement has at most {MAX_STATEMENT_LENGTH} characters, not {len(text)}")
        self.tokens = [*map(_create_token, _TOKEN.finditer(text)), Token("end", "", len(text))]
        self.index = 0

    def peek_token(self, lookahead: int = 0) -> Token:
        return self.tokens[min(self.index + lookahead, len(self.tokens) - 1)]

    def take_token(self, description: str, *kinds: TokenKind) -> Token:
        token = self.peek_token()
        if token.kind not in kinds:
            self.raise_expected(description)
        self.index += 1
        return token

    def accept_keyword(self, phrase: str) -> bool:
        """Consume the keywords of `phrase` if they come next."""
        keywords = phrase.split()
        if any(self.peek_token(lookahead).keyword != keyword for lookahead, keyword in enumerate(keywords)):
            return False
        self.index += len(keywords)
        return True

    def accept_choice[T: str](self, phrases: tuple[T, ...]) -> T | None:
        keyword = self.peek_token().keyword
        return next((phrase for phrase in phrases if phrase.startswith(keyword) and self.accept_keyword(phrase)), None)

    def expect_keyword(self, phrase: str) -> None:
        if not self.accept_keyword(phrase):
            self.raise_expected(f"'{phrase}'")

    def raise_expected(self, description: str) -> NoReturn:
        token = self.peek_token()
        found = "the end of the statement" if token.kind == "end" else repr(token.text)
        raise NotationError(f"expected {description} at character {token.offset + 1}, found {found}")


def _create_token(match: re.Match[str]) -> Token:
    text, offset = match[0], match.start()
    match match.lastgroup:
        case "string":
            try:
                return Token("string", json.loads(text, strict=False), offset)
            except ValueError:
                raise NotationError(f"invalid escape sequence in the string at character {offset + 1}") from None
        case "name":
            return Token("name", text[1:-1].replace("``", "`"), offset)
        case "row" | "number" as kind:
            return Token(kind, text, offset)
        case "word" | "symbol" as kind:
            return Token(kind, text, offset, text.lower())
    problem = "unterminated quote" if text in '"`' else f"unexpected character {text!r}"
    raise NotationError(f"{problem} at character {offset + 1}")
