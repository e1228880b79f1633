import pytest

from seatrial.site.facts import Facts

FACTS = Facts(
    "Acme\nInvoices for plumbers. Solo is $9 a month, Crew is $1,200 a year with 5 seats. "
    "We have 300 customers and 99.9% uptime. It syncs with Xero, and is hassle-free. Two founders. "
    "See https://acme.example/start, or write to hi@acme.example. "
    'Jo Bell says "it paid for itself in a week".',
    ordinary=frozenset({"teams"}),
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Only $19 a month.", {"$19": "price"}),
        ("Only €9 a month.", {"€9": "price"}),
        ("Only $9 a year.", {"$9": "price"}),
        ("Only $1,200/mo.", {"$1,200": "price"}),
        ("Done in half the time, for decades.", {"half": "figure", "decades": "figure"}),
        ("Just 300 dollars.", {"300 dollars": "price"}),
        ("It is 10x faster.", {"10x": "figure"}),
        ("With 99.99% uptime.", {"99.99%": "figure"}),
        ("Join 300+ customers.", {"300+": "figure"}),
        ("Join 300 million customers.", {"300 million": "figure"}),
        ("Winner of 5 awards.", {"5": "figure"}),
        ("Join thousands of plumbers.", {"thousands": "figure"}),
        ("Save forty hours, twice over.", {"forty": "figure", "twice": "figure"}),
        ("Founded in 2019, open 24/7.", {"2019": "figure", "24/7": "figure"}),
        ("The #1 tool.", {"#1": "figure"}),
        ("Ready in ３ days.", {"３": "figure"}),  # noqa: RUF001
        ("Used at Google and Big Pipes.", {"Google": "name", "Big Pipes": "name"}),
        ("Netflix uses it daily.", {"Netflix": "name"}),
        ("Netflix and Uber trust us.", {"Netflix": "name", "Uber": "name"}),
        ("HIPAA compliant, on iOS.", {"HIPAA": "name", "iOS": "name"}),
        ("They say “best tool we ever bought”.", {"“best tool we ever bought”": "quote"}),
        ("Award-winning, with a free trial.", {"Award-winning": "claim", "free trial": "claim"}),
        ("Write to sales@acme.example.", {"sales@acme.example": "email address"}),
        ("See https://acme.example/star.", {"https://acme.example/star": "link"}),
    ],
)
def test_what_the_brief_lacks_is_found(text, expected):
    assert {text[each.start : each.end]: each.kind for each in FACTS.inventions(text)} == expected


@pytest.mark.parametrize(
    "text",
    [
        "From $9.00 a month, or $1200 a year.",
        "Five seats are included.",
        "Our 300 happy customers enjoy 99.9 percent uptime.",
        "Acme's invoices go to Xero. Done: Paid on Friday.",
        "Start in three simple steps, with one click.",
        "We use cookies. Please use it. Teams love it. Can I export a PDF?",
        "Jo Bell told us “It paid for itself in a week.”",
        "It's your plumbers' tool, and it isn't slow.",
        "Write to HI@acme.example or see acme.example/start.",
        "Cancel with [notice period] of notice.",
    ],
)
def test_what_it_backs_is_left(text):
    assert FACTS.inventions(text) == []


@pytest.mark.parametrize(
    ("plan", "price", "backed"),
    [
        ("Solo", "$9", True),
        ("Crew", "$1,200", True),
        ("Standard", "$9", True),
        ("Solo", "$1,200", False),
        ("Standard", "$1,200", False),
        ("Solo", "$10", False),
        ("Crew", "300", False),
        ("Standard", "Free", False),
        ("Standard", "On request", False),
    ],
)
def test_a_price_is_the_one_that_the_brief_gives_its_plan(plan, price, backed):
    assert FACTS.has_price(plan, {"Solo": "[price]", "Crew": "$1,200"} | {plan: price}) is backed


@pytest.mark.parametrize(
    "brief",
    [
        "$5 for Basic, $10 for Pro.",
        "Basic\n- $5 a month\n\nPro\n- $10 a month",
        "| Basic | Pro |\n|---|---|\n| $5 | $10 |",
        "Two plans, at $5 and $10.",
    ],
)
def test_prices_are_found_however_the_brief_lays_them_out(brief):
    shown = {"Basic": "$5", "Pro": "$10"}
    assert all(Facts(brief).has_price(plan, shown) for plan in shown)


@pytest.mark.parametrize(
    ("given", "shown", "backed"),
    [
        ("39,50 €", "€39.50", True),
        ("1 250 €", "€1,250", True),
        ("EUR 1.250,00", "1250 euros", True),
        ("CHF 1'200", "1,200 CHF", True),
        ("40 dollars", "$40", True),
        ("£5 £10", "£10", True),
        ("1 250 €", "250 €", False),
        ("CHF 1'200", "CHF 1", False),
        ("$0.125", "$125", False),
        ("39,50 €", "$39.50", False),
    ],
)
def test_a_price_is_the_same_however_it_is_written(given, shown, backed):
    assert Facts(f"It costs {given}.").has_price("Basic", {"Basic": shown}) is backed


@pytest.mark.parametrize(
    ("brief", "backed"),
    [
        ("It is free.", True),
        ("Basic is free, and Pro is $5.", True),
        ("There is a free tier. Pro is $5.", True),
        ("Free delivery. Gluten free bread.", False),
        ("Onboarding is free. Pro is $5.", False),
    ],
)
def test_a_plan_is_not_free_because_something_else_is(brief, backed):
    assert Facts(brief).has_price("Basic", {"Basic": "Free", "Pro": "$5"}) is backed


def test_free_in_a_sentence_is_a_price():
    text = "Is it free? It is completely free."
    assert [text[i.start : i.end] for i in Facts("An app.").inventions(text)] == ["completely free"]
    assert Facts("A free app.").inventions(text) == []


@pytest.mark.parametrize(
    ("brief", "backed"),
    [
        ("Our clients include Acme Inc. and St. Ives Dairy.", True),
        ("## Customers\n\n- Acme\n- St. Ives Dairy", True),
        ("St. Ives Dairy uses it daily.", True),
        ("Customers love it. The milk is from St. Ives Dairy.", False),
    ],
)
def test_a_customer_is_one_that_the_brief_gives_as_such(brief, backed):
    assert Facts(brief).has_customer("St. Ives Dairy") is backed


@pytest.mark.parametrize(
    "form",
    ['"{}" - {}', "{1} told us: « {0} »", "> {}\n> - {}\n", "{1} said {0}", "'{}' ({})"],
)
def test_a_quote_is_someones_words_and_stays_theirs(form):
    lines = form.format("it's very good", "Ann"), form.format("it saved my week", "Bob")
    facts = Facts("\n".join(("Invoices for plumbers.", *lines)))
    assert facts.around_quote("Invoices for plumbers") is None
    for words, author, other in (("It's very good", "Ann", "Bob"), ("saved my week", "Bob", "Ann")):
        assert facts.around_quote(words).says(author)
        assert not facts.around_quote(words).says(other)
