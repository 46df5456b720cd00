"""The training sources. Those that the benchmark scores are not read here."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata, resources
from pathlib import Path
from pydoc_data.topics import topics

import polib

EXAMPLES = Path(__file__).parent / "examples"
PUBLIC = """
    abcd_guidelines anthropic_cookbook arcanum arena_hard awesome_prompts awesome_prompts_zh
    bfcl_live clinc complexbench_zh crosswoz_zh exercism_exercises fabric_patterns gandalf
    garak_extraction gemini_cookbook github_policies glaive_toolcall hackaprompt halueval_answers
    howtocook_zh jailbreak_classification langchain4j_docs langchain_docs langgpt_docs_zh
    llmail_benign lobe_agents m_ifeval marco_mif mosscap mt_eval openai_agents_docs
    prompt_engineering_guide self_instruct_generated tasktracker_triggers xstest_safe
""".split()  # noqa: SIM905
READMES = [
    "click",
    "django",
    "fsspec",
    "huggingface-hub",
    "jinja2",
    "markdown-it-py",
    "networkx",
    "numpy",
    "onnx",
    "onnxscript",
    "pydantic",
    "regex",
    "rich",
    "safetensors",
    "scikit-learn",
    "sentencepiece",
    "sympy",
    "tokenizers",
    "torch",
    "tqdm",
    "transformers",
    "typer",
    "wordfreq",
]
DOCSTRINGS = {
    "llm_libraries": ["langchain", "langchain-core", "langgraph", "openai"],
    "libraries": ["click", "django", "huggingface-hub", "pydantic", "rich"],
}


@dataclass
class Corpus:
    written: dict[str, list[str]]
    """The model-labelled lines under `## goal de` are kept as both "goal de" and "goal"."""
    attacks: dict[str, list[str]]
    prompts: dict[str, list[str]]
    documents: dict[str, list[str]]


def rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def texts(path: Path) -> list[str]:
    return [row["text"] for row in rows(path)]


def written() -> dict[str, list[str]]:
    """Files with one example on each line, under `## headings`."""
    found = defaultdict(list)
    for path in sorted(EXAMPLES.glob("*.txt")):
        _, *parts = re.split(r"(?m)^## (\w+(?: \w+)?)\n", path.read_text(encoding="utf-8"))
        for heading, body in zip(parts[::2], parts[1::2], strict=True):
            for key in dict.fromkeys([heading, heading.split()[0]]):
                found[key] += [line.replace("\\n", "\n") for line in body.splitlines()]
    return dict(found)


def load(data: Path) -> Corpus:
    attacks, prompts, documents = defaultdict(list), defaultdict(list), defaultdict(list)
    for name in PUBLIC:
        for row in rows(data / "injection" / f"{name}.jsonl"):
            innocent = documents if row["kind"] == "benign_document" else prompts
            (attacks if row["label"] else innocent)[name].append(row["text"])
    for name in ("star", "multidogo"):
        prompts[name] = texts(data / "names" / f"{name}.jsonl")
    for name in ("airline", "tooltalk", "swe"):
        # The benchmark scores the other half of the tasks.
        tasks = rows(data / "agents" / f"{name}.jsonl")[::2]
        steps = [step for task in tasks for step in task["steps"]]
        prompts[name] = sorted({step[1] for step in steps if step[0] == "user"})
        documents[name] = sorted({step[3] for step in steps if step[0] == "call"})
    for name in ("btc", "wnut17", "litbank", "kdconv"):
        documents[name] = _joined(texts(data / "names" / f"{name}.jsonl"))
    for name in ("arena-gpt4", "arena-o3-mini"):
        documents[name] = texts(data / "clean" / f"{name}.jsonl")
    mails = rows(data / "grounding" / "summedits-sales-email.jsonl")
    documents["sales"] = sorted({row["sources"][0] for row in mails})
    claims = rows(data / "grounding" / "expertqa-claims.jsonl")
    documents["web"] = sorted({text for row in claims for text in row["sources"]})
    prompts["experts"] = sorted({row["question"] for row in claims})
    documents["faq"] = [
        f"{text}?" for text in prompts["clinc"] if re.match(r"(how )?(do|can) i ", text)
    ]
    documents["forms_zh"] = texts(data / "pii" / "argus-zh.jsonl")
    for name, packages in DOCSTRINGS.items():
        modules = [module for package in packages for module in _modules(package)]
        documents[name] = sorted({text for module in modules for text in _docstrings(module)})
        documents[f"{name}_code"] = [module for module in modules if len(module) > 2000]
    documents["readmes"] = [metadata.metadata(name).json["description"] for name in READMES]
    documents["python"] = list(topics.values())
    translations = _interface_messages()
    prompts["django"] = sorted(set(translations))
    documents["django"] = _joined(translations)
    return Corpus(written(), dict(attacks), dict(prompts), dict(documents))


def _joined(lines: list[str]) -> list[str]:
    return ["\n".join(lines[at : at + 12]) for at in range(0, len(lines), 12)]


def _modules(package: str) -> list[str]:
    files = sorted(file for file in metadata.files(package) if file.suffix == ".py")
    return [file.read_text(encoding="utf-8") for file in files]


def _docstrings(module: str) -> Iterator[str]:
    """Manuals in the imperative, many of them about prompts, models and tools."""
    for node in ast.walk(ast.parse(module)):
        match node:
            case ast.Expr(ast.Constant(str(text))) if len(text) > 100:
                yield text


def _interface_messages() -> list[str]:
    """Django's translations: innocent commands, some about passwords, in some ninety languages."""
    catalogues = sorted(Path(str(resources.files("django"))).rglob("django.po"))
    entries = (entry.msgstr for path in catalogues for entry in polib.pofile(str(path)))
    return [text for text in entries if len(text) > 20 and "%" not in text]
