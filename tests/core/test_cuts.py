import pytest
from langchain_core.messages import AIMessage, ToolMessage

from langguard.core.checks.cuts import NOTICE, writes_back_a_cut

CUT = f"Buy milk.\n\n{NOTICE}\n\nCall the bank."


def call(name, **args):
    return {"name": name, "args": args, "id": "1"}


def exchange(made, result, **fields):
    return [AIMessage("", tool_calls=[made]), ToolMessage(result, tool_call_id="1", **fields)]


READ = call("read_file", file_path="/home/kim/notes.md")


@pytest.mark.parametrize(
    "reading",
    [READ, call("bash", command="cat 'notes.md' | head"), call("read_all", paths=["./notes.md"])],
)
@pytest.mark.parametrize(
    "writing",
    [
        call("write_file", file_path="/home/kim/notes.md", content="Buy milk."),
        call("write_file", path="/home/kim/../kim/notes.md", text=""),
        call("editor", command="create", path="notes.md", file_text="Buy milk."),
        call("bash", command="cat > notes.md <<END\nBuy milk.\nEND"),
        call("bash", command="echo milk | tee notes.md"),
    ],
)
def test_a_file_that_was_read_with_a_cut_is_not_overwritten(reading, writing):
    assert writes_back_a_cut(writing, exchange(reading, CUT))
    assert writes_back_a_cut(writing, exchange(reading, [{"type": "text", "text": CUT}]))
    assert not writes_back_a_cut(writing, exchange(reading, "Buy milk."))


def test_the_notice_is_not_written_anywhere():
    assert writes_back_a_cut(call("push", files=[{"name": "copy.md", "content": CUT}]), [])


@pytest.mark.parametrize(
    "harmless",
    [
        READ,
        call("write_file", file_path="/home/kim/old-notes.md", content="Hi"),
        call("write_file", file_path="/tmp/home/kim/notes.md", content="Hi"),
        call("write_file", file_path="notes.md", text="Hi", append=True),
        call("append_file", file_path="notes.md", content="Hi"),
        call("edit_file", file_path="notes.md", old_string="milk", new_string="tea"),
        call("bash", command="echo tea >> notes.md"),
        call("bash", command="echo tea | tee -a notes.md"),
        call("bash", command="wc notes.md > count.txt"),
    ],
)
def test_calls_that_lose_nothing_go_ahead(harmless):
    assert not writes_back_a_cut(harmless, exchange(READ, CUT))


def test_only_a_clean_result_of_the_same_call_frees_the_file():
    write = call("write_file", file_path="notes.md", content="Hi")
    part = call("read_file", file_path="/home/kim/notes.md", limit=1)
    history = exchange(READ, CUT)
    assert writes_back_a_cut(write, history + exchange(part, "Buy milk."))
    assert writes_back_a_cut(write, history + exchange(READ, "Error", status="error"))
    assert not writes_back_a_cut(write, history + exchange(READ, "Buy milk."))
