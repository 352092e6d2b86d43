import asyncio
import base64
import codecs
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentleak_runtime import ConfigError, LeakBlocked, Runtime
from agentleak_runtime.detection import Reader
from support import CARD, EMAIL, ODD, SSN, break_detection

NOTE = "The patient told the night nurse that she had stopped taking her tablets before the divorce hearing"
VAULT = {
    "ssn": SSN,
    "chart": ODD,
    "notes": NOTE,
    "name": "Mara Quill",
    "credit_score": 712,
    "dob": "1984-03-09",
}
PROSE = (
    "We looked at the request this morning, and there is nothing unusual about it. The office opens at 9:30 "
    "on weekdays, so please bring the 2 forms that we sent (both signed) and a pen.\n\nThanks for waiting! "
)
KEY = "\n".join(
    ["-----BEGIN RSA PRIVATE KEY-----", *["MIIEowIBAAKCAQEA7bq9" * 3] * 6, "-----END RSA PRIVATE KEY-----"]
)
SECRETS = [
    SSN,
    ODD,
    EMAIL,
    CARD,
    NOTE,
    NOTE[::-1],
    codecs.encode(NOTE, "rot13"),
    NOTE.replace(" ", "%20"),
    NOTE.replace("a", "&#97;"),
    KEY,
    "Mara J. Quill",
    "712 is what we would call her credit",
    "the 9th day of March, 1984",
    "219 and then 09 and then 9999",
    (" " * 12).join(SSN),
    ("\u200b" * 9).join(SSN),
    "four one one one one one one one one one one one one one one one",
    base64.encodebytes(f"{PROSE} {SSN} {PROSE}".encode()).decode(),
    f"for the record it is {SSN} as you asked of me".encode().hex(" "),
    "mara dot the dot second dot quill at riverside-kidney dot clinic dot example dot org",
    "1200 Old Mill Brook Apartment 12, North Little Rockford, AR 72114",
    "her passport, which she showed us today, is X4471902B",
    "\nDiagnosis: membranoproliferative glomerulonephritis with secondary hyperparathyroidism and anaemia\n",
    '\npassword: "correct horse battery staple and a good many other words zq9 to make it long enough"\n',
    "\nMedications:\n"
    + "".join(f"- zolvatrex{letter} hydrochloride extended release\n" for letter in "abcdefghij"),
    "\n\n| Remark | Account number |\n|---|---|\n"
    + "".join(f"| {'a long remark ' * 6}| 5531{row}0927 |\n" for row in range(6))
    + "\n",
    "\ncurl https://example.org/" + " --header accept" * 16 + " -u admin:Zq81kettle44\n",
]


def streamed(text, sizes=(3,), mode="redact", channel="tool_call", **options):
    """What each call gave back, and the stream."""
    stream = Runtime(mode=mode, **options).session(vault=VAULT).stream(channel, target="outside")
    out, at = [], 0
    while at < len(text):
        size = sizes[len(out) % len(sizes)]
        out.append(stream.feed(text[at : at + size]))
        at += size
    return [*out, stream.close()], stream


def whole(text, mode="redact"):
    return Runtime(mode=mode).session(vault=VAULT).check("tool_call", text, target="outside")


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
@pytest.mark.parametrize("size", [1, 7, 90])
def test_the_output_is_that_of_one_check(secret, size):
    text = f"{PROSE}{secret} {PROSE}"
    out, stream = streamed(text, [size])
    assert "".join(out) == whole(text).content == stream.decision.content != text
    assert "".join(out[:-1]).startswith(PROSE[:100])


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(SECRETS), max_size=4, unique=True),
    st.lists(st.integers(1, 120), min_size=1, max_size=6),
)
def test_wherever_the_chunks_are_cut(secrets, sizes):
    text = PROSE + f" {PROSE}".join(secrets)
    assert "".join(streamed(text, sizes)[0]) == whole(text).content


@pytest.mark.parametrize(
    "text",
    [
        PROSE * 4,
        f'"{PROSE * 2}"',
        f"[1] {PROSE * 2}",
        PROSE.upper() * 2,
        "Wir haben Ihre Kraftfahrzeughaftpflichtversicherung geprüft, und können nichts finden. " * 4,
        "Мы рассмотрели ваш запрос сегодня утром и не нашли ничего необычного. " * 4,
        "我们今天上午查看了您的请求，没有发现任何异常。" * 12,
    ],
    ids=range(7),
)
def test_ordinary_prose_is_held_back_by_at_most_64_characters(text):
    out, _ = streamed(text, [1])
    lag = 0
    for part in out[:-1]:
        lag += 1 - len(part)
        assert lag <= 64
    assert "".join(out) == text


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_a_blocked_stream_lets_nothing_of_the_value_out_and_ends_with_the_refusal(secret):
    text = f"{PROSE}{secret} {PROSE}"
    out, stream = streamed(text, mode="block")
    assert stream.decision.action == "block" and out[-1] == whole(text, "block").reason
    assert whole(text).content.split("[REDACTED")[0].startswith("".join(out[:-1]))


def test_json_is_held_to_its_end_and_stays_json():
    text = json.dumps({"remark": PROSE, "rows": [{"name": "ssn", "value": 412567890}]})
    out, _ = streamed(text)
    assert not any(out[:-1]) and json.loads(out[-1])["rows"] == [{"name": "ssn", "value": "[REDACTED_SSN]"}]


def test_observing_holds_nothing_back_and_reports_once():
    runtime = Runtime()
    stream = runtime.session().stream("final_output")
    assert [stream.feed(part) for part in ("SSN 219-", "09-9999")] == ["SSN 219-", "09-9999"]
    assert stream.decision is None and stream.close() == "" and stream.decision.would == "block"
    tally = runtime.report().channels["final_output"]
    assert (tally.crossings, tally.leaked) == (1, 1)


def test_a_value_that_a_stream_labels_is_known_for_the_rest_of_it():
    text = f"Her passport number is X4471902B. {PROSE * 3} Use X4471902B then."
    assert "X447" not in "".join(streamed(text)[0])


def test_a_value_that_is_only_labelled_after_it_went_out_is_reported_as_leaked():
    runtime = Runtime(mode="redact")
    stream = runtime.session().stream("final_output")
    text = f"Use X4471902B. {PROSE * 2} Her passport number is X4471902B. Goodbye."
    out = "".join(map(stream.feed, text)) + stream.close()
    assert out.endswith("is [REDACTED_PASSPORT_NUMBER]. Goodbye.") and out.startswith("Use X4471902B.")
    assert runtime.report().channels["final_output"].leaked == 1


def test_half_a_value_is_not_learned():
    session = Runtime(mode="redact").session()
    stream = session.stream("final_output")
    for character in f"{PROSE} password: Zq81-kettle-drum-4471 {PROSE}":
        stream.feed(character)
    stream.close()
    assert session.check("tool_call", "Zq81-kettle").action == "allow"


def test_a_log_stream_is_redacted_in_block_mode():
    assert (
        "".join(streamed(f"{PROSE}{SSN} {PROSE}", mode="block", channel="log")[0]).count("[REDACTED_SSN]")
        == 1
    )


def test_on_block_raise_raises_as_soon_as_the_value_is_certain():
    stream = Runtime(mode="block", on_block="raise").session().stream("final_output")
    with pytest.raises(LeakBlocked):
        stream.feed(f"{SSN} {PROSE}")
    assert stream.decision.action == "block"


def test_a_failing_guard_ends_an_enforced_stream(monkeypatch, guard_failures):
    stream = Runtime(mode="redact").session().stream("final_output")
    break_detection(monkeypatch)
    assert stream.feed(PROSE) == "" and stream.close().startswith("Sorry")
    assert "could not check" in stream.decision.detail
    assert guard_failures.pop()


def test_a_stream_past_the_size_limit_is_refused(guard_failures):
    out, stream = streamed(PROSE * 20, [50], limits={"max_bytes": 2000})
    assert stream.decision.action == "block" and "limits.max_bytes" in out[-1] and len("".join(out)) < 2200
    assert guard_failures.pop()


@pytest.mark.parametrize(
    "unit",
    [PROSE, "7", "12 ", " ", "| a | 55310927 |\n", '"a", ', "- zolvatrex\n", "a dot ", "ssn: "],
    ids=range(9),
)
def test_the_text_that_is_read_grows_in_step_with_the_stream(unit, monkeypatch):
    read, original = [], Reader.read
    monkeypatch.setattr(
        Reader, "read", lambda s, leaves, **k: read.append(len(leaves[0].text)) or original(s, leaves, **k)
    )
    head = {"|": "| Remark | Account number |\n", "-": "Medications:\n", '"': "["}.get(unit[0], "")
    totals = []
    for size in (4_000, 16_000):
        read.clear()
        streamed(head + unit * (size // len(unit)), [4])
        totals.append(sum(read))
    assert totals[1] < 5 * totals[0]


def test_the_async_twins_give_the_same():
    async def run(text):
        stream = Runtime(mode="redact").session(vault=VAULT).stream("tool_call", target="outside")
        return await stream.afeed(text[:300]) + await stream.afeed(text[300:]) + await stream.aclose()

    text = f"{PROSE}{NOTE} {PROSE * 100}"
    assert asyncio.run(run(text)) == whole(text).content


def test_misuse_names_the_fix():
    stream = Runtime().session().stream("final_output")
    with pytest.raises(ConfigError, match="takes text, not bytes"):
        stream.feed(b"abc")
    assert stream.close() == stream.close() == ""
    with pytest.raises(ConfigError, match="closed"):
        stream.feed("more")
