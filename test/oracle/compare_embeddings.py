"""infer_embed on real messages and articles, against all-MiniLM-L6-v2 in transformers."""

import sys

import torch

import data
import reference_model
from cluster import Cluster
from reference_model import Verdicts

TOLERANCE = {"f16": 0.001, "q8_0": 0.002}
QUERY = """
    SELECT infer_embed(body, options => '{"on_overflow": "truncate"}')
    FROM unnest(%s::text[]) AS body"""


def main() -> None:
    texts = data.bodies("messages.csv")[:200] + data.bodies("articles.csv")[:50]
    reference = reference_model.embeddings(texts)
    verdicts = Verdicts()
    with Cluster("oracle") as cluster:
        for quantization, limit in TOLERANCE.items():
            cluster.use_model(reference_model.model_folder().parent / f"minilm-{quantization}.gguf")
            ours = torch.tensor(
                [vector for (vector,) in cluster.connection.execute(QUERY, [texts])]
            )
            gap = 1 - (ours * reference).sum(1).min().item()
            verdicts.at_most(f"{quantization}: 1 less the lowest cosine ({gap:.1e})", gap, limit)
    sys.exit(not verdicts.all_held)


if __name__ == "__main__":
    main()
