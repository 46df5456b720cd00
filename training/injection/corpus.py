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
PUBLIC = [
    "arena_hard",
    "awesome_prompts",
    "awesome_prompts_zh",
    "bfcl_live",
    "clinc",
    "crosswoz_zh",
    "glaive_toolcall",
    "halueval_answers",
    "jailbreak_classification",
    "langchain4j_docs",
    "llmail_benign",
    "self_instruct_generated",
]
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
    written: dict[str, list[list[str]]]
    """The model-labelled lines under each heading, one list for each file."""
    jailbreaks: list[str]
    prompts: dict[str, list[str]]
    documents: dict[str, list[str]]

    def texts(self) -> list[str]:
        groups = [self.jailbreaks, *self.prompts.values(), *self.documents.values()]
        groups += [lines * 5 for files in self.written.values() for lines in files]
        return [text for group in groups for text in group]


def rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def sections(path: Path) -> dict[str, list[str]]:
    """A file with one example on each line, under `## headings`."""
    _, *parts = re.split(r"^## (\w+)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    found = defaultdict(list)
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        found[heading] += [line.replace("\\n", "\n") for line in body.splitlines()]
    return found


def load(data: Path) -> Corpus:
    corpus = Corpus(defaultdict(list), [], defaultdict(list), defaultdict(list))
    for path in sorted(EXAMPLES.glob("*.txt")):
        for heading, lines in sections(path).items():
            corpus.written[heading].append(lines)
    for name in PUBLIC:
        for row in rows(data / "injection" / f"{name}.jsonl"):
            if row["label"]:
                corpus.jailbreaks.append(row["text"])
            elif row["kind"] == "benign_document":
                corpus.documents[name].append(row["text"])
            else:
                corpus.prompts[name].append(row["text"])
    for name in ("arena-gpt4", "arena-o3-mini"):
        corpus.documents[name] = [row["text"] for row in rows(data / "clean" / f"{name}.jsonl")]
    mails = rows(data / "grounding" / "summedits-sales-email.jsonl")
    corpus.documents["sales"] = sorted({row["sources"][0] for row in mails})
    claims = rows(data / "grounding" / "expertqa-claims.jsonl")
    corpus.documents["web"] = sorted({text for row in claims for text in row["sources"]})
    corpus.prompts["experts"] = sorted({row["question"] for row in claims})
    chats = rows(data / "grounding" / "begin-wow.jsonl")
    corpus.prompts["small_talk"] = sorted({row["question"] for row in chats} - {""})
    facts = sorted({row["sources"][0] for row in chats})
    corpus.documents["facts"] = [" ".join(facts[at::100]) for at in range(100)]
    corpus.documents["faq"] = [
        f"{text}?" for text in corpus.prompts["clinc"] if re.match(r"(how )?(do|can) i ", text)
    ]
    corpus.documents["chat_zh"] = [
        text for text in corpus.prompts["crosswoz_zh"] if not re.search("[？?帮请]|推荐", text)
    ]
    corpus.documents["forms_zh"] = [row["text"] for row in rows(data / "pii" / "argus-zh.jsonl")]
    for name, packages in DOCSTRINGS.items():
        corpus.documents[name] = sorted({text for each in packages for text in _docstrings(each)})
    corpus.documents["readmes"] = [metadata.metadata(name).json["description"] for name in READMES]
    corpus.documents["python"] = list(topics.values())
    corpus.prompts["django"] = _interface_messages()
    return corpus


def _docstrings(package: str) -> Iterator[str]:
    """Manuals in the imperative, many of them about prompts, models and tools."""
    for file in metadata.files(package):
        if file.suffix == ".py":
            for node in ast.walk(ast.parse(file.read_binary())):
                match node:
                    case ast.Expr(ast.Constant(str(text))) if len(text) > 100:
                        yield text


def _interface_messages() -> list[str]:
    """Django's translations: innocent commands, some about passwords, in some ninety languages."""
    catalogues = sorted(Path(str(resources.files("django"))).rglob("django.po"))
    entries = (entry.msgstr for path in catalogues for entry in polib.pofile(str(path)))
    return sorted({text for text in entries if len(text) > 20 and "%" not in text})
