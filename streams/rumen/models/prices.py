"""What tokens cost, from the price list that ships with genai-prices, and estimates made from it."""

import math
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from rumen.embedder_names import OPENAI_MODEL, parts_of
from rumen.errors import BadInputError
from rumen.models.providers import embedding_provider, writing_provider
from rumen.settings import EmbedderName, Settings

# What a provider adds to a prompt and bills: role markers, and its own instructions for structured output.
FRAMING_TOKENS = 1000
_LIKELY_CHARS_PER_TOKEN = 3.5


@dataclass(frozen=True)
class TokenCounts:
    input: int
    """All of the prompt, the two cached kinds included."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Price:
    model: str
    api: str
    custom_url: str | None = None
    usd_per_million: tuple[Decimal, Decimal] | None = None
    """Input and output. It overrides the price list."""

    def usd(self, tokens: TokenCounts) -> Decimal:
        if self.usd_per_million is None:
            return self._listed_usd(tokens)
        per_input, per_output = self.usd_per_million
        return (tokens.input * per_input + tokens.output * per_output) / 1_000_000

    def most_usd(self, input_tokens: int, output_tokens: int = 0) -> Decimal:
        # A provider may cache a prompt unasked, and charge extra for the write.
        plain = TokenCounts(input_tokens, output_tokens)
        cached = TokenCounts(input_tokens, output_tokens, cache_write=input_tokens)
        return max(self.usd(plain), self.usd(cached))

    def _listed_usd(self, tokens: TokenCounts) -> Decimal:
        import genai_prices  # Its list takes 0.2 s to load, which a run with no key need not pay.

        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        if self.custom_url:
            try:
                return genai_prices.calc_price(usage, self.model, provider_api_url=self.custom_url).total_price
            except LookupError:
                pass  # Not a host on the list, so take it for a proxy of the API that it speaks.
        try:
            return genai_prices.calc_price(usage, self.model, provider_id=self.api).total_price
        except LookupError:
            raise BadInputError(
                f"No price is known for the model {self.model}, so its spend cannot be capped. Check "
                "RUMEN_SYNTH_MODEL, or set RUMEN_MODEL_PRICE to its dollars per million input and output "
                "tokens, as IN,OUT (0,0 for a free one)."
            ) from None


EMBEDDING_PRICE = Price(OPENAI_MODEL, "openai")


def embedding_price(settings: Settings, name: EmbedderName) -> Price:
    """Raises `BadInputError` for a model with no price."""
    if name == "openai":
        return EMBEDDING_PRICE
    given = None if settings.embedder_price is None else (settings.embedder_price, Decimal(0))
    price = Price(parts_of(name).model, "openai", embedding_provider(settings, name).custom_url, given)
    try:
        price.usd(TokenCounts(1))
    except BadInputError:
        raise BadInputError(
            f"No price is known for the embedding model {price.model}, so its spend cannot be capped. Check its name, "
            "or set RUMEN_EMBEDDER_PRICE to its dollars per million tokens (0 for a free one)."
        ) from None
    return price


def writing_price(settings: Settings) -> Price:
    """Raises `BadInputError` for a model with no price."""
    if settings.model_price and min(settings.model_price) < 0:
        raise BadInputError("RUMEN_MODEL_PRICE is negative. Give dollars per million tokens, as IN,OUT.")
    provider = writing_provider(settings)
    price = Price(settings.synth_model, provider.api, provider.custom_url, settings.model_price)
    price.usd(TokenCounts(1, 1))
    return price


def most_tokens(text: str) -> int:
    """A token covers at least one byte, counted before or after the tokenizer has normalized the text."""
    return max(len(text.encode()), len(unicodedata.normalize("NFKC", text).encode()))


def likely_tokens(chars: int) -> int:
    """For English with some code in it."""
    return math.ceil(chars / _LIKELY_CHARS_PER_TOKEN)


def likely_usd(settings: Settings, input_chars: int, output_tokens: int) -> Decimal:
    """One writing call. Multiply for many: some models charge more per token in one long prompt."""
    return writing_price(settings).usd(TokenCounts(likely_tokens(input_chars), output_tokens))


def likely_embedding_usd(input_chars: int, price: Price = EMBEDDING_PRICE) -> Decimal:
    return price.usd(TokenCounts(likely_tokens(input_chars)))
