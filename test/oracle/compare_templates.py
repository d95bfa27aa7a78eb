"""Compare `infer-engine render` with jinja2, as transformers sets it up, on real chat templates."""

import functools
import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from transformers.utils.chat_template_utils import _compile_jinja_template

Messages = list[dict[str, Any]]

TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
THE_DAY = datetime(2024, 7, 26)
OTHER_DAY = datetime(2028, 2, 29)
SETTINGS: list[dict[str, Any]] = [
    {},
    {"add_generation_prompt": False},
    {"thinking": True, "date": int(OTHER_DAY.strftime("%Y%m%d"))},
]

SYSTEM = {"role": "system", "content": " Be brief.\n"}
USER = {"role": "user", "content": 'Où est <b>"l\'été"</b> 😀?\u2003\n'}
ASSISTANT = {"role": "assistant", "content": "<think>\nHm.\n</think>\n\nIn the south. "}
ARGUMENTS = {"city": "Zürich", "days": 3, "at": [1.5, None, True], "Extra": {"a": "b\n"}}
FUNCTION = {"name": "weather", "arguments": ARGUMENTS}
CALL = {"id": "abcdefghi", "type": "function", "function": FUNCTION}
RESULT = {"role": "tool", "name": "weather", "tool_call_id": "abcdefghi", "content": '{"c": 21}'}
CONVERSATIONS: list[Messages] = [
    [USER],
    [SYSTEM, USER],
    [USER, ASSISTANT],
    [SYSTEM, USER, ASSISTANT, USER, {**ASSISTANT, "reasoning_content": "Why?"}, USER],
    [USER, USER],
    [{**SYSTEM, "content": ""}, {**USER, "content": ""}],
    [{"role": "user", "content": [{"type": "text", "text": "In parts."}]}],
    [{"role": "user", "content": None}],
    [USER, {"role": "assistant", "content": "", "tool_calls": [CALL]}, RESULT],
    [USER, {"role": "assistant", "tool_calls": [CALL, CALL]}, RESULT, RESULT, ASSISTANT, USER],
]


@functools.cache
def compile_template(source: str) -> Any:
    """Compile a template in transformers' own environment."""
    return _compile_jinja_template(source)


def their_prompt(source: str, messages: Messages, settings: dict[str, Any]) -> str | None:
    """Render with jinja2 and the variables that infer sets.  None if it raises anything."""
    thinking = settings.get("thinking", False)
    day = OTHER_DAY if "date" in settings else THE_DAY
    optional: dict[str, Any] = {"thinking": True} if thinking else {}
    if "date" in settings:
        optional["date_string"] = day.strftime("%d %b %Y")
    try:
        return str(
            compile_template(source).render(
                messages=messages,
                tools=None,
                documents=None,
                add_generation_prompt=settings.get("add_generation_prompt", True),
                enable_thinking=thinking,
                strftime_now=day.strftime,
                **optional,
                **TOKENS,
            )
        )
    except Exception:
        return None


def compare(path: Path) -> tuple[int, int, int]:
    """Return how many cases give the same prompt, fail on both sides, and differ."""
    source = path.read_bytes().decode()
    cases = [(messages, settings) for messages in CONVERSATIONS for settings in SETTINGS]
    lines = "".join(
        json.dumps({"template": source, "messages": messages, **settings, **TOKENS}) + "\n"
        for messages, settings in cases
    )
    command = [os.environ["INFER_ENGINE"], "render"]
    done = subprocess.run(command, input=lines.encode(), capture_output=True, check=True)
    same = failed = different = 0
    for (messages, settings), line in zip(cases, done.stdout.splitlines(), strict=True):
        ours = json.loads(line.decode(errors="replace"))
        theirs = their_prompt(source, messages, settings)
        if ours.get("prompt") != theirs:
            if different == 0:
                print(f"{path.name}: conversation {CONVERSATIONS.index(messages)} differs")
                print(f"  ours:   {ours!r}\n  theirs: {theirs!r}")
            different += 1
        elif theirs is None:
            failed += 1
        else:
            same += 1
    if same == 0:
        print(f"{path.name}: renders none of the conversations: {ours}")
    return same, failed, different


def main() -> None:
    """Compare every template that comes with llama.cpp, and fail if any differs."""
    folder = Path(os.environ["LLAMA_CPP_SOURCE"]) / "models/templates"
    results = [compare(path) for path in sorted(folder.glob("*.jinja"))]
    if not results:
        sys.exit(f'error: "{folder}" has no templates')
    same, failed, different = (sum(column) for column in zip(*results, strict=True))
    print(f"{sum(r[2] == 0 for r in results)} of {len(results)} templates agree in every case")
    print(f"cases: {same} equal prompts, {failed} errors on both sides, {different} different")
    sys.exit(1 if different else 0)


if __name__ == "__main__":
    main()
