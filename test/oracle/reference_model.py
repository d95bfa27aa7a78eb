"""What transformers computes in f32: the answers that ours are compared with."""

import os
import statistics
from pathlib import Path
from typing import Any

import torch
import transformers

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
torch.set_grad_enabled(False)


def model_folder() -> Path:
    return Path(os.environ["INFER_TEST_MODELS"]) / "SmolLM2-135M-Instruct"


def load_tokenizer() -> Any:
    """As tokenizer.json has it: AutoTokenizer would rebuild it without its rule for digits."""
    return transformers.PreTrainedTokenizerFast.from_pretrained(model_folder())


def load_model() -> Any:
    return transformers.AutoModelForCausalLM.from_pretrained(model_folder(), dtype=torch.float32)


def tokenize(tokenizer: Any, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False))


def logprobs(model: Any, tokens: list[int]) -> list[float]:
    """The log-probability of each token but the first, given those before it."""
    ids = torch.tensor(tokens)
    hidden = model.model(ids[None, :-1], use_cache=False).last_hidden_state[0]
    result: list[float] = []
    # The logits of a long text would take gigabytes at once.
    for rows, targets in zip(hidden.split(256), ids[1:].split(256), strict=True):
        result += model.lm_head(rows).log_softmax(-1).gather(1, targets[:, None])[:, 0].tolist()
    return result


def embeddings(texts: list[str]) -> torch.Tensor:
    """all-MiniLM-L6-v2's, as its card makes them: the mean of the states, at unit length."""
    folder = model_folder().parent / "all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModel.from_pretrained(folder, dtype=torch.float32)
    inputs = [tokenizer(text, truncation=True, return_tensors="pt") for text in texts]
    means = [model(**each).last_hidden_state[0].mean(0) for each in inputs]
    return torch.nn.functional.normalize(torch.stack(means))


def mean_error(ours: list[float], reference: list[float]) -> float:
    return statistics.fmean(abs(a - b) for a, b in zip(ours, reference, strict=True))


class Verdicts:
    """Prints each figure beside its limit, and remembers whether all of them held."""

    def __init__(self) -> None:
        self.all_held = True

    def at_most(self, what: str, figure: float, limit: float) -> None:
        held = figure <= limit
        self.all_held &= held
        print(
            f"{'ok' if held else 'FAILED':7} {what:64} {figure:8.4f}  (limit {limit})", flush=True
        )
