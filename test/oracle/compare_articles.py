"""infer_logprobs on real articles against transformers, and what a quantized KV cache costs."""

import json
import math
import statistics
import sys
from dataclasses import dataclass

import data
import reference_model
from cluster import Cluster
from reference_model import Verdicts, mean_error

ARTICLES = 12
DEEP = 4000  # tokens into the articles' concatenation
DEEP_SPAN = 500

TOLERANCE = {"f16": 0.005, "q8_0": 0.09, "q4_0": 0.65}
Q8_0_KV_PERCENT = 1.0


@dataclass
class Text:
    text: str
    tokens: list[int]
    reference: list[float]


def reference_texts() -> tuple[list[Text], Text]:
    """The first articles, and as many as it takes joined into one text that goes past DEEP."""
    model, tokenizer = reference_model.load_model(), reference_model.load_tokenizer()

    def score(text: str) -> Text:
        tokens = reference_model.tokenize(tokenizer, text)
        return Text(text, tokens, reference_model.logprobs(model, tokens))

    bodies = data.bodies("articles.csv")
    joined = reference_model.tokenize(tokenizer, "\n\n".join(bodies[:60]))[: DEEP + DEEP_SPAN]
    return [score(body) for body in bodies[:ARTICLES]], score(tokenizer.decode(joined))


def our_logprobs(cluster: Cluster, texts: list[Text]) -> list[float]:
    result = []
    for text in texts:
        tokens, logprobs = cluster.logprobs(text.text)
        if tokens != text.tokens:
            sys.exit(f"the tokens differ from transformers' in {text.text[:60]!r}")
        result += logprobs
    return result


def perplexity(logprobs: list[float]) -> float:
    return math.exp(-statistics.fmean(logprobs))


def compare_weights(cluster: Cluster, articles: list[Text], long: Text, verdicts: Verdicts) -> None:
    reference = [logprob for article in articles for logprob in article.reference]
    print(f"{'':7} transformers: perplexity {perplexity(reference):.2f}")
    for quantization, limit in TOLERANCE.items():
        cluster.use_model(reference_model.model_folder().parent / f"135m-{quantization}.gguf")
        ours = our_logprobs(cluster, articles)
        what = f"{quantization}: perplexity {perplexity(ours):.2f}, mean error"
        verdicts.at_most(what, mean_error(ours, reference), limit)
        error = mean_error(our_logprobs(cluster, [long])[DEEP:], long.reference[DEEP:])
        verdicts.at_most(f"{quantization}: mean error past {DEEP} tokens", error, limit)


def compare_caches(cluster: Cluster, name: str, texts: list[Text], verdicts: Verdicts) -> None:
    """The weights are F16, so that their own rounding does not hide the cache's."""

    def measure(**options: object) -> float:
        cluster.use_model(reference_model.model_folder().parent / "135m-f16.gguf")
        cluster.connection.execute(
            "SELECT infer_alter_model('model', %s::jsonb)", (json.dumps(options),)
        )
        return perplexity(our_logprobs(cluster, texts))

    exact = measure(kv_type="f16")
    print(f"{'':7} {name}, f16 KV: perplexity {exact:.3f}")
    for kv_type in ("q8_0", "q4_0"):
        for window, options in (("default", {}), ("no", {"kv_recent_window": 0})):
            value = measure(kv_type=kv_type, **options)
            rise = 100 * (value / exact - 1)
            what = f"{name}, {kv_type} KV, {window} window: perplexity {value:.3f}, rise in %"
            if kv_type == "q8_0":
                verdicts.at_most(what, rise, Q8_0_KV_PERCENT)
            else:
                print(f"{'':7} {what:64} {rise:8.4f}")


def main() -> None:
    articles, long = reference_texts()
    verdicts = Verdicts()
    with Cluster("oracle") as cluster:
        compare_weights(cluster, articles, long, verdicts)
        compare_caches(cluster, "articles", articles, verdicts)
        compare_caches(cluster, "joined", [long], verdicts)
    sys.exit(not verdicts.all_held)


if __name__ == "__main__":
    main()
