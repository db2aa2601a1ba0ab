from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pulumi_accelerators.report.markdown import block, code, prose, table

PIECES = [
    "`",
    "```",
    "|",
    "\\",
    "*",
    "_",
    "~~",
    "<b>",
    "<!--",
    "[a](b)",
    "![",
    "&lt;",
    "\n",
    "\x1b",
    " ",
    "a",
    "(",
    ")",
]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)
parse = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse


@given(texts)
@example("a\\|b")
def test_users_text_stays_text_in_one_cell(text):
    tokens = parse(table(["a", "b", "c"], [[code(text), prose(text), "last"]], 10_000))
    cells = [token for token in tokens if token.type == "inline"]
    assert [cell.content for cell in cells[5:]] == ["last"]
    assert [child.type for child in cells[3].children] == ["code_inline"]
    assert {child.type for child in cells[4].children} <= {"text", "code_inline"}


@given(texts)
def test_users_text_cannot_close_a_fence(text):
    assert [token.type for token in parse(block([text, f"  {text}"], 10_000))] == ["fence"]


def test_words_that_github_would_act_on_become_code():
    said = prose("ask @octocat about #12, www.example.com, a@b.co (https://x.test) or :tada: for $1.50.")
    assert said == (
        "ask `@octocat` about `#12`, `www.example.com`, `a@b.co` (`https://x.test`) or `:tada`: for $1.50."
    )
