from decimal import Decimal

from rumen.models import prices
from rumen.models.prices import TokenCounts

# Newer models charge more for a long prompt.
FLAT_RATE = {"RUMEN_SYNTH_MODEL": "claude-haiku-4-5"}


def test_cached_tokens_have_their_own_prices(configure):
    tokens = TokenCounts(input=6_000_000, output=1_000_000, cache_read=2_000_000, cache_write=1_000_000)
    assert prices.writing_price(configure(**FLAT_RATE)).usd(tokens) == 3 + 5 + Decimal("0.2") + Decimal("1.25")


def test_the_worst_case_allows_for_a_cache_write(configure):
    assert prices.writing_price(configure(**FLAT_RATE)).most_usd(1_000_000) == Decimal("1.25")


def test_the_setting_overrides_the_list(configure):
    assert prices.likely_usd(configure(RUMEN_MODEL_PRICE="2,10"), 3_500_000, 1_000_000) == 12


def test_another_company_is_priced_by_its_address(configure):
    settings = configure(RUMEN_SYNTH_MODEL="deepseek-chat", OPENAI_BASE_URL="https://api.deepseek.com")
    assert prices.likely_usd(settings, 1000, 100) > 0


def test_embeddings_are_estimated_from_characters():
    assert prices.likely_embedding_usd(3_500_000) == Decimal("0.13")


def test_a_character_that_normalizes_to_many_counts_as_many():
    assert prices.most_tokens("ﷺ") == 33
