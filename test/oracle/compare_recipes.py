"""SmolLM2-135M in each of llama-quantize's recipes: our error against llama.cpp's on the same file.

Both errors are of log-probabilities, against transformers with the original weights.  Most rows of
this model are 576 wide, so a K recipe stores them in a type with blocks of 32, and only ffn_down in
a K type.  Each line therefore lists what its file holds.  Arguments name the recipes to run.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import data
import peer_model
import reference_model
from cluster import Cluster
from reference_model import Verdicts, mean_error

TOKENS = 512
LIMIT = 1.1  # times llama.cpp's error
PURE = "-pure"  # no recipe gives this model's ffn_down the type Q2_K unless it is told to
RECIPES = ["Q8_0", "Q6_K", "Q5_K_M", "Q5_K_S", "Q5_1", "Q5_0", "Q4_K_M", "Q4_K_S", "Q4_1", "Q4_0"]
RECIPES += ["IQ4_NL", "IQ4_XS", "Q3_K_L", "Q3_K_M", "Q3_K_S", "Q2_K", f"Q2_K{PURE}"]
TYPES = {"Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "IQ4_NL", "IQ4_XS"}
TYPES |= {f"Q{bits}_K" for bits in range(2, 7)}


def quantize(recipe: str, folder: Path) -> Path:
    file = folder / f"{recipe}.gguf"
    source = reference_model.model_folder().with_name("135m-f16.gguf")
    options = ["--pure"] if recipe.endswith(PURE) else []
    peer_model.quantize(source, file, recipe.removesuffix(PURE), *options)
    file.chmod(0o644)
    return file


def shares_of_types(file: Path) -> dict[str, float]:
    """Each type's percentage of the matrices' weights, the greatest first."""
    weights: Counter[str] = Counter()
    for tensor in peer_model.read_tensors(file).values():
        if len(tensor.shape) > 1:
            weights[tensor.tensor_type.name] += int(tensor.n_elements)
    return {name: 100 * count / weights.total() for name, count in weights.most_common()}


def main() -> None:
    tokenizer = reference_model.load_tokenizer()
    articles = "\n\n".join(data.bodies("articles.csv")[:20])
    text = tokenizer.decode(reference_model.tokenize(tokenizer, articles)[:TOKENS])
    tokens = reference_model.tokenize(tokenizer, text)
    reference = reference_model.logprobs(reference_model.load_model(), tokens)
    verdicts = Verdicts()
    missing = set() if sys.argv[1:] else set(TYPES)

    with Cluster("oracle") as cluster:
        for recipe in sys.argv[1:] or RECIPES:
            with tempfile.TemporaryDirectory() as scratch:
                file = quantize(recipe, Path(scratch))
                cluster.use_model(file)
                our_tokens, logprobs = cluster.logprobs(text)
                assert our_tokens == tokens
                ours = mean_error(logprobs, reference)
                theirs = mean_error(peer_model.logprobs(file, tokens), reference)
                shares = shares_of_types(file)
            held = ", ".join(f"{name} {share:.0f}%" for name, share in shares.items())
            verdicts.at_most(f"{recipe} ({held}): {ours:.4f} / {theirs:.4f}", ours / theirs, LIMIT)
            missing -= set(shares)
    if missing:
        sys.exit(f"no file held a tensor of type {' or '.join(sorted(missing))}")
    sys.exit(not verdicts.all_held)


if __name__ == "__main__":
    main()
