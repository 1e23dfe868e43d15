"""Runs the manual's shell commands, and follows its links. docs/development.md has the marks."""

import os
import re
import subprocess
from pathlib import Path

import gguf
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
GGML = Path(subprocess.check_output(ROOT / "tools/install-ggml", text=True).splitlines()[0])
VARIABLES = {"GGML": str(GGML / "lib"), "PATH": f"{os.environ['PATH']}:{GGML / 'bin'}"}
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def write_llama(path: Path) -> None:
    """One layer with random weights, whose tokens are the bytes."""
    width = 64
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    model = gguf.GGUFWriter(path, "llama")
    model.add_context_length(256)
    model.add_embedding_length(width)
    model.add_feed_forward_length(width)
    model.add_block_count(1)
    model.add_head_count(2)
    model.add_layer_norm_rms_eps(1e-5)
    model.add_tokenizer_model("llama")
    model.add_token_list(tokens)
    model.add_token_types([2, 3, 3] + [6] * 256)
    matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
    shapes: dict[str, tuple[int, ...]] = {"token_embd": (len(tokens), width)}
    shapes |= {name: (width,) for name in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]}
    shapes |= {f"blk.0.{name}": (width, width) for name in matrices}
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        model.add_tensor(f"{name}.weight", random.uniform(-0.5, 0.5, shape).astype(np.float32))
    model.write_header_to_file()
    model.write_kv_data_to_file()
    model.write_tensors_to_file()
    model.close()


def is_run(mark: str, language: str) -> bool:
    return language == "sh" and not mark.startswith("not run: ")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(is_run(*one[:2]) for one in BLOCK.findall(page.read_text()))],
    ids=lambda page: page.stem,
)
def test_commands_work(page: Path, tmp_path: Path) -> None:
    for folder in ["backends", "examples", "tolerances"]:
        (tmp_path / folder).symlink_to(ROOT / folder)
    write_llama(tmp_path / "model.gguf")
    for mark, language, text in BLOCK.findall(page.read_text()):
        if mark.startswith("file: "):
            (tmp_path / mark.removeprefix("file: ")).write_text(text)
        elif mark.startswith("append: "):
            with (tmp_path / mark.removeprefix("append: ")).open("a") as file:
                file.write(text)
        elif is_run(mark, language):
            ran = subprocess.run(
                ["bash", "-e", "-o", "pipefail", "-c", text],
                cwd=tmp_path,
                env=os.environ | VARIABLES,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
            )
            assert ran.returncode == int(mark.removeprefix("exits ") or 0), text + ran.stdout


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page: Path) -> None:
    prose = re.sub(r"`[^`\n]*`", "code", BLOCK.sub("", page.read_text()))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"
