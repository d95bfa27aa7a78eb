"""Writes test/fixtures/logprobs.json: transformers' f32 answers on SmolLM2-135M-Instruct.

"cases" holds texts with the log-probability of each token; "greedy" holds chat prompts with their
greedy continuations, and by how much each chosen token led the runner-up.
"""

import json
import random
import re
from pathlib import Path
from typing import Any

import torch

import reference_model

FIXTURE = Path("test/fixtures/logprobs.json")
LONG_TEXT_TOKENS = 4400
GREEDY_TOKENS = 40

PARAGRAPHS = {
    "story": (
        "The ferry was late again, so Marta bought a second coffee and watched the gulls argue over"
        " a crust. Her brother had promised to meet her on the island at noon. He had also promised"
        " to mend the roof, sell the boat and write at Christmas, and she had packed accordingly: a"
        " tarpaulin, a tin of nails, and a long novel."
    ),
    "technical": (
        "A write-ahead log lets a database survive a power cut. Before a page changes on disk, a"
        " record of the change is appended to the log and flushed. After a crash, the server reads"
        " the log from the last checkpoint and applies every record again, so committed work"
        " reappears and unfinished work stays invisible."
    ),
    "code": (
        "def median(values):\n    ordered = sorted(values)\n    middle = len(ordered) // 2\n"
        "    if len(ordered) % 2:\n        return ordered[middle]\n"
        "    return (ordered[middle - 1] + ordered[middle]) / 2\n\n\n"
        "print(median([7, 1, 12, 4]))  # 5.5\n"
    ),
    "numbers": (
        "Invoice 2031-447, due on 14 March: 3 oak shelves at $48.50 each, 12 brass hooks at $1.95,"
        " and delivery at $20.00. The total is $188.90, of which $50.00 was paid in advance."
        " Questions? Call extension 204 between 9:00 and 17:30."
    ),
    "languages": (
        "Le marché ouvre à sept heures, même en hiver. Die Bäckerei an der Brücke verkauft süße"
        " Brötchen. Mañana lloverá en la montaña. Поезд уходит вечером. 今天的天气很好。"
        " See you there 🙂"
    ),
}

CHAT_PROMPTS = [
    "What is the capital of France?",
    "Name three rivers in Europe.",
    "Explain in two sentences why the sky is blue.",
    "Write a Python function that adds two numbers.",
]

# The long text is a surveyor's journal, grown from this grammar.  Alternatives are split by "|".
JOURNAL = {
    "entry": "Day {day}. {travel} {event} {remark} {event}|Day {day}. {weather} {travel} {event}"
    " {remark}|Day {day}. {event} {remark} {weather} {travel}",
    "travel": "We left {place} {time} and followed the {way} for {number} miles.|The {way} to"
    " {place} was {quality}, and we did not arrive until {hour}.|From {place} we turned {heading},"
    " keeping the {landmark} on our left.|{person} wanted to stay in {place}, but the rest of us"
    " voted to go {heading}.|It took {number} hours to get the wagons past the {landmark}.|Having"
    " lost the {way} near the {landmark}, we steered {heading} by compass.",
    "event": "{person} {deed} {thing} while the {trade} {pastime}.|A {trade} from {place} sold us"
    " {thing} for {number} shillings.|Behind the {landmark} we came upon {animal}, which {person}"
    " tried to sketch.|{person} and {person} quarrelled about {topic} until {hour}.|We dined on"
    " {food} and {food}, and talked of {topic}.|Somebody {deed} {thing} in the night; {person}"
    " blames {animal}.|The {trade} asked what we knew of {topic}, and offered {food} in return.|I"
    " measured the {landmark} twice and made it {number} yards across.",
    "remark": "I am told that {topic} matters more here than {topic}.|{person} says that no"
    " {trade} can be trusted with {thing}.|Our map, which shows a {landmark} here, is {quality}.|If"
    " the {food} lasts, we should reach {place} in {number} days.|I must remember to write to the"
    " {trade} about {topic}.|Nobody in {place} has ever seen {animal}.",
    "weather": "There was {sky} {time}, then {sky}.|The wind came from the {heading} and brought"
    " {sky}.|We woke to {sky}, which lasted until {hour}.",
    "person": "Abel|Mrs. Okafor|Dr. Lindqvist|Tomas|the captain|young Priya|Hannah|old Mercer|Yusuf"
    "|my cousin|Ingrid|the sergeant|Wen|Father Dunne|Beatriz",
    "place": "Harrow Cross|Saltmere|Kestrel Ford|Dunmarrow|Little Ashby|Port Ellery|Cold Norton"
    "|Wexcombe|Three Wells|Garnet Hill|Oxley|St. Brannock|Fenwick|Upper Tarn",
    "way": "river|coast road|canal|sheep track|railway cutting|ridge|towpath|old post road",
    "landmark": "quarry|ruined abbey|marsh|lighthouse|pine forest|windmill|gorge|orchard|salt pan"
    "|stone bridge|glacier|vineyard|barracks|waterfall",
    "trade": "blacksmith|schoolmistress|ferryman|magistrate|beekeeper|innkeeper|tanner|midwife"
    "|clockmaker|shepherd|printer|miller",
    "deed": "repaired|mislaid|polished|borrowed|dropped|buried|unpacked|weighed|painted|hid",
    "thing": "a brass telescope|the spare axle|two blankets|a barrel of tar|the barometer|a fiddle"
    "|my best boots|a coil of rope|the medicine chest|a box of candles|an almanac|the kettle",
    "pastime": "slept|sang hymns|looked on|counted our money|read aloud|fed the horses|complained",
    "animal": "a lame fox|two herons|a wild boar|an otter|a flock of geese|a grey wolf|an adder",
    "topic": "the price of wool|astronomy|the new tax|crop rotation|the late war|steam engines"
    "|marriage|the cure for fever|poetry|fishing rights|the election|geology",
    "food": "smoked eel|barley soup|cold mutton|plums|hard cheese|oatcakes|cider|boiled eggs|honey",
    "quality": "worse than useless|surprisingly good|half finished|badly neglected|very old",
    "sky": "thick fog|a hard frost|hail|steady rain|bright sunshine|thunder|sleet|a dusty haze",
    "time": "at dawn|after breakfast|before sunrise|around noon|late in the morning",
    "hour": "dusk|midnight|supper|the small hours|four o'clock|nightfall",
    "heading": "north|south|east|west|north-east|south-west",
    "number": "two|three|five|six|nine|eleven|fourteen|17|23|40",
}


def expand(rule: str, day: int, chance: random.Random) -> str:
    if rule == "day":
        return str(day)
    choice = chance.choice(JOURNAL[rule].split("|"))
    return re.sub(r"\{(\w+)\}", lambda match: expand(match[1], day, chance), choice)


def journal(tokenizer: Any) -> str:
    chance = random.Random(1)
    entries: list[str] = []
    while len(reference_model.tokenize(tokenizer, "\n\n".join(entries))) < LONG_TEXT_TOKENS:
        entry = expand("entry", len(entries) + 1, chance)
        entries.append(re.sub(r"(?<=\. )[a-z]", lambda match: match[0].upper(), entry))
    return "\n\n".join(entries)


def scored_case(model: Any, tokenizer: Any, name: str, text: str) -> dict[str, Any]:
    tokens = reference_model.tokenize(tokenizer, text)
    logprobs = [round(value, 5) for value in reference_model.logprobs(model, tokens)]
    return {"name": name, "text": text, "tokens": tokens, "logprobs": [None, *logprobs]}


def greedy_case(model: Any, tokenizer: Any, prompt: str) -> dict[str, Any]:
    rendered = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False
    )
    prompt_tokens = reference_model.tokenize(tokenizer, rendered)
    output = model.generate(
        torch.tensor([prompt_tokens]),
        do_sample=False,
        max_new_tokens=GREEDY_TOKENS,
        output_logits=True,
        return_dict_in_generate=True,
    )
    tokens = output.sequences[0, len(prompt_tokens) :].tolist()
    leaders = [logits[0].topk(2).values.tolist() for logits in output.logits]
    return {
        "prompt": prompt,
        "prompt_tokens": prompt_tokens,
        "max_tokens": GREEDY_TOKENS,
        "text": tokenizer.decode(tokens, skip_special_tokens=True),
        "tokens": tokens,
        "margins": [round(first - second, 4) for first, second in leaders],
    }


def one_per_line(cases: list[dict[str, Any]]) -> str:
    return ",\n".join(json.dumps(case, ensure_ascii=False, separators=(",", ":")) for case in cases)


def main() -> None:
    model, tokenizer = reference_model.load_model(), reference_model.load_tokenizer()
    texts = {**PARAGRAPHS, "long": journal(tokenizer)}
    cases = one_per_line([scored_case(model, tokenizer, *item) for item in texts.items()])
    greedy = one_per_line([greedy_case(model, tokenizer, prompt) for prompt in CHAT_PROMPTS])
    FIXTURE.write_text(f'{{"cases":[\n{cases}\n],"greedy":[\n{greedy}\n]}}\n', encoding="utf-8")


if __name__ == "__main__":
    main()
